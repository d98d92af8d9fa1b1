//! Tokens from Microsoft Entra ID.

use std::{collections::HashMap, env, sync::Arc};

use anyhow::{Context, Result};
use azure_core::{
    credentials::{AccessToken, Secret, TokenCredential},
    http::{ClientOptions, ExponentialRetryOptions, RetryOptions, Transport},
    time::{Duration, OffsetDateTime},
};
use azure_identity::{
    ClientAssertionCredentialOptions, ClientSecretCredential, ClientSecretCredentialOptions,
    DeveloperToolsCredential, ManagedIdentityCredential, ManagedIdentityCredentialOptions,
    UserAssignedId, WorkloadIdentityCredential, WorkloadIdentityCredentialOptions,
};
use tokio::{
    sync::{Mutex, OwnedMutexGuard},
    time::timeout,
};

use crate::{
    config::{EntraConfig, EntraCredential},
    net::{self, Network},
};

/// A token is renewed this long before it expires.
const MARGIN: Duration = Duration::minutes(5);

/// The wait after a renewal fails, while the old token lasts.
const BETWEEN_ATTEMPTS: Duration = Duration::seconds(30);

/// The library goes on trying a managed identity for 72 seconds.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(90);

/// Making one does no work.
pub(crate) struct Entra {
    config: EntraConfig,
    network: Network,
    /// Each is held while fetching, so that many callers cause one fetch.
    scopes: parking_lot::Mutex<HashMap<String, Arc<Mutex<Scope>>>>,
}

#[derive(Default)]
struct Scope {
    token: Option<AccessToken>,
    /// When the latest fetch failed, and why.
    failure: Option<(OffsetDateTime, String)>,
}

impl Scope {
    fn lasting(&self, margin: Duration) -> Option<String> {
        let lasts = |token: &&AccessToken| token.expires_on - margin > OffsetDateTime::now_utc();
        self.token.as_ref().filter(lasts).map(|token| token.token.secret().to_owned())
    }

    fn failed_since(&self, time: OffsetDateTime) -> bool {
        self.failure.as_ref().is_some_and(|(at, _)| *at > time)
    }
}

impl Entra {
    pub fn new(config: EntraConfig, network: Network) -> Self {
        Self { config, network, scopes: Default::default() }
    }

    /// A cached token, renewed before it expires. If that fails, it serves for as long as it lasts.
    pub async fn token(&self, scope: &str) -> Result<String> {
        let asked = OffsetDateTime::now_utc();
        let mut held = self.hold(scope).await;
        let resting = held.failed_since(asked - BETWEEN_ATTEMPTS);
        if let Some(secret) = held.lasting(if resting { Duration::ZERO } else { MARGIN }) {
            return Ok(secret);
        }
        if !held.failed_since(asked) {
            match self.fetch(scope).await {
                Ok(token) => {
                    let secret = token.token.secret().to_owned();
                    *held = Scope { token: Some(token), failure: None };
                    return Ok(secret);
                }
                Err(error) => held.failure = Some((OffsetDateTime::now_utc(), explain(&error))),
            }
        }
        held.lasting(Duration::ZERO).with_context(|| {
            format!(
                "cannot get an Entra token for {scope} through {}: {}\n\
                 hint: set an API key, run `az login`, or choose `[entra] credential`",
                self.describe(),
                held.failure.as_ref().map_or("", |(_, why)| why),
            )
        })
    }

    /// Drops a token that a service refused.
    pub async fn forget(&self, scope: &str) {
        *self.hold(scope).await = Scope::default();
    }

    async fn hold(&self, scope: &str) -> OwnedMutexGuard<Scope> {
        let one = self.scopes.lock().entry(scope.to_owned()).or_default().clone();
        one.lock_owned().await
    }

    /// Where tokens come from.
    pub fn describe(&self) -> &'static str {
        match self.choice() {
            EntraCredential::ClientSecret => "the client secret",
            EntraCredential::WorkloadIdentity => "the workload identity",
            EntraCredential::ManagedIdentity => "the managed identity",
            EntraCredential::DeveloperCli | EntraCredential::Auto => "the Azure CLI",
        }
    }

    fn choice(&self) -> EntraCredential {
        let present = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        let set = |proof| ["AZURE_TENANT_ID", "AZURE_CLIENT_ID", proof].into_iter().all(present);
        match self.config.credential {
            EntraCredential::Auto if set("AZURE_CLIENT_SECRET") => EntraCredential::ClientSecret,
            EntraCredential::Auto if set("AZURE_FEDERATED_TOKEN_FILE") => {
                EntraCredential::WorkloadIdentity
            }
            chosen => chosen,
        }
    }

    /// Each fetch has a new credential, since an old one would answer from a cache of its own.
    async fn fetch(&self, scope: &str) -> Result<AccessToken> {
        let variable = |name| env::var(name).with_context(|| format!("{name} is not set"));
        let credential: Arc<dyn TokenCredential> = match self.choice() {
            EntraCredential::ClientSecret => ClientSecretCredential::new(
                &variable("AZURE_TENANT_ID")?,
                variable("AZURE_CLIENT_ID")?,
                Secret::new(variable("AZURE_CLIENT_SECRET")?),
                Some(ClientSecretCredentialOptions { client_options: options(self.client()?)? }),
            )?,
            EntraCredential::WorkloadIdentity => {
                let client_options = options(self.client()?)?;
                WorkloadIdentityCredential::new(Some(WorkloadIdentityCredentialOptions {
                    credential_options: ClientAssertionCredentialOptions { client_options },
                    ..Default::default()
                }))?
            }
            EntraCredential::ManagedIdentity => {
                let id = self.config.client_id.clone().or(variable("AZURE_CLIENT_ID").ok());
                let id = id.filter(|id| !id.is_empty());
                ManagedIdentityCredential::new(Some(ManagedIdentityCredentialOptions {
                    user_assigned_id: id.map(UserAssignedId::ClientId),
                    // Its endpoint is on this machine's own link, where no proxy can stand in.
                    client_options: options(self.client()?.no_proxy())?,
                }))?
            }
            EntraCredential::DeveloperCli | EntraCredential::Auto => {
                DeveloperToolsCredential::new(None)?
            }
        };
        let token = timeout(PATIENCE, credential.get_token(&[scope], None)).await;
        Ok(token.context("there was no answer")??)
    }

    /// The URL only says that the client needs certificates; the library picks the authority.
    fn client(&self) -> Result<reqwest::ClientBuilder> {
        self.network.client(&"https://login.microsoftonline.com".parse()?)
    }
}

fn options(client: reqwest::ClientBuilder) -> Result<ClientOptions> {
    let transport = Some(Transport::new(Arc::new(client.build()?)));
    // By default the library would spend a minute on a certificate that it does not trust.
    let retry =
        RetryOptions::exponential(ExponentialRetryOptions { max_retries: 2, ..Default::default() });
    Ok(ClientOptions { transport, retry, ..Default::default() })
}

/// The library's message holds its causes, except those of a connection.
fn explain(error: &anyhow::Error) -> String {
    error.chain().find_map(|cause| cause.downcast_ref()).map_or(error.to_string(), net::explain)
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_fetch_holds_up_only_its_own_scope() {
        let entra = Entra::new(EntraConfig::default(), Network::default());
        let _fetching = entra.hold("one").await;

        assert!(entra.hold("one").now_or_never().is_none());
        assert!(entra.hold("another").now_or_never().is_some());
    }
}
