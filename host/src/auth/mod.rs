//! Who is calling over HTTP.
//!
//! [`require`] is a layer that lets through only requests with a known credential, and puts the
//! caller's name in them as a [`User`]. The routes behind it never see the credential.

mod keys;
mod oidc;

use std::sync::Arc;

use anyhow::Result;
use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde_json::json;

use self::{keys::Keys, oidc::Issuer};
use crate::{config::ServeConfig, net::Network, secret::Secrets};

/// The name of an authenticated caller, in a request's extensions.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct User(pub Arc<str>);

pub(crate) struct Authenticator {
    keys: Keys,
    issuer: Option<Issuer>,
}

impl Authenticator {
    pub async fn load(config: &ServeConfig, secrets: &Secrets, network: &Network) -> Result<Self> {
        let issuer = match &config.oidc {
            Some(oidc) => Some(Issuer::load(oidc, network).await?),
            None => None,
        };
        Ok(Self { keys: Keys::load(config, secrets).await?, issuer })
    }

    async fn owner(&self, credential: &str) -> Option<User> {
        if let Some(user) = self.keys.owner(credential) {
            return Some(user);
        }
        // A token with a key's name would get that caller's threads and rights.
        self.issuer.as_ref()?.owner(credential).await.filter(|user| !self.keys.names(user))
    }
}

/// For `axum::middleware::from_fn_with_state`.
pub(crate) async fn require(
    State(authenticator): State<Arc<Authenticator>>,
    mut request: Request,
    next: Next,
) -> Response {
    let authorization = request.headers_mut().remove(header::AUTHORIZATION);
    // Clients made for Azure send their key in this header.
    let api_key = request.headers_mut().remove("api-key");
    let api_key = api_key.as_ref().and_then(|key| key.to_str().ok());
    let user = match api_key.or_else(|| bearer(authorization.as_ref()?)) {
        Some(credential) => authenticator.owner(credential.trim()).await,
        None => None,
    };
    let Some(user) = user else {
        let error = json!({ "error": {
            "message": "the key or token is missing, unknown or expired; \
                        send `Authorization: Bearer KEY`",
            "type": "invalid_request_error",
            "param": null,
            "code": "invalid_api_key",
        } });
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        return (StatusCode::UNAUTHORIZED, challenge, Json(error)).into_response();
    };
    request.extensions_mut().insert(user.clone());
    let mut response = next.run(request).await;
    response.extensions_mut().insert(user);
    response
}

fn bearer(authorization: &HeaderValue) -> Option<&str> {
    let (scheme, credential) = authorization.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(credential)
}
