//! The tables about the model, and what one run may set over them.

use std::time::Duration;

use bytesize::ByteSize;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{ConfigPath, SecretSource};

/// Request fields that the loop depends on, or that would bring in tools unchecked.
const RESERVED_FIELDS: &[&str] = &[
    "agent",
    "agent_reference",
    "background",
    "conversation",
    "data_sources",
    "input",
    "mcp_servers",
    "model",
    "plugins",
    "previous_response_id",
    "prompt",
    "search_parameters",
    "store",
    "stream",
    "tools",
    "type",
    "web_search_options",
];

/// Tool types whose calls wait for the client, or that the host adds by itself.
const NOT_SERVICE_TOOLS: &[&str] = &[
    "apply_patch",
    "computer",
    "computer_use_preview",
    "custom",
    "function",
    "local_shell",
    "namespace",
    "programmatic_tool_calling",
    "tool_search",
];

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

/// More fields for each request, such as `temperature`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct ExtraFields(pub(crate) Map<String, Value>);

impl TryFrom<Map<String, Value>> for ExtraFields {
    type Error = String;

    fn try_from(fields: Map<String, Value>) -> Result<Self, String> {
        match fields.keys().find(|key| RESERVED_FIELDS.contains(&key.to_lowercase().as_str())) {
            Some(key) => Err(format!(
                "`{key}` cannot be an extra field, since the host decides it \
                 (the service's own tools go in `[[model.tools]]`)"
            )),
            None => Ok(Self(fields)),
        }
    }
}

/// What one run sets over the configuration.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The system instructions.
    pub instructions: Option<String>,
    /// Such as `low` or `high`.
    pub reasoning_effort: Option<String>,
    /// For each response, reasoning included.
    pub max_output_tokens: Option<u64>,
    /// A JSON Schema that the answer must fit.
    pub output_schema: Option<Value>,
    /// Merged over the configured ones.
    pub extra: ExtraFields,
    /// Definitions of function tools that the caller runs itself. A call of one ends the run, and
    /// the next input gives its `function_call_output`.
    pub functions: Vec<Value>,
    /// The most responses that the model may write.
    pub max_turns: Option<u64>,
    /// The most times that hosted programs may be resumed.
    pub max_resumes: Option<u64>,
    /// The most tokens, in and out.
    pub max_tokens: Option<u64>,
}

impl Settings {
    /// These settings, with `earlier` ones where they are silent.
    pub(crate) fn or(self, earlier: Self) -> Self {
        Self {
            instructions: self.instructions.or(earlier.instructions),
            reasoning_effort: self.reasoning_effort.or(earlier.reasoning_effort),
            max_output_tokens: self.max_output_tokens.or(earlier.max_output_tokens),
            output_schema: self.output_schema.or(earlier.output_schema),
            extra: ExtraFields(earlier.extra.0.into_iter().chain(self.extra.0).collect()),
            functions: if self.functions.is_empty() { earlier.functions } else { self.functions },
            max_turns: self.max_turns.or(earlier.max_turns),
            max_resumes: self.max_resumes.or(earlier.max_resumes),
            max_tokens: self.max_tokens.or(earlier.max_tokens),
        }
    }
}

/// A tool that the service runs itself. Fields that the host does not know are passed through.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "ServiceToolTable")]
pub(crate) struct ServiceTool(ServiceToolTable);

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct ServiceToolTable {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    trust_with_private_data: bool,
    pub authorization: Option<SecretSource>,
    #[serde(default)]
    pub headers: IndexMap<String, SecretSource>,
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

impl TryFrom<ServiceToolTable> for ServiceTool {
    type Error = String;

    fn try_from(tool: ServiceToolTable) -> Result<Self, String> {
        let place = tool.fields.get("environment").and_then(|place| place["type"].as_str());
        let local_shell =
            tool.kind == "shell" && !place.is_some_and(|p| p.starts_with("container"));
        if local_shell || NOT_SERVICE_TOOLS.contains(&tool.kind.as_str()) {
            return Err(format!(
                "`{}` is not a tool that the service runs by itself; use a plugin instead",
                tool.kind
            ));
        }
        Ok(Self(tool))
    }
}

impl std::ops::Deref for ServiceTool {
    type Target = ServiceToolTable;

    fn deref(&self) -> &ServiceToolTable {
        &self.0
    }
}

impl ServiceTool {
    /// A type that the host does not know is taken to reach it.
    fn reaches_web(&self) -> bool {
        match self.kind.as_str() {
            "file_search" | "azure_ai_search" | "image_generation" => false,
            // A container named by its id may have been given a network when it was made.
            "code_interpreter" => self.fields.get("container").is_some_and(|container| {
                let network = container.get("network_policy");
                !container.is_object() || network.is_some_and(|n| n["type"] != "disabled")
            }),
            _ => true,
        }
    }
}

/// An agent kept in a Foundry project, which brings its own model, instructions and tools.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StoredAgent {
    pub name: String,
    pub version: Option<String>,
    #[serde(default)]
    trust_with_private_data: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct EntraConfig {
    pub credential: EntraCredential,
    /// For a user-assigned managed identity.
    pub client_id: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EntraCredential {
    /// Never a managed identity, which is found by probing the network.
    #[default]
    Auto,
    ClientSecret,
    WorkloadIdentity,
    DeveloperCli,
    ManagedIdentity,
}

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
