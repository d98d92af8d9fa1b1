//! Prometheus metrics. No label holds anything that a caller or a model can invent.

use std::time::Duration;

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Registry, Unit},
};

use crate::{event::Event, tool::FailureCode};

type Labels<const N: usize> = [(&'static str, String); N];

pub(super) struct Metrics {
    registry: Registry,
    requests: Family<Labels<2>, Counter>,
    runs: Family<Labels<1>, Counter>,
    running: Gauge,
    run_seconds: Histogram,
    calls: Family<Labels<2>, Counter>,
    call_seconds: Histogram,
    model_seconds: Histogram,
    tokens: Family<Labels<1>, Counter>,
}

/// Counts one run as in progress until it is dropped.
pub(super) struct Running(Gauge);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.dec();
    }
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("ptc");
        let mut seconds = |name, help, least| {
            let histogram = Histogram::new(exponential_buckets(least, 4.0, 10));
            registry.register_with_unit(name, help, Unit::Seconds, histogram.clone());
            histogram
        };
        let run_seconds = seconds("run_duration", "Runs, from start to end", 0.004);
        let call_seconds = seconds("tool_call_duration", "Tool calls", 0.0001);
        let model_seconds = seconds("model_request_duration", "Requests to the model", 0.004);
        let (requests, runs, running, calls, tokens) = Default::default();
        let mut metrics = Self {
            registry,
            requests,
            runs,
            running,
            run_seconds,
            calls,
            call_seconds,
            model_seconds,
            tokens,
        };
        let Self { registry, requests, runs, running, calls, tokens, .. } = &mut metrics;
        registry.register("http_requests", "Requests, by route and status", requests.clone());
        registry.register("runs", "Runs that ended, by status", runs.clone());
        registry.register("runs_in_progress", "Runs that this replica drives", running.clone());
        registry.register("tool_calls", "Calls and refusals, by tool and outcome", calls.clone());
        registry.register("tokens", "The model's tokens, in and out", tokens.clone());
        metrics
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }

    pub fn answered(&self, route: &str, status: u16) {
        self.requests
            .get_or_create(&[("route", route.into()), ("status", status.to_string())])
            .inc();
    }

    pub fn running(&self) -> Running {
        self.running.inc();
        Running(self.running.clone())
    }

    pub fn run_ended(&self, status: &str, elapsed: Duration) {
        self.runs.get_or_create(&[("status", status.into())]).inc();
        self.run_seconds.observe(elapsed.as_secs_f64());
    }

    /// `is_tool` tells a real tool's name from one that was made up.
    pub fn observe(&self, event: &Event<'_>, is_tool: impl Fn(&str) -> bool) {
        match *event {
            Event::CallEnded { tool, elapsed, outcome, .. } => {
                let code = outcome.as_ref().err().map(|failure| failure.code);
                let outcome = code.as_ref().map_or("ok".into(), FailureCode::to_string);
                let tool = if is_tool(tool) { tool } else { "" };
                self.calls.get_or_create(&[("tool", tool.into()), ("outcome", outcome)]).inc();
                self.call_seconds.observe(elapsed.as_secs_f64());
            }
            Event::Responded { usage, elapsed } => {
                for (kind, tokens) in
                    [("input", usage.input_tokens), ("output", usage.output_tokens)]
                {
                    self.tokens.get_or_create(&[("type", kind.into())]).inc_by(tokens);
                }
                self.model_seconds.observe(elapsed.as_secs_f64());
            }
            _ => {}
        }
    }
}
