//! What a test expects of a run, and where a run falls short of it.

use indexmap::IndexSet;
use serde::Deserialize;

use crate::{CallSummary, Reply, Status};

const OK: u16 = 200;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Assertions {
    /// The service's HTTP status.
    status: Option<u16>,
    contains_any: Vec<String>,
    contains_all: Vec<String>,
    contains_none: Vec<String>,
    tools_called: Vec<String>,
    tools_failed: Vec<String>,
    tools_not_called: Vec<String>,
}

/// A refusal is an answer too, and a test may look for one.
pub(super) fn is_answered(reply: &Reply) -> bool {
    matches!(reply.status, Status::Completed | Status::Refused)
}

impl Assertions {
    pub fn has_empty_text(&self) -> bool {
        let lists = [&self.contains_any, &self.contains_all, &self.contains_none];
        lists.into_iter().flatten().any(String::is_empty)
    }

    pub fn tools(&self) -> impl Iterator<Item = &String> {
        [&self.tools_called, &self.tools_failed, &self.tools_not_called].into_iter().flatten()
    }

    /// Each way in which `reply` falls short.
    pub fn check(&self, reply: &Reply) -> Vec<String> {
        let (expected, status) = (self.status.unwrap_or(OK), reply.status);
        let error = reply.error.as_deref().unwrap_or_default();
        let text = match is_answered(reply) {
            true if expected == OK => reply.answer.as_deref().unwrap_or_default(),
            true => return vec![format!("expected status {expected}, but there was an answer")],
            false if expected != OK && reply.http_status == Some(expected) => error,
            false => return vec![format!("the run ended as `{status}`: {error}")],
        };
        let calls = [&*reply.built_in, &reply.calls].concat();
        [self.check_text(text), self.check_calls(&calls)].concat()
    }

    fn check_text(&self, text: &str) -> Vec<String> {
        let text = text.to_lowercase();
        let has = |part: &&String| text.contains(&part.to_lowercase());
        let mut faults = Vec::new();
        if !self.contains_any.is_empty() && !self.contains_any.iter().any(|part| has(&part)) {
            faults.push(format!("the answer has none of {:?}", self.contains_any));
        }
        let missing = self.contains_all.iter().filter(|part| !has(part));
        faults.extend(missing.map(|part| format!("the answer lacks {part:?}")));
        let unwanted = self.contains_none.iter().filter(has);
        faults.extend(unwanted.map(|part| format!("the answer has {part:?}")));
        faults
    }

    fn check_calls(&self, calls: &[CallSummary]) -> Vec<String> {
        let of = |tool| calls.iter().filter(move |call| &call.tool == tool);
        let never = |tool| {
            let called: IndexSet<_> = calls.iter().map(|call| call.tool.as_str()).collect();
            let called = Vec::from_iter(called).join(", ");
            let called = if called.is_empty() { "none" } else { &called };
            format!("`{tool}` was not called (tools called: {called})")
        };
        let mut faults = Vec::new();
        for tool in self.tools_called.iter().filter(|tool| of(*tool).all(|c| c.code.is_some())) {
            faults.push(match of(tool).find_map(|call| call.error.as_ref()) {
                Some(error) => format!("every call of `{tool}` failed: {error}"),
                None => never(tool),
            });
        }
        for tool in self.tools_failed.iter().filter(|tool| of(*tool).all(|c| c.code.is_none())) {
            faults.push(match of(tool).next() {
                Some(_) => format!("no call of `{tool}` failed"),
                None => never(tool),
            });
        }
        let unwanted = self.tools_not_called.iter().filter(|tool| of(*tool).next().is_some());
        faults.extend(unwanted.map(|tool| format!("`{tool}` was called")));
        faults
    }
}
