//! The `[tools.NAME]` tables.

use serde::Deserialize;
use toml::Spanned;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ToolConfig {
    pub enabled: Option<bool>,
    pub callers: Option<Spanned<Vec<CallerName>>>,
    pub approval: Option<Spanned<Approval>>,
    pub ask_if: Option<Spanned<String>>,
    pub deny_if: Option<Spanned<String>>,
    pub max_calls: Option<Spanned<u64>>,
    /// Can only add to what the grants show.
    pub effectful: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CallerName {
    Direct,
    Programmatic,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Approval {
    Always,
    Never,
}
