//! The `[entra]` table.

use serde::Deserialize;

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
