//! The `[mcp.NAME]` tables.

use serde::Deserialize;

use super::{Approval, SecretSource};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct McpServerConfig {
    #[serde(default)]
    pub limits: super::LimitsConfig,
    pub approval: Option<Approval>,
    /// Lifts the rule that private data does not reach the open web unasked.
    #[serde(default)]
    pub trust_with_private_data: bool,
}

impl McpServerConfig {
    pub fn secrets(&self) -> Vec<&SecretSource> {
        Vec::new()
    }
}
