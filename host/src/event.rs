//! What a host reports as it works. Any text in an event may be untrusted.

use std::{fmt, ops::AddAssign, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use crate::tool::{Outcome, Place};

/// Something that just happened.
#[derive(Debug)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are named for what they hold")]
pub enum Event<'a> {
    /// Something that the operator should know, such as the line that would allow a denied call.
    Notice(&'a str),
    /// A plugin is not in the cache yet.
    Compiling { plugin: &'a str },
    /// A call was admitted.
    CallStarted { place: Place, tool: &'a str, arguments: &'a str },
    /// A call ended or was refused. `log` is what the guest printed.
    CallEnded { place: Place, tool: &'a str, elapsed: Duration, outcome: &'a Outcome, log: &'a str },
    /// A program began, at the service or here.
    ProgramStarted { place: Place, code: &'a str, hosted: bool },
    /// A program ended.
    ProgramEnded { place: Place, output: &'a str, failed: bool },
    /// A request is going to the service. It may only resume a hosted program.
    Requesting { resumes_program: bool },
    /// More of a message, as it streams. Commentary is a progress note, and not the answer.
    Text { delta: &'a str, commentary: bool },
    /// The request failed and will be sent again. Any text that it streamed is void.
    Retrying { reason: &'a str, wait: Duration },
    /// A response arrived.
    Responded { usage: Usage, elapsed: Duration },
    /// A whole message that is not the answer.
    Commentary(&'a str),
    /// The service ran one of its own tools.
    ServiceCall { place: Place, tool: &'a str, failed: bool },
}

/// Receives events on the thread that does the work, so it must return quickly.
pub type Listener = Arc<dyn Fn(&Event<'_>) + Send + Sync>;

/// Tokens, as the service counted them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Sent to the model.
    pub input_tokens: u64,
    /// The part of the input that came from the service's cache.
    pub cached_tokens: u64,
    /// The part of the input that was put in that cache.
    pub cache_write_tokens: u64,
    /// Written by the model.
    pub output_tokens: u64,
    /// The part of the output that was reasoning.
    pub reasoning_tokens: u64,
    /// Input and output.
    pub total_tokens: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(more.cache_write_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.reasoning_tokens = self.reasoning_tokens.saturating_add(more.reasoning_tokens);
        self.total_tokens = self.total_tokens.saturating_add(more.total_tokens);
    }
}

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The model answered, or called a function that the client declared.
    Completed,
    /// The model declined.
    Refused,
    /// A call needs approval, and nobody was there to give it.
    Waiting,
    /// The response was cut short, such as by the limit on output tokens.
    Incomplete,
    /// A content filter blocked the prompt or the answer.
    Filtered,
    /// The run used up its turns, resumes or tokens.
    OutOfBudget,
    /// The service could not be reached, or gave an error.
    Failed,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
