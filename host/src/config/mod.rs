//! The configuration file: its shape, and errors that point into it.
//!
//! A file is read only when the operator names it. Nothing here opens what the file refers to.

mod budget;
mod entra;
mod limits;
mod mcp;
mod model;
mod plugins;
mod programs;
mod reader;
mod search;
mod serve;
mod service;
mod settings;
mod tools;

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
pub(crate) use budget::*;
pub(crate) use entra::*;
use indexmap::IndexMap;
pub(crate) use limits::*;
pub(crate) use mcp::*;
pub use model::ProgramMode;
pub(crate) use model::*;
pub(crate) use plugins::*;
pub(crate) use programs::*;
pub(crate) use reader::{ConfigPath, TextOr, in_home};
pub(crate) use search::*;
use serde::Deserialize;
pub(crate) use serve::*;
pub(crate) use service::*;
pub use settings::{ExtraFields, Settings};
use toml::Spanned;
pub(crate) use tools::*;

use crate::error::usage;

/// What the operator allows. The default grants nothing.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub(crate) model: ModelConfig,
    pub(crate) entra: EntraConfig,
    pub(crate) budget: BudgetConfig,
    pub(crate) network: NetworkConfig,
    pub(crate) limits: LimitsConfig,
    pub(crate) programs: ProgramsConfig,
    pub(crate) search: SearchConfig,
    pub(crate) plugins: IndexMap<String, PluginConfig>,
    pub(crate) tools: IndexMap<Spanned<String>, ToolConfig>,
    pub(crate) mcp: IndexMap<String, McpServerConfig>,
    pub(crate) serve: ServeConfig,
    #[serde(skip)]
    origin: reader::Origin,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NetworkConfig {
    /// PEM certificates to trust beside the system's.
    pub ca_file: Option<ConfigPath>,
}

/// Where a secret's value comes from.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SecretSource {
    Env(String),
    File(ConfigPath),
    /// A token for this scope.
    Entra(String),
}

impl Config {
    /// Reads a configuration file. Paths in it are relative to it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|error| {
            let cause = format!("cannot read the configuration `{}`: {error}", path.display());
            usage(cause, "check the path after `--config`")
        })?;
        let text = crate::text::decode(&bytes).with_context(|| path.display().to_string())?;
        reader::parse(&text, Some(path))
    }

    /// Reads a configuration from text. Paths in it are relative to the current folder.
    pub fn from_toml(text: &str) -> Result<Self> {
        reader::parse(text, None)
    }

    /// The file that this was read from.
    pub(crate) fn file(&self) -> Option<&PathBuf> {
        self.origin.file.as_ref()
    }

    /// `file:line:column`.
    pub(crate) fn locate(&self, span: Range<usize>) -> String {
        self.origin.locate(span)
    }

    /// An error about the text at `span`.
    pub(crate) fn error_at(&self, span: Range<usize>, cause: &str, cure: &str) -> anyhow::Error {
        usage(format!("{}: {cause}", self.locate(span)), cure)
    }

    /// Every secret that the file names.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &SecretSource> {
        let of_plugins = self.plugins.values().flat_map(|p| &p.secrets).map(|s| &s.source);
        of_plugins
            .chain(self.mcp.values().flat_map(|server| server.secrets()))
            .chain(self.model.secrets())
            .chain(self.serve.keys.values())
    }
}
