//! The `[serve]` table.

use indexmap::IndexMap;
use serde::Deserialize;

use super::SecretSource;

/// Who may reach the host over HTTP.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ServeConfig {
    /// Each caller's name, and where its key is kept.
    pub keys: IndexMap<String, SecretSource>,
    /// The names that clients may use in `Host`, besides loopback and the address listened on.
    pub hosts: Vec<String>,
    /// The web pages that may call, as `Origin` names them.
    pub origins: Vec<url::Url>,
}
