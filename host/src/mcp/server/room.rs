//! One user's MCP sessions over HTTP, and the answers to that user's requests.

use std::{sync::Arc, time::Duration};

use axum::{
    Json,
    body::{Body, Bytes, to_bytes},
    extract::Request,
    http::{Method, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use futures::stream::select_all;
use http_body_util::BodyExt;
use rmcp::{
    model::{ErrorData, ProtocolVersion, ServerJsonRpcMessage},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
    },
};

use super::{batch, handler::Handler, message::Envelope, reply::with_data};

/// A session that is idle for five minutes ends by itself.
const MOST_SESSIONS: usize = 1024;
const EVENTS: &str = "text/event-stream";

pub(super) struct Room {
    service: StreamableHttpService<Handler, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
}

impl Room {
    pub fn new(handler: Handler, config: StreamableHttpServerConfig) -> Self {
        let mut sessions = LocalSessionManager::default();
        // Answers kept for resuming are held in memory, and all scanned at every message.
        sessions.session_config.completed_cache_ttl = Duration::ZERO;
        // The empty event that invites a client to resume also breaks those before 2025-11-25.
        sessions.session_config.sse_retry = None;
        let (sessions, config) = (Arc::new(sessions), config.with_sse_retry(None));
        let service =
            StreamableHttpService::new(move || Ok(handler.clone()), sessions.clone(), config);
        Self { service, sessions }
    }

    pub async fn answer(&self, head: Parts, body: Bytes) -> Response {
        let batch = batch::split(&body).filter(|_| head.method == Method::POST);
        match batch.map(|batch| allows_batch(&head).and(batch)) {
            None => self.answer_one(head, body).await,
            Some(Ok(batch)) => {
                let batch = batch.iter().map(|one| body.slice_ref(one.as_bytes()));
                self.answer_batch(&head, batch.collect()).await
            }
            // `rmcp` has the first word, on who asks and how.
            Some(Err(error)) => match self.answer_one(head, Bytes::new()).await {
                refusal if refusal.status() != StatusCode::BAD_REQUEST => refusal,
                _ => (StatusCode::BAD_REQUEST, Json(ServerJsonRpcMessage::error(error, None)))
                    .into_response(),
            },
        }
    }

    async fn answer_one(&self, mut head: Parts, body: Bytes) -> Response {
        if let Some(envelope) = Envelope::read(&body) {
            if envelope.method.as_deref() == Some("initialize")
                && self.sessions.sessions.read().await.len() >= MOST_SESSIONS
            {
                let cause = format!("{MOST_SESSIONS} sessions are open; end some with DELETE");
                let wait = [(header::RETRY_AFTER, "60")];
                return (StatusCode::TOO_MANY_REQUESTS, wait, cause).into_response();
            }
            if let Some(arguments) = envelope.argument_text() {
                head.extensions.insert(arguments);
            }
        }
        let ends_session = head.method == Method::DELETE;
        let mut response = self.service.handle(Request::from_parts(head, Body::from(body))).await;
        // The official Python client warns of any status but 200 and 204.
        if ends_session && response.status() == StatusCode::ACCEPTED {
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        let whole = |message: Bytes| Bytes::from(with_data(message.into()));
        response.map(|body| Body::new(body.map_frame(move |frame| frame.map_data(whole))))
    }

    /// In a session each request is answered by a stream of events, and these are merged.
    async fn answer_batch(&self, head: &Parts, batch: Vec<Bytes>) -> Response {
        let mut streams = Vec::new();
        for message in batch {
            let answer = self.answer_one(head.clone(), message).await;
            let kind = answer.headers().get(header::CONTENT_TYPE);
            match kind.and_then(|kind| kind.to_str().ok()) {
                Some(EVENTS) => streams.push(answer.into_body()),
                // The error of one message, which must not cost the others their answers.
                Some("application/json") => {
                    let json = to_bytes(answer.into_body(), usize::MAX).await.unwrap_or_default();
                    streams.push([b"data: ", &*json, b"\n\n"].concat().into());
                }
                _ if answer.status() == StatusCode::ACCEPTED => {}
                _ => return answer,
            }
        }
        if streams.is_empty() {
            return StatusCode::ACCEPTED.into_response();
        }
        let events = Body::from_stream(select_all(streams.into_iter().map(Body::into_data_stream)));
        ([(header::CONTENT_TYPE, EVENTS)], events).into_response()
    }
}

/// The revision that has batches came before the header that names one.
fn allows_batch(head: &Parts) -> Result<(), ErrorData> {
    let revision = head.headers.get("mcp-protocol-version");
    let allows = head.headers.contains_key("mcp-session-id")
        && revision.is_none_or(|revision| revision == ProtocolVersion::V_2025_03_26.as_str());
    let cause = "a batch needs a session of revision 2025-03-26; send one message at a time";
    allows.then_some(()).ok_or_else(|| ErrorData::invalid_request(cause, None))
}
