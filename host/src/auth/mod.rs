//! Who is calling over HTTP.
//!
//! [`require`] is a layer that lets through only requests with a known credential, and puts the
//! caller's name in them as a [`User`]. The routes behind it never see the credential.

mod keys;

use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
pub(crate) use keys::Keys;
use serde_json::json;

/// The name of an authenticated caller, in a request's extensions.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct User(pub Arc<str>);

/// For `axum::middleware::from_fn_with_state`.
pub(crate) async fn require(
    State(keys): State<Arc<Keys>>,
    mut request: Request,
    next: Next,
) -> Response {
    let credential = request.headers_mut().remove(header::AUTHORIZATION);
    let user = credential.as_ref().and_then(|value| {
        let (scheme, key) = value.to_str().ok()?.split_once(' ')?;
        keys.owner(key.trim()).filter(|_| scheme.eq_ignore_ascii_case("bearer"))
    });
    let Some(user) = user else {
        let error = json!({ "error": {
            "message": "the key is missing or unknown; send `Authorization: Bearer KEY`",
            "type": "invalid_request_error",
            "code": "invalid_api_key",
        } });
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        return (StatusCode::UNAUTHORIZED, challenge, Json(error)).into_response();
    };
    request.extensions_mut().insert(user);
    next.run(request).await
}
