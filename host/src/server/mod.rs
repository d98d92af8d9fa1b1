//! The loop behind a Responses-compatible API.
//!
//! A replica keeps nothing that another needs: every response is a view of a thread in the journal,
//! and the journal decides who drives it.

mod chain;
mod create;
mod error;
mod input;
mod job;
mod limits;
mod metrics;
mod pickup;
pub(crate) mod request;
mod response;
mod routes;
mod stored;
mod stream;
mod telemetry;
mod tools;
mod traces;

use std::{collections::HashMap, future::IntoFuture, sync::Arc, time::Duration};

use anyhow::Result;
use axum::serve::ListenerExt;
use parking_lot::Mutex;
pub(crate) use telemetry::log;
use tokio::{net::TcpListener, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::{limits::Limiter, telemetry::Telemetry, traces::Span};
use crate::{
    agent::{Conversation, Model},
    auth::Authenticator,
    host::Host,
    mcp::server::Offer,
};

/// Callers choose the names, so only so many keep their connections.
const MOST_MODELS: usize = 64;
/// For the last answers to reach their clients.
const TIME_TO_PART: Duration = Duration::from_secs(1);

pub(crate) struct Gateway {
    host: Host,
    limiter: Limiter,
    /// For `/v1/tools` and `/mcp` alike.
    offer: Arc<Offer>,
    telemetry: Arc<Telemetry>,
    /// For a request that names no model.
    default_model: Option<String>,
    models: Mutex<HashMap<String, Model>>,
    /// Closed once the replica is draining.
    jobs: TaskTracker,
    /// Stops the runs that draining could not wait for.
    stop: CancellationToken,
}

impl Gateway {
    /// Fails if `model` has no endpoint, name or credential.
    pub fn new(mut host: Host, model: Model) -> Result<Self> {
        let default_model = host.model_name(&model)?;
        let telemetry = Arc::new(Telemetry::new(&host)?);
        (host.listener, host.model) = (telemetry.listener(Span::none()), model);
        let (models, jobs, stop) = Default::default();
        Ok(Self {
            limiter: Limiter::new(host.config.serve.limits),
            offer: Arc::new(Offer::new(host.clone(), false)),
            host,
            telemetry,
            default_model,
            models,
            jobs,
            stop,
        })
    }

    /// Serves until `asked_to_stop`, and then drains.
    pub async fn serve(
        self,
        listener: TcpListener,
        callers: Authenticator,
        asked_to_stop: impl Future<Output = ()>,
    ) -> Result<()> {
        let this = Arc::new(self);
        let router = routes::router(&this, callers, listener.local_addr()?);
        // Events are small writes, which would otherwise wait for the last one's acknowledgement.
        let serving = axum::serve(listener.tap_io(|stream| _ = stream.set_nodelay(true)), router);
        let serving = serving.with_graceful_shutdown(this.stop.clone().cancelled_owned());
        let serving = tokio::spawn(serving.into_future());
        tokio::select! {
            () = pickup::watch(this.clone()) => {}
            () = asked_to_stop => {}
        }

        tracing::info!("draining");
        this.jobs.close();
        _ = timeout(this.host.config.serve.limits.drain, this.jobs.wait()).await;
        this.stop.cancel();
        _ = timeout(TIME_TO_PART, futures::future::join(this.jobs.wait(), serving)).await;
        Ok(tokio::task::spawn_blocking(move || this.telemetry.traces.close()).await?)
    }

    /// A conversation keeps its model for as long as that is served.
    fn model_of(&self, conversation: &Conversation) -> Option<String> {
        let served = self.host.config.serve.models.as_ref();
        let own = conversation.model_name().filter(|own| served.is_none_or(|it| it.contains(own)));
        own.or_else(|| self.default_model.clone())
    }

    fn model(&self, name: Option<&str>) -> Model {
        let Some(name) = name else { return self.host.model.clone() };
        let mut models = self.models.lock();
        if models.len() >= MOST_MODELS {
            models.clear();
        }
        models.entry(name.into()).or_insert_with(|| self.host.model.named(name)).clone()
    }
}
