//! What dispatch needs to know of a thread's past, rebuilt from its journal entries.

use std::{
    collections::{BTreeMap, HashMap, HashSet, btree_map},
    sync::Arc,
};

use crate::{
    approval::ApprovalRequest,
    journal::{Decision, Entry, ServedEntry, TurnEntry},
    tool::{FailureCode, Outcome, Place, Source, SourceKind},
};

/// What earlier processes and sessions left. It does not grow with new calls.
#[derive(Default)]
pub(super) struct Past {
    /// None for an effectful call that started and never ended.
    calls: HashMap<Place, Option<Outcome>>,
}

/// What changes as a run goes on.
#[derive(Default)]
pub(super) struct Present {
    /// Calls in this run, by tool.
    pub counts: HashMap<String, u64>,
    pub pending: BTreeMap<Place, ApprovalRequest>,
    /// Where each request's id has been asked under.
    asked_at: HashMap<String, Vec<Place>>,
    /// By place: an id is short enough that a later call could be made to share it.
    answers: HashMap<Place, (ApprovalRequest, Answer)>,
    /// Tools that are approved for this run, each with the rules that asked.
    pub standing_approvals: HashSet<(String, String)>,
    /// What the operator has been told in this run, since a program can be denied 100,000 times.
    pub notices: HashSet<String>,
    /// The private sources whose output the thread has had, in that order.
    pub private_sources: Vec<Arc<Source>>,
}

#[derive(Clone)]
pub(super) struct Answer {
    pub approved: bool,
    pub by: String,
}

pub(super) fn interrupted() -> Outcome {
    Err(FailureCode::Interrupted.because(
        "the call was interrupted and may have taken effect; check before you make it again",
    ))
}

impl Past {
    pub fn outcome(&self, place: Place) -> Option<Outcome> {
        self.calls.get(&place).map(|ended| ended.clone().unwrap_or_else(interrupted))
    }
}

impl Present {
    /// Forgets what lasts for one run.
    pub fn begin_run(&mut self) {
        self.counts.clear();
        self.pending.clear();
        self.standing_approvals.clear();
        self.notices.clear();
    }

    pub fn note_private(&mut self, source: &Arc<Source>) {
        if !self.private_sources.contains(source) {
            self.private_sources.push(source.clone());
        }
    }

    /// What a server returned is no news to it. A plugin remembers nothing, and its grants change.
    pub fn private_source_besides(&self, own: &Source) -> Option<Arc<Source>> {
        let is_news = |source: &&Arc<Source>| own.kind != SourceKind::Mcp || ***source != *own;
        self.private_sources.iter().find(is_news).cloned()
    }

    /// Gives back the request that waited at this place before.
    pub fn park(&mut self, place: Place, request: ApprovalRequest) -> Option<ApprovalRequest> {
        self.asked_at.entry(request.id.clone()).or_default().push(place);
        self.pending.insert(place, request)
    }

    pub fn answer(&mut self, id: &str, answer: &Answer) {
        for place in self.asked_at.remove(id).unwrap_or_default() {
            if let btree_map::Entry::Occupied(waiting) = self.pending.entry(place)
                && waiting.get().id == id
            {
                self.answers.insert(place, (waiting.remove(), answer.clone()));
            }
        }
    }

    /// An approval lapses if the call has changed. A refusal stands.
    pub fn answer_to(&self, place: Place, id: &str) -> Option<Answer> {
        let (request, answer) = self.answers.get(&place)?;
        (request.id == id || !answer.approved).then(|| answer.clone())
    }

    /// The rule that once made this call wait, and the answer if it was a refusal.
    pub fn asked(&self, place: Place) -> Option<(String, Option<Answer>)> {
        let answered = self.answers.get(&place);
        let request = self.pending.get(&place).or(answered.map(|(request, _)| request))?;
        let refusal = answered.map(|(_, answer)| answer).filter(|answer| !answer.approved);
        Some((request.reason.clone(), refusal.cloned()))
    }
}

/// The private sources whose output a thread has had.
pub(crate) fn private_sources(history: &[Entry]) -> Vec<Arc<Source>> {
    recall(history).1.private_sources
}

pub(super) fn recall(history: &[Entry]) -> (Past, Present) {
    let (mut past, mut present) = (Past::default(), Present::default());
    for entry in history {
        match entry {
            Entry::Turn(TurnEntry::Input { .. }) => present.begin_run(),
            // A read-only call that never ended runs again, and is counted then.
            Entry::CallStarted(call) if call.effectful => {
                past.calls.insert(call.place, None);
                *present.counts.entry(call.tool.clone()).or_default() += 1;
            }
            Entry::CallEnded(call, end) => {
                present.pending.remove(&call.place);
                if !call.effectful && call.decision != Decision::Refused {
                    *present.counts.entry(call.tool.clone()).or_default() += 1;
                }
                if let Some(outcome) = &end.outcome {
                    past.calls.insert(call.place, Some(outcome.clone()));
                }
                if let Some(source) = call.source.as_ref().filter(|_| end.private) {
                    present.note_private(source);
                }
            }
            Entry::Served(ServedEntry::Branched { private_sources }) => {
                private_sources.iter().for_each(|source| present.note_private(source));
            }
            Entry::ApprovalAsked { place, request } => {
                present.park(*place, request.clone());
            }
            Entry::ApprovalAnswered { id, approved, by } => {
                present.answer(id, &Answer { approved: *approved, by: by.clone() });
            }
            _ => {}
        }
    }
    (past, present)
}

#[cfg(test)]
mod tests {
    use serde_json::value::RawValue;

    use super::*;

    #[test]
    fn an_answer_covers_no_later_call_that_shares_its_id() {
        let (id, tool, arguments) = (String::from("same"), "t".into(), RawValue::NULL.to_owned());
        let (grants, reason) = Default::default();
        let request = ApprovalRequest { id: id.clone(), tool, arguments, grants, reason };
        let (first, later, mut present) =
            (Place::of_item(1), Place::of_item(2), Present::default());

        present.park(first, request.clone());
        present.answer(&id, &Answer { approved: true, by: "operator".into() });
        present.park(later, request);

        assert_eq!(Vec::from_iter(present.answers.into_keys()), [first]);
        assert_eq!(Vec::from_iter(present.pending.into_keys()), [later]);
    }
}
