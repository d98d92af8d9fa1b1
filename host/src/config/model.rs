//! The `[model]` table.

use std::time::Duration;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use super::{ConfigPath, ExtraFields, SecretSource, ServiceTool, StoredAgent};

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ModelConfig {
    pub endpoint: Option<String>,
    pub name: Option<String>,
    pub key: Option<SecretSource>,
    /// Who stands behind an endpoint whose host name does not say.
    pub vendor: Option<Vendor>,
    pub allow_http: bool,
    pub programs: Option<ProgramMode>,
    pub instructions: Option<String>,
    pub reasoning_effort: Option<String>,
    pub max_output_tokens: Option<u64>,
    pub output_schema: Option<ConfigPath>,
    pub extra: ExtraFields,
    pub stream: bool,
    pub websocket: bool,
    pub retries: usize,
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub idle_timeout: Duration,
    /// How much of a result the model is shown.
    pub shown_output: ByteSize,
    /// The largest result that a hosted program is given.
    pub program_input: ByteSize,
    /// In tokens; 0 for never.
    pub compact_at: u64,
    pub tools: Vec<ServiceTool>,
    pub agent: Option<StoredAgent>,
}

impl Default for ModelConfig {
    fn default() -> Self {
        Self {
            endpoint: None,
            name: None,
            key: None,
            vendor: None,
            allow_http: false,
            programs: None,
            instructions: None,
            reasoning_effort: None,
            max_output_tokens: None,
            output_schema: None,
            extra: ExtraFields::default(),
            stream: true,
            websocket: false,
            retries: 4,
            timeout: Duration::from_secs(30 * 60),
            // Services send a keep-alive after about 30 s of silence.
            idle_timeout: Duration::from_secs(120),
            shown_output: ByteSize::kib(64),
            program_input: ByteSize::mib(4),
            compact_at: 100_000,
            tools: Vec::new(),
            agent: None,
        }
    }
}

impl ModelConfig {
    /// The `mcp` tool through which the service would call `LABEL.NAME`.
    pub fn service_server(&self, tool: &str) -> Option<&ServiceTool> {
        self.tools.iter().find(|server| server.serves(tool))
    }

    /// The name of a configured service tool that can reach any host and is not trusted with
    /// private data. A stored agent counts, since its tools cannot be seen from here.
    pub fn ungated_web_tool(&self) -> Option<String> {
        let tool = self.tools.iter().find(|t| t.reaches_web() && !t.trust_with_private_data);
        let agent = self.agent.as_ref().filter(|agent| !agent.trust_with_private_data);
        tool.map(|tool| tool.kind.clone()).or(agent.map(|agent| format!("agent {}", agent.name)))
    }

    /// Every secret that these tables name.
    pub fn secrets(&self) -> impl Iterator<Item = &SecretSource> {
        let of_tools = self.tools.iter().flat_map(|t| t.headers.values().chain(&t.authorization));
        self.key.iter().chain(of_tools)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Vendor {
    Azure,
    OpenAi,
}

/// Where the model's programs run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum ProgramMode {
    /// Hosted on Azure and OpenAI unless the deployment refuses, and local anywhere else
    Auto,
    /// At the service, which pauses a program for each call
    Hosted,
    /// Here, in a sandbox beside the tools
    Local,
    /// Nowhere: plain function calling
    Off,
}
