//! The tables about the model.

use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ModelConfig {}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct EntraConfig {}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BudgetConfig {}

impl ModelConfig {
    pub fn secrets(&self) -> Vec<&super::SecretSource> {
        Vec::new()
    }

    /// The name of a configured service tool that can reach any host and is not trusted with
    /// private data.
    pub fn ungated_web_tool(&self) -> Option<String> {
        None
    }
}
