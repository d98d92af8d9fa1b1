//! The `[budget]` table.

use serde::Deserialize;

/// For each run.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BudgetConfig {
    pub turns: u64,
    pub resumes: u64,
    pub tokens: u64,
}

impl Default for BudgetConfig {
    fn default() -> Self {
        Self { turns: 50, resumes: 1000, tokens: 5_000_000 }
    }
}
