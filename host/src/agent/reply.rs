//! What a run gives back.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::RawValue;

use super::Citation;
use crate::{
    approval::ApprovalRequest,
    event::{Event, Listener, Status, Usage},
    journal::Entry,
    program, search,
    text::shorten,
    tool::{FailureCode, Place, ToolFailure},
};

const FAILED_AT_SERVICE: &str = "the call of the service's own tool did not succeed";

/// How a run ended, and what it did. Every text in it is untrusted.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Reply {
    /// How it ended.
    pub status: Status,
    /// The thread's name.
    pub thread: String,
    /// The answer, the refusal, or as much as was written before a cut.
    pub answer: Option<String>,
    /// Why there is no whole answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The sources that the answer cites.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub citations: Vec<Citation>,
    /// This run's tokens.
    pub usage: Usage,
    /// Every call since the latest input, those inside programs too.
    pub calls: Vec<CallSummary>,
    /// The calls that wait for approval.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pending: Vec<ApprovalRequest>,
    /// The service's HTTP status, if its error ended the run.
    #[serde(skip)]
    pub http_status: Option<u16>,
    /// The items that ended the run: its messages, and its calls of the caller's own functions.
    #[serde(skip)]
    pub output: Vec<Arc<RawValue>>,
    /// The programs and searches that worked. Only those that failed are in `calls`.
    #[serde(skip)]
    pub(crate) built_in: Vec<CallSummary>,
    #[serde(skip)]
    pub(crate) cause: Option<Cause>,
}

/// What the status of a run that the service ended leaves out.
#[derive(Debug, Clone)]
pub(crate) enum Cause {
    Throttled,
    TooLong,
    /// With the service's reason.
    Cut(String),
}

impl Reply {
    pub(super) fn new(status: Status) -> Self {
        Self {
            status,
            thread: String::new(),
            answer: None,
            error: None,
            citations: Vec::new(),
            usage: Usage::default(),
            calls: Vec::new(),
            pending: Vec::new(),
            http_status: None,
            output: Vec::new(),
            built_in: Vec::new(),
            cause: None,
        }
    }

    pub(super) fn stopped(status: Status, why: impl Into<String>) -> Self {
        Self { error: Some(why.into()), ..Self::new(status) }
    }
}

/// One call, without its values.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct CallSummary {
    /// The tool's name.
    pub tool: String,
    /// How long it took, in milliseconds.
    pub ms: f64,
    /// How it failed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<FailureCode>,
    /// The start of the failure's message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// The calls since the latest input. A resumed run may report one again, so they go by place.
#[derive(Clone, Default)]
pub(super) struct CallLog(Arc<Mutex<BTreeMap<Place, CallSummary>>>);

impl CallLog {
    pub fn remember(&self, entry: &Entry) {
        if let Entry::CallEnded(call, end) = entry {
            let failure = end.outcome.as_ref().and_then(|outcome| outcome.as_ref().err());
            // The service's own calls are recorded with no outcome.
            let bare = end.failure.map(|code| code.because(FAILED_AT_SERVICE));
            self.add(call.place, &call.tool, end.elapsed, failure.or(bare.as_ref()));
        }
    }

    /// Marks a call as failed, keeping its time if it has one.
    pub fn fail(&self, place: Place, tool: &str, failure: &ToolFailure) {
        let ms = self.0.lock().get(&place).map_or(0.0, |call| call.ms);
        self.add(place, tool, Duration::from_secs_f64(ms / 1000.0), Some(failure));
    }

    pub fn add(&self, place: Place, tool: &str, elapsed: Duration, failure: Option<&ToolFailure>) {
        let summary = CallSummary {
            tool: shorten(tool, 128).into(),
            ms: elapsed.as_micros() as f64 / 1000.0,
            code: failure.map(|failure| failure.code),
            error: failure.map(|failure| shorten(&failure.error, 300).into()),
        };
        self.0.lock().insert(place, summary);
    }

    /// A listener that logs calls and programs, and passes every event on.
    pub fn watching(&self, listener: Listener) -> Listener {
        let log = self.clone();
        Arc::new(move |event| {
            match *event {
                Event::CallEnded { place, tool, elapsed, outcome, .. } => {
                    log.add(place, tool, elapsed, outcome.as_ref().err());
                }
                Event::ServiceCall { place, tool, failed } => {
                    let failure = FailureCode::Failed.because(FAILED_AT_SERVICE);
                    log.add(place, tool, Duration::ZERO, failed.then_some(&failure));
                }
                Event::ProgramEnded { place, output, failed } => {
                    let failure = failed.then(|| FailureCode::Failed.because(output));
                    log.add(place, program::TOOL_NAME, Duration::ZERO, failure.as_ref());
                }
                _ => {}
            }
            listener(event);
        })
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }

    pub fn report_in(&self, reply: &mut Reply) {
        (reply.built_in, reply.calls) = self.0.lock().values().cloned().partition(|call| {
            call.code.is_none() && [program::TOOL_NAME, search::TOOL_NAME].contains(&&*call.tool)
        });
    }
}
