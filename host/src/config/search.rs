//! The `[search]` table.

use bytesize::ByteSize;
use serde::Deserialize;

/// When tool definitions load on demand instead of all at once.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SearchConfig {
    pub mode: SearchMode,
    /// The size of all definitions past which `auto` means `on`.
    pub threshold: ByteSize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SearchMode {
    Auto,
    On,
    Off,
}

impl Default for SearchConfig {
    fn default() -> Self {
        // About 10,000 tokens in every request. Below that, a search costs a turn and saves little.
        Self { mode: SearchMode::Auto, threshold: ByteSize::kib(40) }
    }
}
