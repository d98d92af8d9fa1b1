//! What the Responses loop puts on record.
//!
//! Items are numbered from 0 in the order that they enter the thread. An entry's `first` is the
//! number of its first item, which is what a call's `Place::item` refers to.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    config::{ProgramMode, Settings},
    event::{Status, Usage},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TurnEntry {
    /// A run began, or changed its program mode.
    Began(Arc<Setup>),
    /// What the user sent.
    Input { at: Timestamp, first: u64, items: Vec<Arc<RawValue>> },
    /// One response, with its items as they were received.
    Response(ResponseRecord),
    /// The host's answers to a response's calls, as the model sees them.
    Outputs { first: u64, items: Vec<Arc<RawValue>> },
    /// A search found these tools, so they are offered from now on.
    Loaded { tools: Vec<String> },
    /// The service cannot read the items so far as they are, so they are sent in a plain form.
    Flattened,
    /// Earlier items no longer fit the model's context, and are not sent.
    Forgot { before: u64 },
    /// The service blocked what came since the last response. New input withdraws it.
    Blocked,
    /// The same, where it did not fit the model's context and no more turns could go.
    TooLong,
    /// The answer did not fit the output schema, and a resume asks for another in its place.
    Withdrawn,
    /// A run that has no such entry is still going, or was cut short.
    Ended { at: Timestamp, status: Status, message: Option<String> },
}

/// What a run talks to, and how.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub at: Timestamp,
    /// None for a replay.
    pub endpoint: Option<String>,
    pub model: Option<String>,
    /// `Auto` here means hosted, until the service refuses that.
    pub programs: ProgramMode,
    /// How many tools the host had.
    pub tools: usize,
    /// Only what the run itself set, and nothing from the configuration.
    pub settings: Settings,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ResponseRecord {
    /// When it was asked for.
    pub at: Timestamp,
    pub elapsed: Duration,
    pub first: u64,
    pub items: Vec<Arc<RawValue>>,
    pub usage: Usage,
    /// False if it was cut short or filtered. Its items are then neither run nor sent again.
    pub whole: bool,
}
