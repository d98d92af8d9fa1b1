//! `[[model.tools]]` and `[model.agent]`: what the service runs by itself.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::SecretSource;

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

/// A tool that the service runs itself. Fields that the host does not know are passed through.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "ServiceToolTable")]
pub(crate) struct ServiceTool(ServiceToolTable);

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct ServiceToolTable {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub(super) trust_with_private_data: bool,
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
    /// Where the service sends the calls of an `mcp` tool, and as whom. It holds no secret's value.
    pub fn address(&self) -> String {
        let place = self.fields.get("server_url").or(self.fields.get("connector_id"));
        format!("{:?}", (place.and_then(Value::as_str), &self.authorization, &self.headers))
    }

    /// Whether it is the server of a tool named `LABEL.NAME`.
    pub(super) fn serves(&self, tool: &str) -> bool {
        let label = self.fields.get("server_label").and_then(Value::as_str);
        label.and_then(|label| tool.strip_prefix(label)).is_some_and(|rest| rest.starts_with('.'))
    }

    /// A type that the host does not know is taken to reach it.
    pub(super) fn reaches_web(&self) -> bool {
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
    pub(super) trust_with_private_data: bool,
}
