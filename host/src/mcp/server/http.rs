//! Serves streamable HTTP at `/mcp`.
//!
//! The router authenticates nobody: it reads the [`User`] that a layer in front has put in the
//! request. Each user has MCP sessions of their own, and one record of calls and private data
//! that outlives them all, so reconnecting sheds no rule.

use std::{collections::HashMap, net::SocketAddr, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::{Body, Bytes, to_bytes},
    extract::{Request, State},
    http::{Method, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
    routing::any,
};
use futures::stream::select_all;
use http_body_util::BodyExt;
use parking_lot::Mutex;
use rmcp::{
    model::{ErrorData, ProtocolVersion, ServerJsonRpcMessage},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
    },
};
use tokio::sync::SetOnce;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, Any, CorsLayer};

use super::{
    Offer, batch,
    handler::{Client, Handler},
    longest_message,
    message::Envelope,
    reply::with_data,
};
use crate::{auth::User, config::ServeConfig};

/// Where the router answers.
pub(crate) const PATH: &str = "/mcp";
const EVENTS: &str = "text/event-stream";
/// For each user. A session that is idle for five minutes ends by itself.
const MOST_SESSIONS: usize = 1024;

/// Whether a caller may approve its own calls.
type Approves = fn(&ServeConfig, Option<&User>) -> bool;

struct Door {
    offer: Arc<Offer>,
    config: StreamableHttpServerConfig,
    approves: Approves,
    rooms: Mutex<HashMap<Option<User>, Arc<Room>>>,
}

/// One user's side of the door.
struct Room {
    service: StreamableHttpService<Handler, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
}

/// `address` is where it will listen.
pub(crate) fn router(offer: Offer, address: SocketAddr, approves: Approves) -> Router {
    let config = &offer.host.config;
    let config = StreamableHttpServerConfig::default()
        .with_allowed_hosts(own_names(address).chain(config.serve.hosts.iter().cloned()))
        .with_allowed_origins(origins(&config.serve, address))
        .with_max_request_body_bytes(longest_message(config))
        // The empty event that invites a client to resume breaks those before 2025-11-25.
        .with_sse_retry(None)
        .with_json_response(true);
    let door = Door { offer: offer.into(), config, approves, rooms: Mutex::default() };
    Router::new().route(PATH, any(answer)).with_state(Arc::new(door))
}

/// Lets the pages in `[serve] origins` call. It goes outside authentication, since a browser asks
/// with no key first.
pub(crate) fn with_cors(router: Router, config: &ServeConfig) -> Router {
    if config.origins.is_empty() {
        return router;
    }
    let origins = config.origins.iter().map(|url| url.origin().ascii_serialization());
    let cors = CorsLayer::new()
        .allow_origin(AllowOrigin::list(origins.filter_map(|origin| origin.parse().ok())))
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(Any);
    router.layer(cors)
}

fn own_names(address: SocketAddr) -> impl Iterator<Item = String> {
    let listening = match address {
        _ if address.ip().is_unspecified() => None,
        SocketAddr::V4(address) => Some(address.ip().to_string()),
        SocketAddr::V6(address) => Some(format!("[{}]", address.ip())),
    };
    ["localhost", "127.0.0.1", "[::1]"].map(String::from).into_iter().chain(listening)
}

/// Each has its port spelt out, since `rmcp` reads none as any.
fn origins(config: &ServeConfig, address: SocketAddr) -> Vec<String> {
    let own = own_names(address).map(|name| format!("http://{name}:{}", address.port()));
    let configured = config.origins.iter().filter_map(|url| {
        Some(format!("{}://{}:{}", url.scheme(), url.host_str()?, url.port_or_known_default()?))
    });
    own.chain(configured).collect()
}

impl Door {
    fn room(&self, user: Option<&User>) -> Arc<Room> {
        let open = || {
            let name = user.map(|user| &*user.0);
            let client = Client::new(
                self.offer.clone(),
                name,
                (self.approves)(&self.offer.host.config.serve, user),
            );
            let handler = Handler(Arc::new(SetOnce::from(client)));
            let mut sessions = LocalSessionManager::default();
            // Answers kept for resuming are held in memory, and all scanned at every message.
            sessions.session_config.completed_cache_ttl = Duration::ZERO;
            sessions.session_config.sse_retry = self.config.sse_retry;
            let sessions = Arc::new(sessions);
            let (factory, config) = (move || Ok(handler.clone()), self.config.clone());
            let service = StreamableHttpService::new(factory, sessions.clone(), config);
            Arc::new(Room { service, sessions })
        };
        self.rooms.lock().entry(user.cloned()).or_insert_with(open).clone()
    }
}

async fn answer(State(door): State<Arc<Door>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let room = door.room(head.extensions.get());
    let limit = door.config.max_request_body_bytes;
    let Ok(body) = to_bytes(body, limit).await else {
        let cause = format!("a message may hold at most {limit} bytes");
        return (StatusCode::PAYLOAD_TOO_LARGE, cause).into_response();
    };
    let batch = batch::split(&body).filter(|_| head.method == Method::POST);
    match batch.map(|batch| allows_batch(&head).and(batch)) {
        None => room.answer(head, body).await,
        Some(Ok(batch)) => {
            let batch = batch.iter().map(|one| body.slice_ref(one.as_bytes()));
            room.answer_batch(&head, batch.collect()).await
        }
        // `rmcp` has the first word, on who asks and how.
        Some(Err(error)) => match room.answer(head, Bytes::new()).await {
            refusal if refusal.status() != StatusCode::BAD_REQUEST => refusal,
            _ => (StatusCode::BAD_REQUEST, Json(ServerJsonRpcMessage::error(error, None)))
                .into_response(),
        },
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

impl Room {
    async fn answer(&self, mut head: Parts, body: Bytes) -> Response {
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
            let answer = self.answer(head.clone(), message).await;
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
