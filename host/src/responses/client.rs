//! Sends one request, again if need be. A retry resends the same bytes, so no tool runs twice.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use http::{HeaderMap, header};
use tokio::time::timeout;

use super::{Endpoint, Fault, FaultKind, Object, Request, Response, Socket, stream};
use crate::{
    config::Config,
    event::{Event, Listener},
    net,
};

/// A service that asks for a longer wait is as good as down.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Supplies the credential for one endpoint.
#[async_trait]
pub(crate) trait Authorize: Send + Sync {
    /// The headers of the next request. Those that hold a secret are marked sensitive.
    async fn headers(&self) -> anyhow::Result<HeaderMap>;

    /// Drops a token that was refused. False if a new one would be no different.
    async fn renew(&self) -> bool;

    /// Where the credential comes from, or why there is none.
    fn describe(&self) -> String;
}

pub(crate) struct Client {
    pub http: reqwest::Client,
    pub endpoint: Endpoint,
    pub model: Option<String>,
    pub credential: Box<dyn Authorize>,
    pub config: Arc<Config>,
    /// Only in WebSocket mode.
    pub socket: Option<Socket>,
}

impl Client {
    pub async fn send(
        &self,
        request: &Request<'_>,
        listener: &Listener,
    ) -> Result<Response, Fault> {
        let mut sent = self.persist(request, listener).await;
        let refused = matches!(&sent, Err(fault) if fault.kind == FaultKind::Unauthorized);
        if refused && self.credential.renew().await {
            sent = self.persist(request, listener).await;
        }
        sent.map_err(|fault| self.advise(fault))
    }

    async fn persist(&self, request: &Request<'_>, listener: &Listener) -> Result<Response, Fault> {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(400))
            .with_max_delay(Duration::from_secs(8))
            .with_max_times(self.config.model.retries)
            .with_jitter();
        (|| self.attempt(request, listener))
            .retry(backoff)
            .when(|fault| {
                fault.kind == FaultKind::Passing && (fault.untouched || !request.effectful)
            })
            .adjust(|fault, wait| wait.and(fault.wait.or(wait)).filter(|w| *w <= LONGEST_WAIT))
            .notify(|fault, wait| listener(&Event::Retrying { reason: &fault.message, wait }))
            .await
    }

    async fn attempt(&self, request: &Request<'_>, listener: &Listener) -> Result<Response, Fault> {
        let headers =
            self.credential.headers().await.map_err(|e| Fault::fatal(format!("{e:#}")))?;
        let limit = self.config.model.timeout;
        let exchange = timeout(limit, self.exchange(request, &headers, listener)).await;
        let late = |_| {
            let limit = humantime::format_duration(limit);
            Err(Fault::fatal(format!("no whole response came within {limit} (`[model] timeout`)")))
        };
        exchange.unwrap_or_else(late).map_err(|fault| fault.redact(&headers))
    }

    async fn exchange(
        &self,
        request: &Request<'_>,
        headers: &HeaderMap,
        listener: &Listener,
    ) -> Result<Response, Fault> {
        if let Some(socket) = &self.socket
            && let Some(ended) = Box::pin(socket.send(self, request, headers, listener)).await
        {
            return ended;
        }
        let model = &self.config.model;
        // Without a stream, the service is silent for as long as the model thinks.
        let idle = if model.stream { model.idle_timeout } else { Duration::MAX };
        let post = self.http.post(self.endpoint.url.clone()).headers(headers.clone());
        let body = request.body(&format!(r#""stream":{}"#, model.stream), 0);
        let post = post.header(header::CONTENT_TYPE, "application/json").body(body);
        let reply = timeout(idle, post.send()).await;
        let reply = reply.map_err(|_| Fault::passing(stream::silence(idle)))?;
        let reply = reply.map_err(|error| self.unreachable(error))?;
        let (status, headers) = (reply.status(), reply.headers().clone());
        let said = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or("");
        let form = said(header::CONTENT_TYPE).to_lowercase();
        let streamed = form.contains("event-stream")
            || model.stream && !form.contains("json") && !form.contains("html");
        let response = if status.is_redirection() {
            let place = said(header::LOCATION);
            Err(Fault::fatal(format!("the endpoint redirects to {place} (HTTP {status})"))
                .hint("a credential never follows a redirect; name that endpoint if you trust it"))
        } else if !status.is_success() {
            let body = stream::text(reply, model.idle_timeout).await.unwrap_or_default();
            Err(Fault::refused(status.as_u16(), &body))
        } else if streamed {
            stream::events(reply, idle, listener).await
        } else {
            stream::text(reply, idle).await.and_then(|body| match Object::parse(&body) {
                Some(response) => Response::read(&response, Vec::new()),
                None => Err(Fault::not_a_response(&body)),
            })
        };
        response.map_err(|fault| fault.with_headers(&headers))
    }

    fn unreachable(&self, error: reqwest::Error) -> Fault {
        let untouched = error.is_connect();
        let cause = net::explain(&error.without_url());
        let message = format!("cannot reach {}: {cause}", self.endpoint);
        let lasting = cause.contains("certificate");
        Fault { untouched, ..if lasting { Fault::fatal(message) } else { Fault::passing(message) } }
    }

    fn advise(&self, fault: Fault) -> Fault {
        match (fault.kind, fault.wait) {
            (FaultKind::Unauthorized, _) => fault.hint(format!(
                "check the credential for {}: {}",
                self.endpoint,
                self.credential.describe()
            )),
            (FaultKind::NotFound, _) => fault.hint(format!(
                "tried {} with the model or deployment `{}`; check both",
                self.endpoint,
                self.model.as_deref().unwrap_or_default()
            )),
            (FaultKind::Passing, Some(wait)) if wait > LONGEST_WAIT => {
                fault.hint(format!("the service asks for a wait of {} s", wait.as_secs()))
            }
            _ => fault,
        }
    }
}
