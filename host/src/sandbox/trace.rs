//! What a call did besides returning: what it printed, where it tried to go, what was refused.
//!
//! The caller holds this too, so that it outlasts an instance that is given up on.

use std::{collections::VecDeque, sync::Arc};

use bytes::Bytes;
use parking_lot::Mutex;
use wasmtime_wasi::{
    cli::{IsTerminal, StdoutStream},
    p2::{OutputStream, Pollable, StreamResult},
};

use crate::{
    text::shorten,
    tool::{FailureCode, Outcome, ToolFailure},
};

/// The end is kept, since that is where a panic's message is.
const PRINTED_BYTES: usize = 16 << 10;
const LAST_WORDS_BYTES: usize = 2 << 10;
const ERROR_BYTES: usize = 16 << 10;
const MOST_ORIGINS: usize = 32;

#[derive(Clone, Default)]
pub(super) struct Trace(Arc<Mutex<Notes>>);

#[derive(Default)]
struct Notes {
    printed: VecDeque<u8>,
    dropped: usize,
    origins: Vec<String>,
    obstacle: Option<ToolFailure>,
    changed: bool,
}

/// How a call went.
pub(crate) struct Report {
    /// The result is as the guest gave it, with nothing checked.
    pub result: Result<String, ToolFailure>,
    pub printed: String,
    pub origins: Vec<String>,
    /// It sent a request that may have changed something, or was stopped while writing.
    pub changed: bool,
}

impl From<Outcome> for Report {
    fn from(outcome: Outcome) -> Self {
        let result = outcome.map(|output| output.json().into());
        Self { result, printed: String::new(), origins: Vec::new(), changed: false }
    }
}

impl Trace {
    pub fn tried(&self, origin: &str) {
        let origins = &mut self.0.lock().origins;
        let origin = shorten(origin, 300);
        if origins.len() < MOST_ORIGINS && !origins.iter().any(|known| *known == origin) {
            origins.push(origin.into());
        }
    }

    pub fn may_have_changed(&self) {
        self.0.lock().changed = true;
    }

    /// Notes why the host did not do what the guest asked. WASI's own errors cannot say.
    pub fn obstacle(&self, code: FailureCode, why: String) {
        self.0.lock().obstacle = Some(code.because(why));
    }

    /// Adds what the guest's own account of its failure leaves out.
    pub fn explain(&self, failure: ToolFailure) -> ToolFailure {
        let mut notes = self.0.lock();
        let ToolFailure { mut error, code } = failure;
        error = shorten(&error, ERROR_BYTES).into();
        let printed = notes.printed.make_contiguous();
        let last_words = &printed[printed.len().saturating_sub(LAST_WORDS_BYTES)..];
        if code == FailureCode::Crashed && !last_words.is_empty() {
            error = format!("{error}: {}", String::from_utf8_lossy(last_words).trim());
        }
        match (&notes.obstacle, code) {
            (Some(obstacle), FailureCode::Failed | FailureCode::Crashed) => {
                obstacle.code.because(format!("{error}\n{}", obstacle.error))
            }
            _ => code.because(error),
        }
    }

    pub fn report(&self, result: Result<String, ToolFailure>) -> Report {
        let result = result.map_err(|failure| self.explain(failure));
        let Notes { printed, dropped, origins, changed, .. } = std::mem::take(&mut *self.0.lock());
        let mut printed = String::from_utf8_lossy(&Vec::from(printed)).into_owned();
        if dropped > 0 {
            printed.insert_str(0, &format!("({dropped} earlier bytes left out) …"));
        }
        Report { result, printed, origins, changed }
    }
}

impl IsTerminal for Trace {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Trace {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 asks for this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[async_trait::async_trait]
impl Pollable for Trace {
    async fn ready(&mut self) {}
}

/// It never fills up, or a chatty tool would fail.
impl OutputStream for Trace {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let mut notes = self.0.lock();
        let kept = &bytes[bytes.len().saturating_sub(PRINTED_BYTES)..];
        let excess = (notes.printed.len() + kept.len()).saturating_sub(PRINTED_BYTES);
        notes.printed.drain(..excess);
        notes.printed.extend(kept);
        notes.dropped += excess + bytes.len() - kept.len();
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(1 << 20)
    }
}
