//! A scripted Responses service on loopback.
//!
//! It refuses a faulty request as the real one would, and a test that sent one fails.

mod items;
mod rules;

use std::{collections::VecDeque, convert::Infallible, sync::Arc};

use axum::{Router, body::Body, extract::DefaultBodyLimit, response::Response};
use futures::{StreamExt, stream};
pub use items::*;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Project, Ran, Seen, Web};

/// What the service does with one request.
#[derive(Clone)]
pub enum Reply {
    /// A response object, streamed if the request asks for that.
    Response(Value),
    /// Exactly this. With `stall`, the body then stays open.
    Raw { status: u16, headers: Vec<(&'static str, String)>, body: String, stall: bool },
}

impl<const N: usize> From<[Value; N]> for Reply {
    fn from(items: [Value; N]) -> Self {
        Vec::from(items).into()
    }
}

impl From<Vec<Value>> for Reply {
    /// A completed response. One that only continues a program uses no tokens.
    fn from(items: Vec<Value>) -> Self {
        let turns = u64::from(!items.iter().all(|item| item["caller"].is_object()));
        let usage = json!({
            "input_tokens": 100 * turns, "output_tokens": 10 * turns, "total_tokens": 110 * turns
        });
        Self::Response(json!({
            "id": "resp_1", "object": "response", "status": "completed",
            "output": items, "usage": usage,
        }))
    }
}

impl Reply {
    pub fn raw(status: u16, content_type: &str, body: impl Into<String>) -> Self {
        let headers = vec![("content-type", content_type.to_owned())];
        Self::Raw { status, headers, body: body.into(), stall: false }
    }

    pub fn error(status: u16, error: Value) -> Self {
        Self::raw(status, "application/json", json!({ "error": error }).to_string())
    }

    pub fn events(events: &[Value]) -> Self {
        let frame = |e: &Value| format!("event: {}\ndata: {e}\n\n", e["type"].as_str().unwrap());
        Self::raw(200, "text/event-stream", events.iter().map(frame).collect::<String>())
    }

    /// Sets a field of the response object, or a header of a raw reply.
    pub fn with(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        match (&mut self, value.into()) {
            (Self::Response(response), value) => response[name] = value,
            (Self::Raw { headers, .. }, value) => {
                headers.push((name, value.as_str().unwrap().into()));
            }
        }
        self
    }

    pub fn stalling(mut self) -> Self {
        if let Self::Raw { stall, .. } = &mut self {
            *stall = true;
        }
        self
    }

    fn send(self, streamed: bool) -> Response {
        match self {
            Self::Response(response) if streamed => Self::events(&events(&response)).send(true),
            Self::Response(body) => {
                Self::raw(200, "application/json", body.to_string()).send(false)
            }
            Self::Raw { status, headers, body, stall } => {
                let head = Response::builder().status(status);
                let head = headers.into_iter().fold(head, |head, (k, v)| head.header(k, v));
                if !stall {
                    return head.body(body.into()).unwrap();
                }
                let start = stream::iter([Ok::<_, Infallible>(body)]);
                head.body(Body::from_stream(start.chain(stream::pending()))).unwrap()
            }
        }
    }
}

fn events(response: &Value) -> Vec<Value> {
    let mut events = vec![json!({"type": "response.created", "response": {"output": []}})];
    for (index, item) in response["output"].as_array().unwrap().iter().enumerate() {
        let event = |kind, item| json!({"type": kind, "output_index": index, "item": item});
        let outline = json!({"type": item["type"], "phase": item["phase"]});
        events.push(event("response.output_item.added", outline));
        if let Some(text) = item["content"][0]["text"].as_str() {
            events.push(json!({"type": "response.output_text.delta", "delta": text}));
        }
        events.push(event("response.output_item.done", item.clone()));
    }
    let end = format!("response.{}", response["status"].as_str().unwrap_or("completed"));
    events.push(json!({"type": end, "response": response}));
    events
}

pub struct Service {
    web: Web,
    rules: Arc<Mutex<rules::Rules>>,
}

impl Service {
    /// Gives these replies in order.
    pub fn script(replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut replies: VecDeque<_> = replies.into_iter().collect();
        let over = Reply::error(418, json!({"message": "the script has no more replies"}));
        Self::answering(move |_| replies.pop_front().unwrap_or(over.clone()))
    }

    /// Works out each reply from the request.
    pub fn answering(model: impl FnMut(&Value) -> Reply + Send + 'static) -> Self {
        let rules = Arc::<Mutex<rules::Rules>>::default();
        let shared = (rules.clone(), Arc::new(Mutex::new(model)));
        let handler = move |body: String| async move {
            let (mut rules, mut model) = (shared.0.lock(), shared.1.lock());
            // A handshake has no body, and a client that is killed can leave half of one.
            let Ok(request) = serde_json::from_str::<Value>(&body) else {
                return Reply::error(400, json!({"message": "not JSON"})).send(false);
            };
            let reply = match rules.check(&request) {
                Ok(()) => model(&request),
                Err(fault) => Reply::error(400, json!({"message": fault, "param": "input"})),
            };
            rules.remember(&reply);
            reply.send(request["stream"] == true)
        };
        let router = Router::new().fallback(handler).layer(DefaultBodyLimit::disable());
        Self { web: Web::start(router), rules }
    }

    pub fn origin(&self) -> &str {
        &self.web.origin
    }

    pub fn endpoint(&self) -> String {
        self.web.url("/v1")
    }

    /// Runs the binary with `args`, and with this service as its endpoint and model.
    pub fn run(&self, project: &Project, args: &[&str]) -> Ran {
        project.run(&[args, &["--endpoint", &self.endpoint(), "--model", "scripted"]].concat())
    }

    /// The requests with their paths, headers and exact bodies.
    pub fn seen(&self) -> Vec<Seen> {
        self.web.seen()
    }

    pub fn requests(&self) -> Vec<Value> {
        self.seen().iter().filter_map(|seen| serde_json::from_str(&seen.body).ok()).collect()
    }

    /// The outputs of calls in the latest request.
    pub fn outputs(&self) -> Vec<Value> {
        outputs(self.requests().last().expect("no request came"))
    }

    /// Takes the faults found so far, for a test that expects some.
    pub fn faults(&self) -> Vec<String> {
        std::mem::take(&mut self.rules.lock().faults)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let faults = self.faults();
        assert!(faults.is_empty() || std::thread::panicking(), "faulty requests: {faults:#?}");
    }
}

/// One definition of the API's own schema, which is among the outside files.
pub fn validator(definition: &str) -> jsonschema::Validator {
    let file = std::fs::read(super::shared("reference/responses-openapi.json")).unwrap();
    let mut schema: Value = serde_json::from_slice(&file).unwrap();
    schema["$ref"] = format!("#/$defs/{definition}").into();
    jsonschema::validator_for(&schema).unwrap()
}

/// The outputs of calls in a request, parsed.
pub fn outputs(request: &Value) -> Vec<Value> {
    let parse = |output: &Value| match output.as_str() {
        Some(text) => serde_json::from_str(text).unwrap(),
        None => output.clone(),
    };
    let items = request["input"].as_array().unwrap().iter();
    items.filter(|i| i["type"] == "function_call_output").map(|i| parse(&i["output"])).collect()
}
