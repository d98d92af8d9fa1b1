//! Builds a request from the settings, the offer and the history.

use serde_json::{Value, json};

use super::{history::History, model::Link, offer::tightened};
use crate::{
    config::{ModelConfig, Settings},
    responses::{Feature, Object, Request},
};

/// The service refuses a lower one.
const LEAST_COMPACT_THRESHOLD: u64 = 1000;

/// The fields that stay the same from one request to the next.
pub(super) struct Head {
    fields: String,
    /// As a field to add: for a turn's first request, and for the rest, where it must force nothing.
    tool_choice: [String; 2],
    /// In tokens. None if this service is not to compact, or is told to by an extra field.
    compact_at: Option<u64>,
}

impl Head {
    pub fn new(link: &Link, config: &ModelConfig, settings: &Settings, tools: Vec<Value>) -> Self {
        let mut body = json!({"store": false});
        if let Some(name) = link.name() {
            body["model"] = name.into();
        }
        match &config.agent {
            Some(_) if link.client.as_ref().is_some_and(|client| client.endpoint.is_agent()) => {}
            Some(agent) => {
                body["agent_reference"] = json!({"type": "agent_reference", "name": agent.name});
                if let Some(version) = &agent.version {
                    body["agent_reference"]["version"] = version.as_str().into();
                }
            }
            None if tools.is_empty() => {}
            None => body["tools"] = tools.into(),
        }
        if link.takes(Feature::EncryptedReasoning) {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        merge(&mut body, Value::Object(settings.extra.0.clone()));
        if let Some(instructions) = &settings.instructions {
            body["instructions"] = instructions.as_str().into();
        }
        if let Some(effort) = &settings.reasoning_effort {
            merge(&mut body, json!({"reasoning": {"effort": effort}}));
        }
        if let Some(limit) = settings.max_output_tokens {
            body["max_output_tokens"] = limit.into();
        }
        if let Some(schema) = &settings.output_schema {
            let (schema, strict) = tightened(schema, link.dialect());
            let name = body.pointer("/text/format/name").cloned().unwrap_or("answer".into());
            let format =
                json!({"type": "json_schema", "name": name, "schema": schema, "strict": strict});
            merge(&mut body, json!({"text": {"format": format}}));
        }
        let compacts = link.takes(Feature::Compaction) && body.get("context_management").is_none();
        let choice = body.as_object_mut().and_then(|body| body.shift_remove("tool_choice"));
        let tool_choice = [choice.clone(), choice.map(unforced)]
            .map(|choice| choice.map(|it| format!(r#","tool_choice":{it}"#)).unwrap_or_default());
        let mut fields = body.to_string();
        fields.pop();
        let compact_at = Some(config.compact_at).filter(|at| compacts && *at > 0);
        Self { fields, tool_choice, compact_at }
    }

    /// A JSON object without its closing brace.
    pub fn fields(&self, opens_turn: bool) -> String {
        [self.fields.as_str(), &self.tool_choice[usize::from(!opens_turn)]].concat()
    }

    pub fn request<'a>(&self, history: &'a History) -> Request<'a> {
        // Not every deployment knows the field, so a short thread does without it.
        let long = self.compact_at.filter(|at| history.context_tokens >= *at);
        let compaction = long.filter(|_| !history.program_is_running()).map(|at| {
            let at = at.max(LEAST_COMPACT_THRESHOLD);
            format!(r#","context_management":[{{"type":"compaction","compact_threshold":{at}}}]"#)
        });
        Request {
            fields: self.fields(history.opens_turn()) + &compaction.unwrap_or_default(),
            input: history.input().iter().map(|held| &held.item).collect(),
            effectful: history.unanswered.iter().any(|item| Object::of(item).is_true("approve")),
        }
    }
}

/// A model that must call a tool at every step could never answer.
fn unforced(mut choice: Value) -> Value {
    if choice["type"] == "allowed_tools" {
        choice["mode"] = "auto".into();
    } else if choice != "none" {
        choice = "auto".into();
    }
    choice
}

/// Objects merge, lists join, and anything else is replaced.
fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => {
            more.into_iter()
                .for_each(|(key, more)| merge(into.entry(key).or_insert(Value::Null), more));
        }
        (Value::Array(into), Value::Array(more)) => {
            into.retain(|value| !more.contains(value));
            into.extend(more);
        }
        (into, more) => *into = more,
    }
}
