//! What a host reports as it works. Any text in an event may be untrusted.

use std::{sync::Arc, time::Duration};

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
}

/// Receives events on the thread that does the work, so it must return quickly.
pub type Listener = Arc<dyn Fn(&Event<'_>) + Send + Sync>;
