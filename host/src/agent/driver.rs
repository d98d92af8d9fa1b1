//! The loop itself: answer the open calls, ask the service, and stop when there is a reason to.

use std::time::Instant;

use anyhow::Result;
use jiff::Timestamp;

use super::{
    Cause, Parts, Reply, answer,
    history::{Held, History, Role, is_service_call},
    model::Link,
    offer::Offer,
    reply::CallLog,
    request::Head,
    wire,
};
use crate::{
    config::Settings,
    dispatch::Session,
    event::{Event, Listener, Status, Usage},
    journal::{Entry, ResponseRecord, TurnEntry},
    responses::{End, Fault, FaultKind, Object, Response},
    tool::Place,
};

/// A response may hold neither a call nor an answer, but a model that goes on so is stuck.
const MOST_IDLE_RESPONSES: u64 = 4;

/// The service's tools that read nothing of the operator's. Any other is a private source.
const PUBLIC_SOURCES: &[&str] = &["web_search", "bing_", "code_interpreter", "image_generation"];

/// One run in progress.
pub(super) struct Driver<'a> {
    pub parts: &'a Parts,
    pub history: &'a mut History,
    /// What an earlier process recorded of the calls that are still open.
    pub earlier: Vec<Entry>,
    pub session: Session,
    pub listener: Listener,
    pub calls: CallLog,
    pub link: Link,
    /// With the configuration's filled in.
    pub settings: Settings,
    /// Whether a thread that is too long for the model loses its oldest turns.
    pub may_forget: bool,
    pub offer: Offer,
    /// Built when first needed, and again when the offer changes.
    pub head: Option<Head>,
    pub spent: Spent,
}

#[derive(Default)]
pub(super) struct Spent {
    pub usage: Usage,
    pub responses: u64,
    turns: u64,
    resumes: u64,
    idle: u64,
}

impl Driver<'_> {
    pub async fn record(&mut self, entry: TurnEntry) -> Result<()> {
        self.history.apply(&entry);
        self.session.thread().append(Entry::Turn(entry)).await
    }

    pub async fn drive(&mut self) -> Result<Reply> {
        loop {
            if !self.answer_calls().await? {
                let mut reply = Reply::stopped(Status::Waiting, "waiting for approval");
                reply.pending = self.session.pending();
                return Ok(reply);
            }
            if let Some(reply) = self.finished().or_else(|| self.exhausted()) {
                return Ok(reply);
            }
            let (at, start) = (Timestamp::now(), Instant::now());
            let resumes_program = self.history.program_is_running();
            self.spent.resumes += u64::from(resumes_program);
            (self.listener)(&Event::Requesting { resumes_program });
            let stopped = match self.exchange().await? {
                Ok(response) => self.receive(response, at, start).await?,
                Err(fault) => Some(self.give_up(fault).await?),
            };
            if let Some(reply) = stopped {
                return Ok(reply);
            }
        }
    }

    async fn give_up(&mut self, fault: Fault) -> Result<Reply> {
        let (status, cause) = match fault.kind {
            FaultKind::Filtered => {
                self.record(TurnEntry::Blocked).await?;
                (Status::Filtered, None)
            }
            FaultKind::ContextFull => {
                self.record(TurnEntry::TooLong).await?;
                (Status::Failed, Some(Cause::TooLong))
            }
            _ => (Status::Failed, fault.throttled.then_some(Cause::Throttled)),
        };
        Ok(Reply { http_status: fault.status, cause, ..Reply::stopped(status, fault.message) })
    }

    /// The answer, or the calls that only the run's caller can answer.
    fn finished(&self) -> Option<Reply> {
        if self.history.open.is_empty() {
            return (!self.history.answer.is_empty())
                .then(|| answer::reply(self.history.answer.clone()));
        }
        let mut reply = Reply::new(Status::Completed);
        reply.output = answer::messages(&self.history.previous);
        let calls = self.history.open.iter();
        reply.output.extend(calls.map(|call| wire::acceptable(&call.item, call.position)));
        Some(reply)
    }

    fn exhausted(&self) -> Option<Reply> {
        let (spent, budget, own) = (&self.spent, &self.parts.config.budget, &self.settings);
        if spent.idle >= MOST_IDLE_RESPONSES {
            let why = format!("the model gave no answer and no call, {} times running", spent.idle);
            return Some(Reply::stopped(Status::Failed, why));
        }
        // A program that began in the last turn may still finish.
        let resuming = u64::from(self.history.program_is_running());
        let budgets = [
            ("turns", spent.turns.saturating_sub(resuming), own.max_turns.unwrap_or(budget.turns)),
            ("tokens", spent.usage.total_tokens, own.max_tokens.unwrap_or(budget.tokens)),
            ("resumes", spent.resumes, own.max_resumes.unwrap_or(budget.resumes)),
        ];
        let mut budgets = budgets.into_iter().take(2 + usize::from(resuming > 0));
        let (name, _, limit) = budgets.find(|(_, used, limit)| used >= limit)?;
        let why =
            format!("the budget of {limit} {name} is spent (--max-{name}, or `[budget] {name}`)");
        Some(Reply::stopped(Status::OutOfBudget, why))
    }

    /// Records a response. Gives a reply if it stops the run.
    async fn receive(
        &mut self,
        response: Response,
        at: Timestamp,
        start: Instant,
    ) -> Result<Option<Reply>> {
        let Response { items, usage, mut end, .. } = response;
        // Some local servers call a response completed when the limit cut it.
        let at_limit = self.settings.max_output_tokens == Some(usage.output_tokens);
        if at_limit && end == End::Whole && self.link.vendor.is_none() {
            end = End::Cut(End::TOKEN_LIMIT.into());
        }
        let stopped = match &end {
            End::Whole => None,
            End::Filtered(why) => Some(Reply::stopped(Status::Filtered, why)),
            End::Cut(reason) => Some(cut_short(answer::reply(answer::messages(&items)), reason)),
        };
        let (first, elapsed, whole) = (self.history.next, start.elapsed(), stopped.is_none());
        // The history leaves out a response that is not whole, but what the service ran has run.
        let left_out = (first..).zip(&items).filter(|_| !whole);
        let ran = left_out.filter(|(_, item)| is_service_call(&Object::of(item).kind()));
        let ran: Vec<_> = ran
            .map(|(position, item)| Held { position, item: item.clone(), role: Role::ServiceCall })
            .collect();
        let record = ResponseRecord { at, elapsed, first, items, usage, whole };
        self.record(TurnEntry::Response(record)).await?;
        if matches!(end, End::Filtered(_)) {
            self.record(TurnEntry::Blocked).await?;
        }
        (self.listener)(&Event::Responded { usage, elapsed });
        let arrived = self.history.since(first);
        let only_resumed = |held: &Held| matches!(held.role, Role::Call { program: Some(_) });
        self.spent.turns += u64::from(arrived.is_empty() || !arrived.iter().all(only_resumed));
        self.spent.idle = if self.history.open.is_empty() { self.spent.idle + 1 } else { 0 };
        self.spent.responses += 1;
        self.spent.usage += usage;
        for held in arrived.iter().chain(&ran) {
            self.announce(held).await?;
        }
        Ok(stopped)
    }

    async fn announce(&self, held: &Held) -> Result<()> {
        let (fields, place) = (Object::of(&held.item), Place::of_item(held.position));
        let text = |key| fields.text(key).unwrap_or_default();
        let failed = fields.is("status", "failed") || fields.is("status", "incomplete");
        let emit = &self.listener;
        match held.role {
            Role::Program => {
                emit(&Event::ProgramStarted { place, code: &text("code"), hosted: true })
            }
            Role::ProgramOutput { program } => {
                let place = program.map_or(place, Place::of_item);
                emit(&Event::ProgramEnded { place, output: &text("result"), failed });
            }
            Role::Words if fields.is("phase", "commentary") || !self.history.open.is_empty() => {
                emit(&Event::Commentary(&fields.message_text()));
            }
            Role::ServiceCall => {
                let tool = match fields.text("server_label") {
                    Some(server) => format!("{server}.{}", text("name")),
                    None => fields.kind().trim_end_matches("_call").to_owned(),
                };
                let failed = failed || fields.get("error").is_some();
                let private = !PUBLIC_SOURCES.iter().any(|kind| fields.kind().starts_with(kind));
                self.session.service_call(place, &tool, failed, private).await?;
                emit(&Event::ServiceCall { place, tool: &tool, failed });
            }
            _ => {}
        }
        Ok(())
    }
}

fn cut_short(mut reply: Reply, reason: &str) -> Reply {
    (reply.status, reply.cause) = (Status::Incomplete, Some(Cause::Cut(reason.into())));
    reply.error = Some(match reason {
        End::TOKEN_LIMIT => "the response is incomplete: it reached the limit on output tokens \
                             (max_output_tokens), and the host ran no call in it\n\
                             hint: raise --max-output-tokens, which counts reasoning too"
            .into(),
        reason => format!("the response is incomplete ({reason}), and the host ran no call in it"),
    });
    reply
}
