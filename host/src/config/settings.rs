//! What one run may set over the configuration.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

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
