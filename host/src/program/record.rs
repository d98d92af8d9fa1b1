//! What a thread holds of a program.

use anyhow::Result;
use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::ledger::{Brief, Ledger};
use crate::{
    dispatch::Session,
    journal::{Entry, ProgramEntry, ProgramStep},
    sandbox::script::Request,
    tool::{FailureCode, Outcome},
};

#[derive(Default)]
pub(super) struct Recorded<'a> {
    /// None for a program that never started.
    pub seed: Option<u64>,
    pub steps: Vec<&'a ProgramStep>,
    pub outcome: Option<&'a Outcome>,
}

impl<'a> Recorded<'a> {
    pub fn of(program: u64, history: &'a [Entry]) -> Self {
        let mut recorded = Self::default();
        for entry in history {
            let Entry::Program(entry) = entry else { continue };
            match entry {
                ProgramEntry::Started { item, seed, .. } if *item == program => {
                    recorded.seed = Some(*seed);
                }
                ProgramEntry::Stepped { item, step } if *item == program => {
                    recorded.steps.push(step)
                }
                ProgramEntry::Ended { item, outcome, .. } if *item == program => {
                    recorded.outcome = Some(outcome);
                }
                _ => {}
            }
        }
        recorded
    }
}

/// A thread that keeps no values gets none of a program's entries, which hold its code and output.
pub(super) async fn keep(session: &Session, entry: impl FnOnce() -> ProgramEntry) -> Result<()> {
    if session.thread().keeps_values() {
        session.thread().append(Entry::Program(entry())).await?;
    }
    Ok(())
}

/// It is kept in threads, so later versions must work it out in the same way.
pub(super) fn digest(requests: &[Request]) -> u64 {
    let mut hash = Sha256::new();
    for request in requests {
        match request {
            Request::Call { tool, arguments } => {
                hash.update(format!("call {} {} {tool}", tool.len(), arguments.len()));
                hash.update(arguments);
            }
            Request::SetTimer { id, milliseconds } => {
                hash.update(format!("set {id} {milliseconds}"))
            }
            Request::ClearTimer { id } => hash.update(format!("clear {id}")),
        }
    }
    hash.finalize()[..6].iter().fold(0, |digest, &byte| digest << 8 | u64::from(byte))
}

/// What the model is told of the program in `item`, which new input leaves as `history` has it.
pub(crate) fn abandoned(item: u64, history: &[Entry]) -> Outcome {
    let recorded = Recorded::of(item, history);
    if let Some(outcome) = recorded.outcome {
        return outcome.clone();
    }
    if recorded.seed.is_none() {
        let why = "The program did not run: the user sent a new message first.";
        return Err(FailureCode::Denied.because(why));
    }
    let mut calls = IndexMap::new();
    for entry in history {
        let (call, failure) = match entry {
            Entry::CallStarted(call) => (call, Some(FailureCode::Interrupted)),
            Entry::CallEnded(call, end) => (call, end.failure),
            _ => continue,
        };
        if call.program() == Some(item) {
            calls.insert(call.place, (call, failure));
        }
    }
    let mut ledger = Ledger::default();
    for (call, failure) in calls.into_values() {
        ledger.note(Brief::new(&call.tool, call.arguments.as_deref().unwrap_or_default()), failure);
    }
    Err(FailureCode::Interrupted.because(format!(
        "The program was left unfinished: the user sent a new message.\n{ledger}"
    )))
}

/// Whether the program in `item` has begun, and has not ended.
pub(crate) fn is_under_way(item: u64, history: &[Entry]) -> bool {
    let recorded = Recorded::of(item, history);
    recorded.seed.is_some() && recorded.outcome.is_none()
}
