//! Answers the calls that a response leaves open.

use std::{collections::HashSet, time::Duration};

use anyhow::Result;
use futures::future::join_all;

use super::{
    driver::Driver,
    offer::Finding,
    open::{CallKind, OpenCall},
    shown,
};
use crate::{
    config::{ProgramMode, ServiceTool},
    dispatch::Halt,
    journal::{Entry, TurnEntry},
    program,
    responses::{Item, Object, without_absent},
    search,
    tool::{Call, Caller, FailureCode, Outcome, Place},
};

const SERVICE_ASKS: &str = "the service asks before it calls this MCP server";
const NEW_INPUT: &str = "new input";

/// A call's answer, the tools that it loaded, and what goes on record with it.
type Answer = (Item, Vec<String>, Option<Entry>);

impl Driver<'_> {
    /// Runs the host's open calls at once and records their outputs, in the order of the calls.
    /// False if one waits for approval; the others have then ended, and dispatch has their results.
    pub async fn answer_calls(&mut self) -> Result<bool> {
        let ours = self.history.open.iter().filter(|call| call.kind != CallKind::ClientFunction);
        let answers = join_all(ours.map(|call| self.answer(call))).await;
        let (mut items, mut tools, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        let mut waiting = false;
        for answer in answers {
            match answer {
                Ok((item, loaded, entry)) => {
                    items.push(item);
                    tools.extend(loaded);
                    entries.extend(entry);
                }
                Err(Halt::Waiting) => waiting = true,
                Err(Halt::Broken(error)) => return Err(error),
            }
        }
        if waiting {
            return Ok(false);
        }
        for entry in entries {
            self.session.thread().append(entry).await?;
        }
        if !tools.is_empty() {
            self.record(TurnEntry::Loaded { tools }).await?;
            self.head = None;
        }
        self.record_outputs(items).await?;
        Ok(true)
    }

    /// Closes the open calls without running any, because new input has come. The input itself
    /// answers those in `answered`.
    pub async fn settle_calls(&mut self, answered: &HashSet<String>) -> Result<()> {
        for open in self.history.open.iter() {
            let caller = match name_of(open).as_str() {
                program::TOOL_NAME => Caller::Program(open.position),
                _ => open.caller.unwrap_or(Caller::Direct),
            };
            let waited = self.session.withdraw(open.position, caller, NEW_INPUT).await?;
            let was_refused = || self.session.settled(Place::of_item(open.position)).is_some();
            // It may have been approved, but the service is now told no.
            if open.kind == CallKind::Approval && !waited && !was_refused() {
                self.session.record_lapse(&call_of(open), SERVICE_ASKS, NEW_INPUT).await?;
            }
        }
        let left = |call: &&OpenCall| {
            call.kind != CallKind::ClientFunction || !answered.contains(&call.id)
        };
        let settle = |call: &OpenCall| {
            let (place, name) = (Place::of_item(call.position), name_of(call));
            let settled = match name.as_str() {
                program::TOOL_NAME => Some(program::abandoned(call.position, &self.earlier)),
                _ => self.session.settled(place),
            };
            match settled.filter(|_| call.kind == CallKind::Function) {
                Some(outcome) => self.deliver(call, outcome),
                None => {
                    let why = "The call did not run: the user sent a new message first.";
                    shown::failure(call, &FailureCode::Denied.because(why))
                }
            }
        };
        let items = self.history.open.iter().filter(left).map(settle).collect();
        self.record_outputs(items).await
    }

    async fn record_outputs(&mut self, items: Vec<Item>) -> Result<()> {
        self.earlier = Vec::new();
        if items.is_empty() {
            return Ok(());
        }
        self.record(TurnEntry::Outputs { first: self.history.next, items }).await
    }

    async fn answer(&self, open: &OpenCall) -> Result<Answer, Halt> {
        let call = call_of(open);
        let Call { place, ref tool, ref arguments, .. } = call;
        let searches = tool == search::TOOL_NAME && self.offer.finding == Finding::Function;
        if searches || open.kind == CallKind::Search {
            self.calls.add(place, search::TOOL_NAME, Duration::ZERO, None);
        }
        let item = match open.kind {
            CallKind::Search => {
                let found = self.offer.search.find(arguments).unwrap_or_default();
                shown::found(open, self.offer.deferred(&found))
            }
            CallKind::Approval => {
                let server = self.parts.config.model.service_server(tool);
                let server = server.map(ServiceTool::address).unwrap_or_default();
                let entry = self.session.ask(&call, &server, SERVICE_ASKS).await?;
                let verdict = entry.as_ref().map(drop).ok_or("It was not approved.");
                return Ok((shown::approval(&open.id, verdict), Vec::new(), entry));
            }
            _ if searches => return Ok(self.search(open, arguments)),
            _ => self.deliver(open, self.call(open, call).await?),
        };
        Ok((item, Vec::new(), None))
    }

    async fn call(&self, open: &OpenCall, mut call: Call) -> Result<Outcome, Halt> {
        let direct = open.caller == Some(Caller::Direct);
        let refusal = if open.kind == CallKind::Custom {
            FailureCode::UnknownTool.because("no free-text tool is offered; call a function")
        } else if open.caller.is_none() {
            FailureCode::Denied
                .because("the call names a program that is not running in this thread")
        } else if !direct && self.offer.mode == ProgramMode::Off {
            FailureCode::Denied.because("programs are switched off; call the tool directly")
        } else if direct && call.tool == program::TOOL_NAME && self.offer.mode == ProgramMode::Local
        {
            match program::code_of(&call.arguments) {
                Ok(code) => {
                    let programs = &self.parts.programs;
                    return programs.run(&self.session, open.position, &code, &self.earlier).await;
                }
                Err(failure) => failure,
            }
        } else {
            let nulls = call.arguments.contains("null");
            let mut tools = self.session.tools().iter().filter(|_| nulls);
            if let Some(tool) = tools.find(|tool| tool.spec.name == call.tool) {
                call.arguments =
                    without_absent(tool.spec.input.value(), &call.arguments).into_owned();
            }
            return self.session.call(call).await;
        };
        self.session.refuse(call, refusal).await
    }

    fn search(&self, open: &OpenCall, arguments: &str) -> Answer {
        let local = self.offer.mode == ProgramMode::Local;
        let found = self.offer.search.find(arguments);
        // A local program needs only the declaration, and an unchanged list keeps the cache warm.
        let loaded =
            found.iter().flatten().filter(|tool| !(local && tool.spec.callers.programmatic));
        let loaded = loaded.map(|tool| tool.spec.name.clone()).collect();
        (self.deliver(open, found.and_then(|found| search::answer(&found, local))), loaded, None)
    }

    fn deliver(&self, open: &OpenCall, outcome: Outcome) -> Item {
        let (config, place) = (&self.parts.config.model, Place::of_item(open.position));
        let outcome = outcome.and_then(|output| shown::deliverable(open, output, config));
        // Dispatch reports no end for a call that it only recalls, or whose result is too large here.
        if let Err(failure) = &outcome {
            self.calls.fail(place, &name_of(open), failure);
        }
        shown::output(open, &outcome, config)
    }
}

pub(super) fn call_of(open: &OpenCall) -> Call {
    let (place, caller) = (Place::of_item(open.position), open.caller.unwrap_or(Caller::Direct));
    let arguments = Object::of(&open.item).text_or_json("arguments").unwrap_or_default();
    Call { place, caller, tool: name_of(open), arguments }
}

/// A namespace is ignored: tool names are unique without one.
fn name_of(call: &OpenCall) -> String {
    let fields = Object::of(&call.item);
    let name = fields.text("name").unwrap_or_default();
    fields.text("server_label").map_or(name.clone(), |server| format!("{server}.{name}"))
}
