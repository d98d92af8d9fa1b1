//! Tokens from Microsoft Entra ID.

use anyhow::Result;

use crate::{config::EntraConfig, net::Network};

/// Making one does no work.
pub(crate) struct Entra;

impl Entra {
    pub fn new(_config: EntraConfig, _network: Network) -> Self {
        Self
    }

    /// A cached token, renewed before it expires.
    pub async fn token(&self, _scope: &str) -> Result<String> {
        unimplemented!()
    }
}
