//! What a failed request shows: whether the tool can have run, and why it failed.

use rmcp::{
    ServiceError,
    model::ErrorCode,
    service::ClientInitializeError,
    transport::{DynamicTransportError, streamable_http_client::StreamableHttpError},
};

use super::connection::LONGEST_MESSAGE;
use crate::{
    net,
    tool::{FailureCode, ToolFailure},
};

pub(super) type HttpError = StreamableHttpError<reqwest::Error>;

pub(super) enum Fault {
    /// The request was never delivered, or was turned away at the door.
    NeverRan(String),
    /// The connection failed after the request may have arrived.
    Lost(String),
    /// The server answered, but not with a result.
    Answered(ToolFailure),
}

impl From<ServiceError> for Fault {
    fn from(error: ServiceError) -> Self {
        let cause = explain(&error);
        let code = match &error {
            ServiceError::TransportSend(error) if never_arrived(error) => {
                return Self::NeverRan(cause);
            }
            ServiceError::TransportSend(error) => match error.error.downcast_ref() {
                Some(HttpError::ResponseBodyTooLarge { .. }) => FailureCode::OutputTooLarge,
                Some(error) if declines_one_call(error) => FailureCode::Failed,
                _ => return Self::Lost(cause),
            },
            ServiceError::TransportClosed => return Self::Lost(cause),
            ServiceError::McpError(error) if error.code == ErrorCode::INVALID_PARAMS => {
                FailureCode::InvalidArguments
            }
            ServiceError::ResponseTooLarge { .. } => FailureCode::OutputTooLarge,
            ServiceError::UnexpectedResponse => FailureCode::InvalidOutput,
            _ => FailureCode::Failed,
        };
        Self::Answered(code.because(cause))
    }
}

impl Fault {
    pub fn failure(self, server: &str) -> ToolFailure {
        match self {
            Self::NeverRan(cause) => FailureCode::Failed
                .because(format!("the call did not run on the MCP server `{server}`: {cause}")),
            Self::Lost(cause) => FailureCode::Interrupted.because(format!(
                "the MCP server `{server}` failed during the call, which may have taken effect: \
                 {cause}"
            )),
            Self::Answered(failure) => failure,
        }
    }
}

/// An expired HTTP session is not among these: `rmcp` has already sent such a call again where
/// that was safe, and it reports a stream that broke later in the same way.
fn never_arrived(error: &DynamicTransportError) -> bool {
    match error.error.downcast_ref() {
        Some(HttpError::Client(error)) => error.is_connect(),
        Some(HttpError::AuthRequired(_)) => true,
        Some(_) => false,
        // A line that could not be written to the end is no request.
        None => error.error.is::<std::io::Error>(),
    }
}

/// The session is as good as before, and may hold the server's state.
fn declines_one_call(error: &HttpError) -> bool {
    match error {
        HttpError::InsufficientScope(_) => true,
        HttpError::HttpStatus(error) => error.status == 429,
        HttpError::UnexpectedServerResponse(why) => {
            why.starts_with("HTTP 403") || why.starts_with("HTTP 413")
        }
        _ => false,
    }
}

/// Whether a server was there, and said no to the handshake.
pub(super) fn is_refusal(error: &ClientInitializeError, over_http: bool) -> bool {
    match error {
        ClientInitializeError::ConnectionClosed(_) => over_http,
        ClientInitializeError::TransportError { error, .. } => !never_arrived(error),
        _ => true,
    }
}

pub(super) fn explain_handshake(error: ClientInitializeError) -> String {
    match error {
        ClientInitializeError::TransportError { error, .. } => explain_transport(&error),
        ClientInitializeError::ConnectionClosed(_) => "it closed the connection".into(),
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => {
            explain_handshake(*fallback)
        }
        error => error.to_string(),
    }
}

pub(super) fn explain(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => error.message.to_string(),
        ServiceError::TransportSend(error) => explain_transport(error),
        ServiceError::TransportClosed => "it closed the connection".into(),
        ServiceError::UnexpectedResponse => "the server's answer is not a tool result".into(),
        ServiceError::ResponseTooLarge { .. } => {
            format!("the server's answer is longer than {LONGEST_MESSAGE} bytes")
        }
        error => error.to_string(),
    }
}

fn explain_transport(error: &DynamicTransportError) -> String {
    match error.error.downcast_ref() {
        // Some services put a key in the address, so it is cut down to its origin.
        Some(HttpError::Client(error)) => match error.url() {
            Some(url) => {
                net::explain(error).replace(url.as_str(), &url.origin().ascii_serialization())
            }
            None => net::explain(error),
        },
        Some(HttpError::AuthRequired(_)) => "it wants a valid credential in `headers` (401)".into(),
        Some(HttpError::InsufficientScope(_)) => "it forbids this to the credential (403)".into(),
        Some(HttpError::UnexpectedServerResponse(why)) if why.starts_with("HTTP 30") => {
            format!("it redirects, so `url` must be where it leads, often with a last `/` ({why})")
        }
        Some(HttpError::UnexpectedServerResponse(why)) if why.starts_with("HTTP 405") => {
            format!("`url` must be for streamable HTTP, often `/mcp`, not the older `/sse` ({why})")
        }
        Some(HttpError::UnexpectedContentType(kind)) => {
            let kind = kind.as_deref().unwrap_or("no content type");
            format!("it answers with {kind}, so check that `url` is the MCP endpoint")
        }
        _ => error.error.to_string(),
    }
}
