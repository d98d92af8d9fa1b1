//! The service's WebSocket mode, in which a request carries only the items that are new.
//!
//! It is only ever a shortcut: a request that it cannot carry is left to HTTP.

use std::{sync::Arc, time::Duration};

use futures::{SinkExt, StreamExt};
use http::{HeaderMap, StatusCode, header};
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::timeout;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        handshake::{client::generate_key, derive_accept_key},
        protocol::{Role, WebSocketConfig},
    },
};

use super::{
    Client, Fault, FaultKind, Item, Request, Response,
    events::Events,
    stream::{MOST_BYTES, silence},
};
use crate::{
    event::{Event, Listener},
    net,
};

/// Each loss costs a handshake and the whole thread, so a service that keeps losing is left alone.
const MOST_LOSSES: usize = 3;

const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(15);

/// One run's use of the mode.
#[derive(Default)]
pub(crate) struct Socket(Mutex<State>);

#[derive(Default)]
struct State {
    /// It is taken out while in use, so one that is left in mid-response is never used again.
    idle: Option<Connection>,
    losses: usize,
}

struct Connection {
    stream: WebSocketStream<reqwest::Upgraded>,
    /// The id of the response that the service remembers.
    latest: Option<String>,
    /// That response's input and output.
    known: Vec<Item>,
}

impl Socket {
    /// None if the request is left to HTTP.
    pub(super) async fn send(
        &self,
        client: &Client,
        request: &Request<'_>,
        headers: &HeaderMap,
        listener: &Listener,
    ) -> Option<Result<Response, Fault>> {
        // After a loss nobody knows whether a request arrived, and an effectful one has one chance.
        while !request.effectful && self.0.lock().losses < MOST_LOSSES {
            let idle = self.0.lock().idle.take();
            let fresh = idle.is_none();
            let fault = match self.exchange(idle, client, request, headers, listener).await {
                Err(fault) if matches!(fault.kind, FaultKind::Other | FaultKind::NotFound) => fault,
                ended => return Some(ended),
            };
            let mut state = self.0.lock();
            state.losses = if fresh { MOST_LOSSES } else { state.losses + 1 };
            let next = if state.losses < MOST_LOSSES { "reconnecting" } else { "using HTTP" };
            let reason =
                &format!("the WebSocket failed ({next}): {}", fault.redact(headers).message);
            listener(&Event::Retrying { reason, wait: Duration::ZERO });
        }
        None
    }

    async fn exchange(
        &self,
        idle: Option<Connection>,
        client: &Client,
        request: &Request<'_>,
        headers: &HeaderMap,
        listener: &Listener,
    ) -> Result<Response, Fault> {
        let mut connection = match idle {
            Some(connection) => connection,
            None => timeout(HANDSHAKE_PATIENCE, Connection::open(client, headers))
                .await
                .map_err(|_| Fault::fatal("the handshake got no answer"))??,
        };
        let response = connection.ask(request, client.config.model.idle_timeout, listener).await?;
        self.0.lock().idle = Some(connection);
        Ok(response)
    }
}

impl Connection {
    /// The handshake goes through the HTTP client, for its proxy and its certificates.
    async fn open(client: &Client, headers: &HeaderMap) -> Result<Self, Fault> {
        let key = generate_key();
        let mut handshake = (client.http.get(client.endpoint.url.clone()).headers(headers.clone()))
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, &key);
        // Azure documents only this header for the mode.
        if let Some(api_key) = headers.get("api-key").and_then(|value| value.to_str().ok()) {
            handshake = handshake.bearer_auth(api_key);
        }
        let failed = |error: reqwest::Error| Fault::fatal(net::explain(&error.without_url()));
        let reply = handshake.send().await.map_err(failed)?;
        let proof = reply.headers().get(header::SEC_WEBSOCKET_ACCEPT);
        let proven = proof.is_some_and(|proof| *proof == derive_accept_key(key.as_bytes()));
        if reply.status() != StatusCode::SWITCHING_PROTOCOLS || !proven {
            return Err(Fault::fatal(format!("the handshake got HTTP {}", reply.status())));
        }
        let most = Some(MOST_BYTES);
        let limits = WebSocketConfig::default().max_message_size(most).max_frame_size(most);
        let upgraded = reply.upgrade().await.map_err(failed)?;
        let stream = WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(limits)).await;
        Ok(Self { stream, latest: None, known: Vec::new() })
    }

    async fn ask(
        &mut self,
        request: &Request<'_>,
        idle: Duration,
        listener: &Listener,
    ) -> Result<Response, Fault> {
        let mut more = r#""type":"response.create""#.to_owned();
        match self.latest.take().filter(|_| self.is_continued_by(request)) {
            Some(id) => more += &format!(r#","previous_response_id":{}"#, json!(id)),
            None => self.known.clear(),
        }
        let body = request.body(&more, self.known.len());
        let sent = timeout(idle, self.stream.send(Message::text(body))).await;
        sent.map_err(|_| Fault::fatal(silence(idle)))?.map_err(broken)?;
        let response = self.read(idle, listener).await?;
        let added = request.input[self.known.len()..].iter().copied().chain(&response.items);
        self.known.extend(added.cloned());
        self.latest.clone_from(&response.id);
        Ok(response)
    }

    /// False once an item that the service remembers has been rewritten or left out.
    fn is_continued_by(&self, request: &Request) -> bool {
        self.known.len() <= request.input.len()
            && self.known.iter().zip(&request.input).all(|(old, new)| Arc::ptr_eq(old, new))
    }

    async fn read(&mut self, idle: Duration, listener: &Listener) -> Result<Response, Fault> {
        let (mut events, mut bytes) = (Events::new(listener), 0);
        while bytes <= MOST_BYTES {
            let next = timeout(idle, self.stream.next()).await;
            let next = next.map_err(|_| Fault::fatal(silence(idle)))?;
            let message = next.ok_or_else(|| Fault::fatal("the service closed it"))?;
            let message = message.map_err(broken)?;
            bytes += message.len();
            if let Some(end) = message.to_text().ok().and_then(|data| events.take(data, None)) {
                return end;
            }
        }
        Err(Fault::fatal(format!("the response is over {} MiB", MOST_BYTES >> 20)))
    }
}

fn broken(error: impl ToString) -> Fault {
    Fault::fatal(error.to_string())
}
