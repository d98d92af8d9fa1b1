//! `[limits]` and `[plugins.X.limits]`.

use std::{num::NonZeroU16, time::Duration};

use bytesize::ByteSize;
use serde::Deserialize;
use toml::Spanned;

use crate::tool::{FailureCode, ToolFailure};

/// What one call may use.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    pub timeout: Duration,
    /// All of its memories and tables together.
    pub memory: ByteSize,
    pub arguments: ByteSize,
    pub output: ByteSize,
    /// Open files, streams and other host resources.
    pub handles: usize,
    pub written: ByteSize,
    pub http_requests: u64,
    /// Sent and received together.
    pub http_bytes: ByteSize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            memory: ByteSize::mib(256),
            arguments: ByteSize::mib(8),
            output: ByteSize::mib(8),
            handles: 512,
            written: ByteSize::mib(64),
            http_requests: 100,
            http_bytes: ByteSize::mib(64),
        }
    }
}

/// The limits that a table sets.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct LimitsConfig {
    #[serde(with = "humantime_serde")]
    timeout: Option<Duration>,
    memory: Option<ByteSize>,
    arguments: Option<ByteSize>,
    output: Option<ByteSize>,
    handles: Option<usize>,
    written: Option<ByteSize>,
    http_requests: Option<u64>,
    http_bytes: Option<ByteSize>,
    /// Calls that run at once; the rest queue.
    pub concurrency: Option<Spanned<NonZeroU16>>,
}

impl LimitsConfig {
    /// Long enough to mean "never", and short enough to add to any clock.
    pub const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

    /// These limits, with `base` for those that are not set.
    pub fn over(&self, base: Limits) -> Limits {
        Limits {
            timeout: self.timeout.unwrap_or(base.timeout).min(Self::LONGEST_TIMEOUT),
            memory: self.memory.unwrap_or(base.memory),
            arguments: self.arguments.unwrap_or(base.arguments),
            output: self.output.unwrap_or(base.output),
            handles: self.handles.unwrap_or(base.handles),
            written: self.written.unwrap_or(base.written),
            http_requests: self.http_requests.unwrap_or(base.http_requests),
            http_bytes: self.http_bytes.unwrap_or(base.http_bytes),
        }
    }

    /// These limits over the defaults.
    pub fn resolved(&self) -> Limits {
        self.over(Limits::default())
    }

    /// Whether it sets one that only a sandbox can enforce.
    pub fn needs_sandbox(&self) -> bool {
        let sizes = self.memory.or(self.written).or(self.http_bytes);
        sizes.is_some() || self.handles.is_some() || self.http_requests.is_some()
    }

    pub fn calls_at_once(&self) -> usize {
        self.concurrency.as_ref().map_or(64, |calls| calls.get_ref().get().into())
    }
}

impl Limits {
    pub fn timed_out(&self) -> ToolFailure {
        let limit = humantime::format_duration(self.timeout);
        FailureCode::TimedOut
            .because(format!("the tool ran for more than {limit} ({})", limit_named("timeout")))
    }
}

/// Says where the limit `key` is set, for the failure of a call that reached it.
pub(crate) fn limit_named(key: &str) -> String {
    format!("`{key}` under `[limits]`, unless its plugin or server sets its own")
}
