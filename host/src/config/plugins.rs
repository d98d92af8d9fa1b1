//! The `[plugins.NAME]` tables.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

use super::{ConfigPath, LimitsConfig, SecretSource, TextOr};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PluginConfig {
    pub from: Spanned<PluginLocation>,
    #[serde(default)]
    pub dirs: Vec<Spanned<FolderConfig>>,
    #[serde(default)]
    pub http: Vec<Spanned<TextOr<HttpConfig>>>,
    #[serde(default)]
    pub env: IndexMap<String, TextOr<VariableConfig>>,
    #[serde(default)]
    pub secrets: Vec<SecretConfig>,
    #[serde(default)]
    pub limits: LimitsConfig,
    /// Lifts the rule that private data does not reach the open web unasked.
    #[serde(default)]
    pub trust_with_private_data: bool,
}

/// Where a plugin's bytes are.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "String")]
pub(crate) enum PluginLocation {
    Builtin(String),
    File(PathBuf),
}

impl PluginLocation {
    /// As the command line writes it.
    pub fn new(path: &Path) -> Self {
        match path.to_str().and_then(|text| text.strip_prefix("builtin:")) {
            Some(name) => Self::Builtin(name.into()),
            None => Self::File(path.into()),
        }
    }

    /// The plugin's name, unless the configuration gives it one.
    pub fn stem(&self) -> String {
        match self {
            Self::Builtin(name) => name.clone(),
            Self::File(path) => path.file_stem().unwrap_or_default().to_string_lossy().into(),
        }
    }

    /// The same for every way of naming one file.
    pub fn canonical(&self) -> Self {
        match self {
            Self::File(path) => Self::File(path.canonicalize().unwrap_or_else(|_| path.clone())),
            builtin => builtin.clone(),
        }
    }
}

impl From<String> for PluginLocation {
    fn from(written: String) -> Self {
        match Self::new(written.as_ref()) {
            Self::File(_) => Self::File(ConfigPath::new(&written).to_path_buf()),
            builtin => builtin,
        }
    }
}

impl fmt::Display for PluginLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin(name) => write!(f, "builtin:{name}"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FolderConfig {
    pub path: ConfigPath,
    pub at: String,
    #[serde(default)]
    pub write: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HttpConfig {
    pub origin: String,
    pub methods: Option<Vec<String>>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct VariableConfig {
    pub env: String,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "WrittenSecret")]
pub(crate) struct SecretConfig {
    pub source: SecretSource,
    pub to: Spanned<String>,
    pub header: String,
    pub prefix: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenSecret {
    env: Option<String>,
    file: Option<ConfigPath>,
    entra: Option<String>,
    to: Spanned<String>,
    header: Option<String>,
    prefix: Option<String>,
}

impl TryFrom<WrittenSecret> for SecretConfig {
    type Error = &'static str;

    fn try_from(written: WrittenSecret) -> Result<Self, Self::Error> {
        let source = match (written.env, written.file, written.entra) {
            (Some(name), None, None) => SecretSource::Env(name),
            (None, Some(path), None) => SecretSource::File(path),
            (None, None, Some(scope)) => SecretSource::Entra(scope),
            _ => return Err("a secret has one source\nhint: give one of `env`, `file` or `entra`"),
        };
        let usual_prefix = if written.header.is_none() { "Bearer " } else { "" };
        Ok(Self {
            source,
            to: written.to,
            header: written.header.unwrap_or("Authorization".into()),
            prefix: written.prefix.unwrap_or(usual_prefix.into()),
        })
    }
}
