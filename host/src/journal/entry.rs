//! What a thread is made of: an ordered log of entries, from which each layer rebuilds its state.

use std::{fmt, sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ProgramEntry, ServedEntry, TurnEntry};
use crate::{
    approval::ApprovalRequest,
    tool::{Caller, FailureCode, Outcome, Place, Source},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Turn(TurnEntry),
    Program(ProgramEntry),
    Served(ServedEntry),
    CallStarted(Arc<CallRecord>),
    /// A refusal has this entry and no start.
    CallEnded(Arc<CallRecord>, CallEnd),
    ApprovalAsked {
        place: Place,
        request: ApprovalRequest,
    },
    ApprovalAnswered {
        id: String,
        approved: bool,
        by: String,
    },
}

impl Entry {
    pub(super) fn is_call(&self) -> bool {
        matches!(self, Self::CallStarted(_) | Self::CallEnded(..))
    }

    /// Without a call's arguments or output. A failure stays.
    pub(super) fn without_values(mut self) -> Self {
        if let Self::CallStarted(call) | Self::CallEnded(call, _) = &mut self {
            Arc::make_mut(call).arguments = None;
        }
        if let Self::CallEnded(_, end) = &mut self {
            end.outcome.take_if(|outcome| outcome.is_ok());
        }
        self
    }
}

/// What is known of a call before it runs.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct CallRecord {
    pub place: Place,
    pub caller: Caller,
    pub at: Timestamp,
    pub tool: String,
    /// None for a tool that does not exist.
    pub source: Option<Arc<Source>>,
    pub effectful: bool,
    pub decision: Decision,
    /// The rule that refused or asked. It holds no argument value.
    pub rule: Option<String>,
    pub approver: Option<String>,
    pub argument_bytes: u64,
    /// Only in a thread that keeps values.
    pub arguments: Option<Arc<str>>,
}

impl CallRecord {
    /// The position of the program that made the call.
    pub fn program(&self) -> Option<u64> {
        match self.caller {
            Caller::Direct => None,
            Caller::Program(item) => Some(item),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Decision {
    Allowed,
    Approved,
    Refused,
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct CallEnd {
    pub elapsed: Duration,
    /// None for a success.
    pub failure: Option<FailureCode>,
    pub output_bytes: u64,
    /// The HTTP origins that it tried, granted or not.
    pub origins: Vec<String>,
    /// Its output came from a private source.
    pub private: bool,
    /// Only in a thread that keeps values.
    pub outcome: Option<Outcome>,
}
