//! Errors in the shape that the API's clients read.

use std::time::Duration;

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::json;

use crate::{error::UsageError, journal::ThreadError, text::shorten};

pub(super) type ApiResult<T> = Result<T, ApiError>;

#[derive(Debug, Clone)]
pub(crate) struct ApiError {
    pub status: StatusCode,
    pub code: &'static str,
    pub message: String,
    param: Option<String>,
    /// Set only if nothing ran, so that asking again repeats no effect.
    retry_after: Option<Duration>,
}

impl ApiError {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), param: None, retry_after: None }
    }

    pub fn invalid(param: &str, why: impl std::fmt::Display) -> Self {
        let message = format!("`{}` {why}", shorten(param, 100));
        Self::new(StatusCode::BAD_REQUEST, "invalid_value", shorten(&message, 1000)).about(param)
    }

    pub fn unsupported(param: &str, cure: &str) -> Self {
        let refusal = Self::invalid(param, format!("is not supported by this server; {cure}"));
        Self { code: "unsupported_parameter", ..refusal }
    }

    pub fn no_response(id: &str) -> Self {
        let message = format!("there is no response `{}`", shorten(id, 100));
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, "conflict", message)
    }

    pub fn overloaded(limit: &str, retry_after: Duration) -> Self {
        let message = format!("the limit `{limit}` under `[serve.limits]` is reached; try later");
        Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limit_exceeded", message).retry(retry_after)
    }

    pub fn about(self, param: &str) -> Self {
        Self { param: Some(shorten(param, 100).into()), ..self }
    }

    pub fn retry(self, after: Duration) -> Self {
        Self { retry_after: Some(after), ..self }
    }
}

impl From<anyhow::Error> for ApiError {
    /// Only the log gets an error of the host's own, which may name its files and addresses.
    fn from(error: anyhow::Error) -> Self {
        if let Some(UsageError { cause, cure }) = error.downcast_ref() {
            return Self::new(StatusCode::BAD_REQUEST, "invalid_value", format!("{cause}; {cure}"));
        }
        if let Some(ThreadError::Busy(_)) = error.downcast_ref() {
            return Self::conflict("a response of this conversation is in progress; wait for it");
        }
        tracing::error!(error = format!("{error:#}"), "the host failed");
        let message = "the server failed; its log has the cause";
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "server_error", message)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let Self { status, code, message, param, retry_after } = self;
        let kind = match status {
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            _ if status.is_server_error() => "server_error",
            _ => "invalid_request_error",
        };
        let error = json!({"message": message, "type": kind, "param": param, "code": code});
        // The official clients send a request again after a 409, 429 or 5xx, unless told not to.
        let retry = match retry_after {
            Some(wait) => (header::RETRY_AFTER.as_str(), wait.as_secs_f64().ceil().to_string()),
            None => ("x-should-retry", "false".into()),
        };
        (status, [retry], Json(json!({ "error": error }))).into_response()
    }
}
