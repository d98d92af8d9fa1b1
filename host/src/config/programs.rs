//! The `[programs]` table.

use std::time::Duration;

use bytesize::ByteSize;
use serde::{Deserialize, Deserializer, de::Error};

use super::{Limits, LimitsConfig};

/// What one local program may use. Each of its calls has the limits under `[limits]`.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ProgramsConfig {
    /// A wait for approval does not count.
    #[serde(deserialize_with = "timeout")]
    pub timeout: Duration,
    /// Its heap and, apart from that, the arguments of its unfinished calls.
    pub memory: ByteSize,
    #[serde(deserialize_with = "stack")]
    pub stack: ByteSize,
    pub calls: u64,
    pub output: ByteSize,
}

impl Default for ProgramsConfig {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(120),
            memory: ByteSize::mib(256),
            stack: ByteSize::mib(1),
            calls: 100_000,
            output: Limits::default().output,
        }
    }
}

fn timeout<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let timeout: Duration = humantime_serde::deserialize(deserializer)?;
    Ok(timeout.min(LimitsConfig::LONGEST_TIMEOUT))
}

/// The runtime is linked with room for the largest, and cannot report an error with less than
/// the smallest.
fn stack<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ByteSize, D::Error> {
    let (size, allowed) =
        (ByteSize::deserialize(deserializer)?, ByteSize::kib(64)..=ByteSize::mib(4));
    if !allowed.contains(&size) {
        let (least, most) = allowed.into_inner();
        return Err(D::Error::custom(format_args!("`stack` must be from {least} to {most}")));
    }
    Ok(size)
}
