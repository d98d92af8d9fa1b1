//! What a local program puts on record: all that its code and its calls' results do not decide.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::tool::Outcome;

/// `item` is the position of the `run_program` call. The program's own calls have places in it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ProgramEntry {
    Started {
        item: u64,
        at: Timestamp,
        code: String,
        /// For `Math.random`.
        seed: u64,
    },
    /// Written before any call that the step asked for starts.
    Stepped { item: u64, step: ProgramStep },
    Ended {
        item: u64,
        at: Timestamp,
        /// As the model gets it: `{"output": text}`, or a failure that holds the output so far.
        outcome: Outcome,
    },
}

/// One stretch of a program's running, from being woken until it has to wait again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ProgramStep {
    /// What woke it, in order. Empty for the first step.
    pub wakes: Vec<Wake>,
    /// What it read from the clock.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readings: Vec<ClockReading>,
    /// A digest of the calls and timers that it asked for, by which a replay is checked.
    pub digest: u64,
    /// How much of its time limit the program had used when the step ended.
    pub used: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Wake {
    /// The call at this step of the program's place ended.
    Call(u64),
    Timer(u32),
}

/// The clock showed the same millisecond for `times` readings in a row.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ClockReading {
    pub unix_ms: u64,
    pub times: u32,
}
