//! Bearer tokens from an Entra or OpenID Connect issuer.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use jsonwebtoken::{
    DecodingKey, Validation,
    jwk::{AlgorithmParameters, Jwk},
};
use parking_lot::RwLock;
use serde_json::Value;
use url::Url;

use super::User;
use crate::{
    config::OidcConfig,
    error::usage,
    net::{self, Network},
};

/// How long a key that the issuer has withdrawn is still trusted.
const KEY_LIFETIME: Duration = Duration::from_secs(15 * 60);
/// Anyone can send a token with an unknown key id, so that must not mean a fetch each.
const LEAST_BETWEEN_FETCHES: Duration = Duration::from_secs(10);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Issuer {
    config: OidcConfig,
    network: Network,
    keys_url: Url,
    keys: Arc<RwLock<SigningKeys>>,
    /// When keys were last fetched again. Its holder is the one who fetches.
    last_try: Arc<tokio::sync::Mutex<Option<Instant>>>,
}

struct SigningKeys {
    by_id: Vec<(Option<String>, DecodingKey)>,
    fresh_until: Instant,
}

impl Issuer {
    pub async fn load(config: &OidcConfig, network: &Network) -> Result<Self> {
        let loaded = async {
            let keys_url = match &config.jwks_url {
                Some(url) => url.clone(),
                None => discover(&config.issuer, network).await?,
            };
            anyhow::Ok((fetch_keys(&keys_url, network).await?, keys_url))
        };
        let (keys, keys_url) = loaded.await.map_err(|error| {
            let cause = format!("cannot get the signing keys of {}: {error:#}", config.issuer);
            usage(cause, "check `issuer` and `jwks_url` under `[serve.oidc]`")
        })?;
        let (config, network) = (config.clone(), network.clone());
        Ok(Self {
            config,
            network,
            keys_url,
            keys: Arc::new(keys.into()),
            last_try: Arc::default(),
        })
    }

    /// The caller that a valid token names.
    pub async fn owner(&self, token: &str) -> Option<User> {
        let header = jsonwebtoken::decode_header(token).ok()?;
        let key = self.key(header.kid.as_deref()).await?;
        // The library refuses an algorithm that is not of the key's own family.
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.config.issuer]);
        validation.set_audience(&[&self.config.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.validate_nbf = true;
        let claims = jsonwebtoken::decode::<Value>(token, &key, &validation).ok()?.claims;
        let name = claims[self.config.user_claim.as_deref().unwrap_or("sub")].as_str()?;
        (!name.is_empty()).then(|| User(name.into()))
    }

    async fn key(&self, id: Option<&str>) -> Option<DecodingKey> {
        let known = || {
            let keys = self.keys.read();
            let (_, key) = keys.by_id.iter().find(|(known, _)| known.as_deref() == id)?;
            Some((key.clone(), Instant::now() < keys.fresh_until))
        };
        match known() {
            // While one request waits for the issuer, the others go on with the key that it last gave.
            Some((key, is_fresh)) if is_fresh || self.last_try.try_lock().is_err() => Some(key),
            _ => {
                self.fetch_again().await;
                Some(known()?.0)
            }
        }
    }

    /// While the issuer cannot be reached, the keys that it last gave stay in use.
    async fn fetch_again(&self) {
        let mut last_try = self.last_try.clone().lock_owned().await;
        if last_try.is_some_and(|at| at.elapsed() < LEAST_BETWEEN_FETCHES) {
            return;
        }
        let (url, network, keys) = (self.keys_url.clone(), self.network.clone(), self.keys.clone());
        // In a task, so that a caller who hangs up neither wastes the fetch nor earns another.
        let fetching = tokio::spawn(async move {
            match fetch_keys(&url, &network).await {
                Ok(fetched) => *keys.write() = fetched,
                Err(error) => {
                    tracing::warn!(error = format!("{error:#}"), "cannot get signing keys")
                }
            }
            *last_try = Some(Instant::now());
        });
        _ = fetching.await;
    }
}

async fn discover(issuer: &str, network: &Network) -> Result<Url> {
    let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
    let document = fetch(&url.parse()?, network).await?;
    Ok(document["jwks_uri"]
        .as_str()
        .with_context(|| format!("{url} has no `jwks_uri`"))?
        .parse()?)
}

async fn fetch_keys(url: &Url, network: &Network) -> Result<SigningKeys> {
    let document = fetch(url, network).await?;
    let usable = |key: &Value| {
        let key: Jwk = serde_json::from_value(key.clone()).ok()?;
        // Whoever can read a published symmetric key can sign with it.
        let is_public = !matches!(key.algorithm, AlgorithmParameters::OctetKey(_));
        Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok().filter(|_| is_public)?))
    };
    let by_id: Vec<_> =
        document["keys"].as_array().into_iter().flatten().filter_map(usable).collect();
    ensure!(!by_id.is_empty(), "{url} holds no public key");
    Ok(SigningKeys { by_id, fresh_until: Instant::now() + KEY_LIFETIME })
}

async fn fetch(url: &Url, network: &Network) -> Result<Value> {
    ensure!(url.scheme() == "https" || net::is_loopback(url), "{url} is not encrypted");
    let client = network.client(url)?.timeout(FETCH_TIMEOUT).build()?;
    Ok(client.get(url.clone()).send().await?.error_for_status()?.json().await?)
}

#[cfg(test)]
mod tests {
    use axum::{Json, Router, routing::get};
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn a_stale_key_serves_until_the_issuer_is_seen_to_have_withdrawn_it() {
        let with_key = |id| {
            let zeros = "A".repeat(43);
            json!({"keys": [{"kty": "EC", "crv": "P-256", "kid": id, "x": zeros, "y": zeros}]})
        };
        let published = Arc::new(RwLock::new(with_key("old")));
        let served = published.clone();
        let routes = Router::new().route("/", get(async move || Json(served.read().clone())));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, routes).into_future());
        let config = json!({"issuer": url, "audience": "a", "jwks_url": url});
        let config = serde_json::from_value(config).unwrap();
        let issuer = Issuer::load(&config, &Network::default()).await.unwrap();

        for (document, is_trusted) in [(json!("an outage"), true), (with_key("new"), false)] {
            *published.write() = document;
            issuer.keys.write().fresh_until = Instant::now();
            *issuer.last_try.lock().await = None;

            assert_eq!(issuer.key(Some("old")).await.is_some(), is_trusted);
        }
        assert!(issuer.key(Some("new")).await.is_some());
    }
}
