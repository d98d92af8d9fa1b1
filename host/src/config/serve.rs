//! The `[serve]` table.

use std::{num::NonZeroU32, time::Duration};

use bytesize::ByteSize;
use indexmap::IndexMap;
use serde::Deserialize;
use url::Url;

use super::SecretSource;

/// Who may reach the host over HTTP, and how much each may ask of it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ServeConfig {
    /// Each caller's name, and where its key is kept.
    pub keys: IndexMap<String, SecretSource>,
    pub oidc: Option<OidcConfig>,
    /// The callers who may answer approvals.
    pub approvers: Vec<String>,
    /// The models that a request may name. None allows any at the endpoint.
    pub models: Option<Vec<String>>,
    /// The names that clients may use in `Host`, besides loopback and the address listened on.
    pub hosts: Vec<String>,
    /// The web pages that may call, as `Origin` names them.
    pub origins: Vec<Url>,
    pub limits: ServeLimits,
}

impl ServeConfig {
    pub fn knows_callers(&self) -> bool {
        !self.keys.is_empty() || self.oidc.is_some()
    }

    pub fn is_approver(&self, user: &str) -> bool {
        self.approvers.iter().any(|approver| approver == user)
    }
}

/// Bearer tokens from one issuer.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OidcConfig {
    pub issuer: String,
    pub audience: String,
    /// Where the signing keys are, if not where the issuer's discovery document says.
    pub jwks_url: Option<Url>,
    /// The claim that names the caller. None is `sub`.
    pub user_claim: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ServeLimits {
    /// One request's body.
    pub body: ByteSize,
    /// The bodies of all of one caller's unfinished requests.
    pub bodies: ByteSize,
    pub requests_per_minute: NonZeroU32,
    /// One caller's runs and direct calls at once.
    pub runs: NonZeroU32,
    /// Every caller's together.
    pub total_runs: NonZeroU32,
    /// How long runs get to finish after SIGTERM.
    #[serde(with = "humantime_serde")]
    pub drain: Duration,
}

impl Default for ServeLimits {
    fn default() -> Self {
        Self {
            body: ByteSize::mib(16),
            bodies: ByteSize::mib(128),
            requests_per_minute: const { NonZeroU32::new(60_000).unwrap() },
            runs: const { NonZeroU32::new(1024).unwrap() },
            total_runs: const { NonZeroU32::new(4096).unwrap() },
            // Kubernetes waits for 30 seconds unless told otherwise.
            drain: Duration::from_secs(25),
        }
    }
}
