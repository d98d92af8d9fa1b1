//! OpenTelemetry spans under the GenAI conventions. They hold no prompt, argument or result.

use std::{
    collections::HashMap,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context as _, Result};
use axum::http::HeaderMap;
use opentelemetry::{
    Context, KeyValue,
    propagation::TextMapPropagator,
    trace::{Span as _, SpanKind, Status, TraceContextExt, Tracer, TracerProvider},
};
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::{
    Resource,
    propagation::TraceContextPropagator,
    trace::{SdkTracer, SdkTracerProvider},
};
use serde_json::Value;

use super::chain::ResponseId;
use crate::{event::Event, text::shorten};

const NAME: &str = "ptc-host";
const ENDPOINT_VARIABLES: [&str; 2] =
    ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"];

/// Empty unless the environment names a collector.
pub(super) struct Traces(Option<(SdkTracerProvider, SdkTracer)>);

/// What the spans of one run hang from.
#[derive(Clone)]
pub(super) struct Span {
    context: Context,
    model: String,
    pub since: Instant,
}

impl Span {
    /// For calls that belong to no run.
    pub fn none() -> Self {
        Self { context: Context::new(), model: String::new(), since: Instant::now() }
    }
}

impl Traces {
    pub fn from_environment() -> Result<Self> {
        if ENDPOINT_VARIABLES.iter().all(|name| std::env::var_os(name).is_none()) {
            return Ok(Self(None));
        }
        let exporter =
            SpanExporter::builder().with_http().build().context("cannot export traces")?;
        let resource = match std::env::var_os("OTEL_SERVICE_NAME") {
            Some(_) => Resource::builder(),
            None => Resource::builder().with_service_name(NAME),
        };
        let provider = SdkTracerProvider::builder().with_resource(resource.build());
        let provider = provider.with_batch_exporter(exporter).build();
        let tracer = provider.tracer(NAME);
        Ok(Self(Some((provider, tracer))))
    }

    /// Sends what is still batched. It blocks.
    pub fn close(&self) {
        self.0.iter().for_each(|(provider, _)| _ = provider.shutdown());
    }

    pub fn run_began(&self, headers: &HeaderMap, id: &ResponseId, model: Option<&str>) -> Span {
        let Some((_, tracer)) = &self.0 else { return Span::none() };
        let carried: HashMap<_, _> = ["traceparent", "tracestate"]
            .into_iter()
            .filter_map(|name| {
                Some((name.to_owned(), headers.get(name)?.to_str().ok()?.to_owned()))
            })
            .collect();
        let parent = TraceContextPropagator::new().extract(&carried);
        let model = shorten(model.unwrap_or_default(), 200).into_owned();
        let span = tracer.span_builder(format!("invoke_agent {NAME}")).with_attributes([
            KeyValue::new("gen_ai.operation.name", "invoke_agent"),
            KeyValue::new("gen_ai.provider.name", "openai"),
            KeyValue::new("gen_ai.agent.name", NAME),
            KeyValue::new("gen_ai.request.model", model.clone()),
            KeyValue::new("gen_ai.conversation.id", id.thread.clone()),
            KeyValue::new("gen_ai.response.id", id.to_string()),
        ]);
        let span = span.with_kind(SpanKind::Server).start_with_context(tracer, &parent);
        Span { context: parent.with_span(span), model, since: Instant::now() }
    }

    pub fn run_ended(&self, run: &Span, response: &Value) {
        let span = run.context.span();
        if let Some(code) = response["error"]["code"].as_str() {
            span.set_attribute(KeyValue::new("error.type", code.to_owned()));
            span.set_status(Status::error(""));
        }
        span.end();
    }

    pub fn observe(&self, run: &Span, event: &Event<'_>, is_tool: impl Fn(&str) -> bool) {
        let Some((_, tracer)) = &self.0 else { return };
        let record = |name, kind, elapsed: Duration, attributes: Vec<_>, error: Option<String>| {
            let span = tracer.span_builder(name).with_kind(kind).with_attributes(attributes);
            let span = span.with_start_time(SystemTime::now() - elapsed);
            let mut span = span.start_with_context(tracer, &run.context);
            if let Some(code) = error {
                span.set_attribute(KeyValue::new("error.type", code));
                span.set_status(Status::error(""));
            }
            span.end();
        };
        match *event {
            Event::Responded { usage, elapsed } => {
                let count = |tokens: u64| i64::try_from(tokens).unwrap_or(i64::MAX);
                let attributes = vec![
                    KeyValue::new("gen_ai.operation.name", "chat"),
                    KeyValue::new("gen_ai.provider.name", "openai"),
                    KeyValue::new("gen_ai.request.model", run.model.clone()),
                    KeyValue::new("gen_ai.usage.input_tokens", count(usage.input_tokens)),
                    KeyValue::new("gen_ai.usage.output_tokens", count(usage.output_tokens)),
                ];
                record(format!("chat {}", run.model), SpanKind::Client, elapsed, attributes, None);
            }
            Event::CallEnded { tool, elapsed, outcome, .. } => {
                // A name that the model made up could carry anything.
                let tool = if is_tool(tool) { tool } else { "unknown" };
                let attributes = vec![
                    KeyValue::new("gen_ai.operation.name", "execute_tool"),
                    KeyValue::new("gen_ai.tool.name", tool.to_owned()),
                    KeyValue::new("gen_ai.tool.type", "function"),
                ];
                let error = outcome.as_ref().err().map(|failure| failure.code.to_string());
                record(
                    format!("execute_tool {tool}"),
                    SpanKind::Internal,
                    elapsed,
                    attributes,
                    error,
                );
            }
            _ => {}
        }
    }
}
