//! Serves streamable HTTP at `/mcp`.
//!
//! The router authenticates nobody: it reads the [`User`] that a layer in front has put in the
//! request. Each user has MCP sessions of their own, and one record of calls and private data
//! that outlives them all, so reconnecting sheds no rule.

use std::{collections::HashMap, net::SocketAddr, sync::Arc};

use axum::{
    Router,
    body::to_bytes,
    extract::{Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::any,
};
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::StreamableHttpServerConfig;
use tokio::sync::SetOnce;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, Any, CorsLayer};

use super::{
    Offer,
    handler::{Client, Handler},
    longest_message,
    room::Room,
};
use crate::{auth::User, config::ServeConfig};

/// Where the router answers.
pub(crate) const PATH: &str = "/mcp";

/// Whether a caller may approve its own calls.
type Approves = fn(&ServeConfig, Option<&User>) -> bool;

struct Door {
    offer: Arc<Offer>,
    config: StreamableHttpServerConfig,
    approves: Approves,
    rooms: Mutex<HashMap<Option<User>, Arc<Room>>>,
}

/// `address` is where it will listen.
pub(crate) fn router(offer: Arc<Offer>, address: SocketAddr, approves: Approves) -> Router {
    let config = &offer.host.config;
    let config = StreamableHttpServerConfig::default()
        .with_allowed_hosts(own_names(address).chain(config.serve.hosts.iter().cloned()))
        .with_allowed_origins(origins(&config.serve, address))
        .with_max_request_body_bytes(longest_message(config))
        .with_json_response(true);
    let door = Door { offer, config, approves, rooms: Mutex::default() };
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
            Arc::new(Room::new(Handler(Arc::new(SetOnce::from(client))), self.config.clone()))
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
    room.answer(head, body).await
}
