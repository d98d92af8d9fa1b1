//! The `[mcp.NAME]` tables.

use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;
use url::Url;

use super::{Approval, ConfigPath, LimitsConfig, SecretSource, TextOr};

/// An MCP server whose tools stand beside the plugins.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct McpServerConfig {
    /// For streamable HTTP.
    pub url: Option<Url>,
    #[serde(default)]
    pub headers: IndexMap<String, TextOr<McpSecret>>,
    /// Allows plain `http` beyond loopback.
    #[serde(default)]
    pub allow_http: bool,

    /// For stdio: the program and its arguments.
    #[serde(default)]
    pub command: Vec<String>,
    #[serde(default = "beside_the_file")]
    pub cwd: ConfigPath,
    #[serde(default)]
    pub env: IndexMap<String, TextOr<McpSecret>>,
    /// Variables of the host that are passed on, if set, and are no secret.
    #[serde(default)]
    pub inherit_env: Vec<String>,

    /// The server's own names for the tools to take. `*` stands for any text.
    #[serde(default)]
    pub tools: Vec<String>,
    pub approval: Option<Approval>,
    #[serde(default)]
    pub limits: LimitsConfig,
    /// Lifts the rule that private data does not reach the open web unasked.
    #[serde(default)]
    pub trust_with_private_data: bool,
    /// Go on without it, saying so, if it cannot be reached.
    #[serde(default)]
    pub optional: bool,
    /// For starting it, the handshake and the list of tools together.
    #[serde(default = "startup_timeout", with = "humantime_serde")]
    pub startup_timeout: Duration,
}

fn startup_timeout() -> Duration {
    Duration::from_secs(20)
}

fn beside_the_file() -> ConfigPath {
    ConfigPath::new(".")
}

/// A header or variable such as `{ env = "TOKEN", prefix = "Bearer " }`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct McpSecret {
    #[serde(default)]
    pub prefix: String,
    #[serde(flatten)]
    pub source: SecretSource,
}

impl McpServerConfig {
    pub fn secrets(&self) -> Vec<&SecretSource> {
        let values = self.headers.values().chain(self.env.values());
        let sources = values.filter_map(|value| match value {
            TextOr::Text(_) => None,
            TextOr::Table(secret) => Some(&secret.source),
        });
        sources.collect()
    }
}
