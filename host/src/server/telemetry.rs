//! Hands what happens to the metrics, the traces and the log.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;
use serde_json::Value;

use super::{
    metrics::Metrics,
    traces::{Span, Traces},
};
use crate::{
    event::{Event, Listener},
    host::Host,
};

pub(super) struct Telemetry {
    pub metrics: Metrics,
    pub traces: Traces,
    tools: HashSet<String>,
}

impl Telemetry {
    pub fn new(host: &Host) -> Result<Self> {
        let tools = host.tools().map(|tool| tool.name.clone()).collect();
        Ok(Self { metrics: Metrics::new(), traces: Traces::from_environment()?, tools })
    }

    pub fn listener(self: &Arc<Self>, span: Span) -> Listener {
        let this = self.clone();
        Arc::new(move |event| {
            let is_tool = |name: &str| this.tools.contains(name);
            this.metrics.observe(event, is_tool);
            this.traces.observe(&span, event, is_tool);
            log(event);
        })
    }

    pub fn run_ended(&self, span: &Span, response: &Value) {
        let (id, status) =
            (response["id"].as_str(), response["status"].as_str().unwrap_or_default());
        let elapsed = span.since.elapsed();
        self.metrics.run_ended(status, elapsed);
        self.traces.run_ended(span, response);
        tracing::info!(response = id, status, ms = elapsed.as_millis() as u64, "run ended");
    }
}

pub(crate) fn log(event: &Event<'_>) {
    match *event {
        Event::Notice(text) => tracing::warn!("{text}"),
        Event::Compiling { plugin } => tracing::info!(plugin, "compiling"),
        Event::Retrying { reason, .. } => tracing::warn!(reason, "asking the model again"),
        _ => {}
    }
}
