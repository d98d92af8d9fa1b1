//! What a tool says of itself, and what the host knows of it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Caller, Schema};

/// The longest name that every service accepts.
pub(crate) const MAX_NAME_LENGTH: usize = 64;

/// Whether `name` works both as a function's name at the service and after `tools.` in a program.
pub(crate) fn is_valid_name(name: &str) -> bool {
    (1..=MAX_NAME_LENGTH).contains(&name.len())
        && !name.starts_with(|c: char| c.is_ascii_digit())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

/// A tool's description of itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolSpec {
    /// Unique within a host.
    pub name: String,
    /// Written for the model.
    pub description: String,
    /// The arguments, which are an object.
    pub input: Schema,
    /// The result as callers receive it.
    pub output: Option<Schema>,
    /// Who may call it.
    pub callers: Callers,
    pub(crate) needs: Vec<Need>,
}

/// Who may call a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Callers {
    /// The model itself.
    pub direct: bool,
    /// A program that it wrote.
    pub programmatic: bool,
}

impl Callers {
    pub(crate) const ANY: Self = Self { direct: true, programmatic: true };

    pub(crate) fn allow(self, caller: Caller) -> bool {
        match caller {
            Caller::Direct => self.direct,
            Caller::Program(_) => self.programmatic,
        }
    }

    /// As `allowed_callers` and the configuration spell them.
    pub(crate) fn names(self) -> Vec<&'static str> {
        [(self.direct, "direct"), (self.programmatic, "programmatic")]
            .into_iter()
            .filter_map(|(allowed, name)| allowed.then_some(name))
            .collect()
    }
}

/// Something that a tool cannot work without. It grants nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Need {
    pub access: Access,
    pub reason: String,
}

/// `None` means that any folder or origin will do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Access {
    Folder { at: Option<String>, write: bool },
    Http { origin: Option<String>, methods: Vec<String> },
    Env { name: String },
    Secret { origin: String },
}

/// The plugin or server that a tool comes from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Source {
    pub kind: SourceKind,
    pub name: String,
    /// `sha256:…` of a plugin's bytes, or of a server's address.
    pub digest: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SourceKind {
    Plugin,
    /// An MCP server, outside the sandbox.
    Mcp,
    /// The model's service, which runs the tool itself.
    Service,
}

/// A tool as it is offered.
#[derive(Debug)]
pub(crate) struct Tool {
    /// Its `callers` are already narrowed by the configuration.
    pub spec: ToolSpec,
    pub source: Arc<Source>,
    /// Its grants let it change something, so a call is never run twice.
    pub effectful: bool,
    /// It can reach a host on the network.
    pub networked: bool,
}
