//! The journal entries for calls, and the calls that are put on record without being run here.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use jiff::Timestamp;

use super::{Halt, Session, approvals::Subject, values};
use crate::{
    event::Event,
    journal::{CallEnd, CallRecord, Decision, Entry, Thread},
    text::shorten,
    tool::{
        Call, Caller, FailureCode, MAX_NAME_LENGTH, Outcome, Place, Source, SourceKind, ToolFailure,
    },
};

/// The most that is kept of the arguments of a call that did not run.
const REFUSED_ARGUMENT_BYTES: usize = 64 << 10;

impl Session {
    /// Puts on record a call that the caller itself will not run.
    pub async fn refuse(&self, call: Call, failure: ToolFailure) -> Result<Outcome, Halt> {
        match self.settled(call.place) {
            Some(outcome) => Ok(outcome),
            None => self.record_refusal(&call, self.record_of(&call), failure).await,
        }
    }

    /// Gets approval for a call that the service would send to `server`. An approval comes with its
    /// audit record, for when the service is given it. A refusal is put on record now.
    pub async fn ask(
        &self,
        Call { place, tool, arguments, .. }: &Call,
        server: &str,
        reason: &str,
    ) -> Result<Option<Entry>, Halt> {
        if self.settled(*place).is_some() {
            return Ok(None);
        }
        let grants = vec!["anything: the service runs it, outside the sandbox".into()];
        let subject = Subject { place: *place, tool, digest: server, arguments, grants, env: &[] };
        let answer = self.seek_approval(subject, reason).await?;
        let approved = answer.as_ref().is_some_and(|answer| answer.approved);
        let record = CallRecord {
            decision: if approved { Decision::Approved } else { Decision::Refused },
            rule: Some(reason.into()),
            approver: answer.map(|answer| answer.by),
            argument_bytes: arguments.len() as u64,
            ..record_of_service(*place, tool)
        };
        if approved {
            return Ok(Some(Entry::CallEnded(record.into(), bare_end(None))));
        }
        let end = self.end_of(&Err(FailureCode::Denied.because("it was not approved")));
        self.thread().append(Entry::CallEnded(record.into(), end)).await?;
        Ok(None)
    }

    /// Puts on record a call that needed approval, and was left behind.
    pub async fn record_lapse(&self, call: &Call, rule: &str, by: &str) -> Result<()> {
        let (decision, rule, approver) = (Decision::Refused, Some(rule.into()), Some(by.into()));
        let record = CallRecord { decision, rule, approver, ..self.record_of(call) };
        let end = bare_end(Some(FailureCode::Denied));
        self.thread().append(Entry::CallEnded(record.into(), end)).await
    }

    /// Puts on record a call that the service ran. `private` is for one that reads private data.
    pub async fn service_call(
        &self,
        place: Place,
        tool: &str,
        failed: bool,
        private: bool,
    ) -> Result<()> {
        let record = record_of_service(place, tool);
        if let Some(source) = record.source.as_ref().filter(|_| private) {
            self.shared.present.lock().note_private(source);
        }
        let end = CallEnd { private, ..bare_end(failed.then_some(FailureCode::Failed)) };
        self.thread().append(Entry::CallEnded(record.into(), end)).await
    }

    pub(super) async fn record_refusal(
        &self,
        call: &Call,
        mut record: CallRecord,
        failure: ToolFailure,
    ) -> Result<Outcome, Halt> {
        let redactor = self.shared.dispatcher.secrets.redactor();
        let outcome = Err(values::clean(failure, redactor.as_deref()));
        record.decision = Decision::Refused;
        self.shared.present.lock().pending.remove(&call.place);
        record.arguments = self.thread().keeps_values().then(|| {
            shorten(&values::text(&call.arguments, redactor.as_deref()), REFUSED_ARGUMENT_BYTES)
                .into()
        });
        let record = Arc::new(record);
        self.thread().append(Entry::CallEnded(record.clone(), self.end_of(&outcome))).await?;
        let (place, tool, elapsed) = (call.place, &record.tool, Duration::ZERO);
        self.emit(&Event::CallEnded { place, tool, elapsed, outcome: &outcome, log: "" });
        Ok(outcome)
    }

    pub(super) fn record_of(&self, call: &Call) -> CallRecord {
        let tool = self.shared.dispatcher.catalog.get(&call.tool).map(|listed| &listed.tool);
        CallRecord {
            caller: call.caller,
            source: tool.map(|tool| tool.source.clone()),
            effectful: tool.is_some_and(|tool| tool.effectful),
            argument_bytes: call.arguments.len() as u64,
            ..bare_record(call.place, &call.tool)
        }
    }

    pub(super) fn end_of(&self, outcome: &Outcome) -> CallEnd {
        CallEnd {
            output_bytes: outcome.as_ref().map_or(0, |output| output.json().len() as u64),
            outcome: self.thread().keeps_values().then(|| outcome.clone()),
            ..bare_end(outcome.as_ref().err().map(|failure| failure.code))
        }
    }
}

fn record_of_service(place: Place, tool: &str) -> CallRecord {
    let record = bare_record(place, tool);
    let source =
        Source { kind: SourceKind::Service, name: record.tool.clone(), digest: String::new() };
    CallRecord { source: Some(source.into()), ..record }
}

fn bare_record(place: Place, tool: &str) -> CallRecord {
    CallRecord {
        place,
        caller: Caller::Direct,
        at: Timestamp::now(),
        tool: shorten(tool, 2 * MAX_NAME_LENGTH).into(),
        source: None,
        effectful: false,
        decision: Decision::Allowed,
        rule: None,
        approver: None,
        argument_bytes: 0,
        arguments: None,
    }
}

fn bare_end(failure: Option<FailureCode>) -> CallEnd {
    CallEnd {
        elapsed: Duration::ZERO,
        failure,
        output_bytes: 0,
        origins: Vec::new(),
        private: false,
        outcome: None,
    }
}

/// Tells the audit log of a call that is cancelled. In a thread that can be resumed, the missing
/// end is what says so.
pub(super) struct Running<'a> {
    pub thread: &'a Thread,
    pub record: Option<&'a Arc<CallRecord>>,
    pub since: Instant,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if let Some(record) = self.record.filter(|_| !self.thread.keeps_values()) {
            let end = CallEnd {
                elapsed: self.since.elapsed(),
                ..bare_end(Some(FailureCode::Interrupted))
            };
            // A write that fails is reported by the next one.
            _ = self.thread.push(Entry::CallEnded(record.clone(), end));
        }
    }
}
