//! A thread as the next request will show it: a fold over the loop's entries.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use indexmap::IndexSet;

use super::{
    answer,
    flatten::flatten,
    offer::is_hosted,
    open::{CallKind, OpenCall, OpenCalls},
    shown, wire,
};
use crate::{
    config::ProgramMode,
    event::Status,
    journal::{ResponseRecord, Setup, TurnEntry},
    responses::{Item, Object},
    tool::Caller,
};

/// An item in the form that is sent.
#[derive(Clone)]
pub(super) struct Held {
    pub position: u64,
    pub item: Item,
    pub role: Role,
}

/// What an item is to the loop. The numbers are positions of other items.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// A message from the user.
    Prompt,
    /// A system or developer message.
    Guidance,
    /// A message from the model.
    Words,
    Program,
    ProgramOutput {
        program: Option<u64>,
    },
    Call {
        program: Option<u64>,
    },
    Output {
        call: u64,
    },
    ServiceCall,
    Other,
}

#[derive(Clone, Default)]
pub(super) struct History {
    items: Vec<Held>,
    /// The position of the next item.
    pub next: u64,
    pub open: OpenCalls,
    /// The latest run's.
    pub setup: Option<Arc<Setup>>,
    /// The messages of the latest response that make an answer, until new input comes.
    pub answer: Vec<Item>,
    /// Tools that a search has found.
    pub loaded: IndexSet<String>,
    /// The latest response's items as received, and what has been added since.
    pub previous: Vec<Item>,
    pub unanswered: Vec<Item>,
    /// How many tokens the model last held.
    pub context_tokens: u64,
    /// The names of the functions that the latest run's caller runs itself.
    client_functions: HashSet<String>,
    /// Hosted programs with no output yet, by call id.
    programs: HashMap<String, u64>,
    /// Those of them that the user has not moved on from.
    running: HashSet<u64>,
    /// The run in which the service last wrote something that only it can read.
    origin: Option<Arc<Setup>>,
    /// The index of a compaction item that stands for everything before it.
    start: usize,
    unanswered_from: u64,
    input_from: u64,
    /// Whether a run has failed since the latest response.
    failed: bool,
    /// Why the service refused what came since its last response, as the model would be told.
    refused: Option<&'static str>,
}

impl History {
    pub fn apply(&mut self, entry: &TurnEntry) {
        match entry {
            TurnEntry::Began(setup) => {
                let names = setup.settings.functions.iter().filter_map(|f| f["name"].as_str());
                self.client_functions = names.map(str::to_owned).collect();
                self.setup = Some(setup.clone());
                self.replace_unanswered(shown::spent_approval);
            }
            TurnEntry::Input { first, items, .. } => {
                if let Some(why) = self.refused.take() {
                    let from = self.unanswered_from;
                    self.items.retain(|held| held.position < from || held.role != Role::Prompt);
                    self.replace_unanswered(|output| shown::withheld(output, why));
                }
                self.answer.clear();
                self.input_from = *first;
                self.send(*first, items);
            }
            TurnEntry::Outputs { first, items } => self.send(*first, items),
            TurnEntry::Response(response) => self.receive(response),
            TurnEntry::Loaded { tools } => self.loaded.extend(tools.iter().cloned()),
            TurnEntry::Flattened => {
                self.items = flatten(&self.items, self.unanswered_from..self.input_from);
                self.programs.clear();
                self.running.clear();
                (self.origin, self.start) = (None, 0);
            }
            TurnEntry::Forgot { before } => self.forget(*before),
            TurnEntry::Blocked => self.refused = Some(shown::BLOCKED),
            TurnEntry::TooLong => self.refused = Some(shown::TOO_LONG),
            TurnEntry::Withdrawn => self.withdraw_answer(),
            TurnEntry::Ended { status, .. } => self.failed = *status == Status::Failed,
        }
    }

    fn send(&mut self, first: u64, items: &[Item]) {
        (first..).zip(items).for_each(|(position, item)| self.hold(position, item));
        self.unanswered.extend_from_slice(items);
        self.next = first + items.len() as u64;
    }

    fn receive(&mut self, response: &ResponseRecord) {
        self.next = response.first + response.items.len() as u64;
        if !response.whole {
            return;
        }
        if response.usage.total_tokens > 0 {
            self.context_tokens = response.usage.total_tokens;
        }
        // The service refuses reasoning that nothing follows.
        let led_to = response.items.iter().rposition(|item| Object::of(item).kind() != "reasoning");
        let kept = &response.items[..led_to.map_or(0, |last| last + 1)];
        (response.first..).zip(kept).for_each(|(position, item)| self.hold(position, item));
        self.answer = if self.open.is_empty() { answer::messages(kept) } else { Vec::new() };
        self.previous.clone_from(&response.items);
        self.failed = false;
        self.unanswered.clear();
        (self.unanswered_from, self.refused) = (self.next, None);
        self.origin.clone_from(&self.setup);
    }

    fn hold(&mut self, position: u64, original: &Item) {
        let item = wire::acceptable(original, position);
        let fields = Object::of(&item);
        let id = |key| fields.text(key).unwrap_or_default();
        let mut call = |kind, id| self.open_call(position, kind, id, original, &fields);
        let role = match fields.kind().as_str() {
            "" => return,
            "function_call" => call(CallKind::Function, id("call_id")),
            "custom_tool_call" => call(CallKind::Custom, id("call_id")),
            "tool_search_call" if fields.is("execution", "client") => {
                call(CallKind::Search, id("call_id"))
            }
            "mcp_approval_request" => call(CallKind::Approval, id("id")),
            "function_call_output" | "custom_tool_call_output" | "tool_search_output" => {
                self.close_call(id("call_id"))
            }
            "mcp_approval_response" => self.close_call(id("approval_request_id")),
            "message" if fields.is("role", "user") => {
                self.running.clear();
                Role::Prompt
            }
            "message" if fields.is("role", "system") || fields.is("role", "developer") => {
                Role::Guidance
            }
            "message" => Role::Words,
            "program" => {
                self.programs.insert(id("call_id"), position);
                self.running.insert(position);
                Role::Program
            }
            "program_output" => {
                let program = self.programs.remove(&id("call_id"));
                self.running.retain(|running| Some(*running) != program);
                Role::ProgramOutput { program }
            }
            "compaction" if self.open.is_empty() && self.running.is_empty() => {
                self.start = self.items.len();
                self.programs.clear();
                Role::Other
            }
            kind if is_service_call(kind) => Role::ServiceCall,
            _ => Role::Other,
        };
        self.items.push(Held { position, item, role });
    }

    fn open_call(
        &mut self,
        position: u64,
        kind: CallKind,
        id: String,
        item: &Item,
        call: &Object,
    ) -> Role {
        let claimed = call.object("caller");
        let program = claimed.text("caller_id").and_then(|id| self.programs.get(&id).copied());
        let program = program.filter(|_| claimed.is("type", "program"));
        let direct = call.get("caller").is_none() || claimed.is("type", "direct");
        let caller = if direct { Some(Caller::Direct) } else { program.map(Caller::Program) };
        let of_client = kind == CallKind::Function
            && call.text("name").is_some_and(|name| self.client_functions.contains(&name));
        let kind = if of_client { CallKind::ClientFunction } else { kind };
        self.running.extend(program);
        self.open.add(OpenCall { position, kind, id, item: item.clone(), caller });
        Role::Call { program }
    }

    fn close_call(&mut self, id: String) -> Role {
        self.open.close(id).map_or(Role::Other, |call| Role::Output { call })
    }

    fn withdraw_answer(&mut self) {
        let first = self.unanswered_from - self.previous.len() as u64;
        let of_answer = |held: &mut Held| {
            held.position >= first
                && (held.role == Role::Words || Object::of(&held.item).kind() == "reasoning")
        };
        while self.items.pop_if(of_answer).is_some() {}
        self.answer.clear();
    }

    fn replace_unanswered(&mut self, replace: impl Fn(&Item) -> Option<Item>) {
        let from = self.unanswered_from;
        for held in self.items.iter_mut().filter(|held| held.position >= from) {
            if let Some(item) = replace(&held.item) {
                held.item = item;
            }
        }
    }

    fn forget(&mut self, before: u64) {
        let kept = self.items.iter().position(|h| h.role == Role::Prompt && h.position >= before);
        let kept = self.items.split_off(kept.unwrap_or(0));
        self.items.retain(|held| held.role == Role::Guidance);
        self.items.extend(kept);
        self.programs.retain(|_, position| *position >= before);
        self.start = 0;
    }

    /// The next request's input.
    pub fn input(&self) -> &[Held] {
        &self.items[self.start..]
    }

    /// The items of the response that began at `first`, just after it arrived.
    pub fn since(&self, first: u64) -> &[Held] {
        let earlier = self.items.iter().rposition(|held| held.position < first);
        &self.items[earlier.map_or(0, |last| last + 1)..]
    }

    /// Whether the service has yet to respond to the latest input.
    pub fn opens_turn(&self) -> bool {
        self.unanswered_from <= self.input_from
    }

    /// Whether its answer failed its run, by not fitting the output schema.
    pub fn answer_misfits(&self) -> bool {
        self.failed && !self.answer.is_empty()
    }

    pub fn program_is_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// Whether it holds items that a run on `endpoint` in this mode could not send.
    pub fn is_foreign_to(&self, endpoint: Option<&str>, programs: ProgramMode) -> bool {
        self.origin.as_ref().is_some_and(|origin| {
            let unhosted = is_hosted(origin.programs) && !is_hosted(programs);
            origin.endpoint.as_deref() != endpoint
                || unhosted && self.items.iter().any(|held| held.role == Role::Program)
        })
    }

    /// Whether flattening would change anything.
    pub fn can_flatten(&self) -> bool {
        self.origin.is_some() || self.unanswered_from < self.input_from
    }

    /// The position of the prompt that starts the later half of the turns, if there are several.
    pub fn middle(&self) -> Option<u64> {
        let said = self.input().iter().filter(|held| held.role != Role::Guidance);
        // Prompts in a row, such as a document and a question about it, are one turn.
        let starts = (said.clone().zip(said.skip(1)))
            .filter(|(before, held)| before.role != Role::Prompt && held.role == Role::Prompt);
        let later: Vec<_> = starts.map(|(_, held)| held.position).collect();
        later.get(later.len() / 2).copied()
    }
}

pub(super) fn is_service_call(kind: &str) -> bool {
    let stem = kind.strip_suffix("_call");
    stem.is_some_and(|stem| !matches!(stem, "function" | "custom_tool" | "tool_search"))
}
