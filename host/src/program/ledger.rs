//! The calls that a program has made, kept short, so that one which fails can say what it did.

use std::{collections::VecDeque, fmt};

use indexmap::IndexMap;

use crate::{
    text::shorten,
    tool::{FailureCode, MAX_NAME_LENGTH},
};

const LATEST_CALLS: usize = 20;
const MOST_TOTALS: usize = 40;
const ARGUMENT_BYTES: usize = 200;

/// Enough of a call to recognise it.
pub(super) struct Brief {
    pub tool: String,
    arguments: String,
}

impl Brief {
    pub fn new(tool: &str, arguments: &str) -> Self {
        let tool = shorten(tool, MAX_NAME_LENGTH).into();
        Self { tool, arguments: shorten(arguments, ARGUMENT_BYTES).into() }
    }
}

#[derive(Default)]
pub(super) struct Ledger {
    latest: VecDeque<(Brief, Option<FailureCode>)>,
    /// The calls before those, by tool and by whether they succeeded.
    earlier: IndexMap<String, [u64; 2]>,
    count: u64,
    /// Calls that were asked for and never started.
    pub unstarted: usize,
}

impl Ledger {
    pub fn note(&mut self, call: Brief, failure: Option<FailureCode>) {
        self.count += 1;
        self.latest.push_back((call, failure));
        if self.latest.len() > LATEST_CALLS
            && let Some((call, failure)) = self.latest.pop_front()
        {
            self.earlier.entry(call.tool).or_default()[usize::from(failure.is_some())] += 1;
        }
    }
}

impl fmt::Display for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count {
            0 => write!(f, "No call ran.")?,
            count => write!(f, "Calls already made ({count}), which are not undone:")?,
        }
        for (tool, [succeeded, failed]) in self.earlier.iter().take(MOST_TOTALS) {
            write!(f, "\n  earlier calls to {tool}: {succeeded} ok, {failed} failed")?;
        }
        if let more @ 1.. = self.earlier.len().saturating_sub(MOST_TOTALS) {
            write!(f, "\n  earlier calls to {more} more tools")?;
        }
        for (Brief { tool, arguments }, failure) in &self.latest {
            write!(f, "\n  {tool}({arguments}): ")?;
            match failure {
                None => write!(f, "ok")?,
                Some(FailureCode::Interrupted) => write!(f, "interrupted, may have taken effect")?,
                Some(code) => write!(f, "{code}")?,
            }
        }
        match self.unstarted {
            0 => Ok(()),
            count => write!(f, "\nCalls asked for but never started: {count}."),
        }
    }
}
