//! Builds a request from the settings, the offer and the history.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};

use super::{history::History, model::Link, offer::tightened};
use crate::{
    config::{ModelConfig, Settings},
    error::usage,
    responses::{Feature, Object, Request},
    text,
    tool::Schema,
};

/// The service refuses a lower one.
const LEAST_COMPACT_THRESHOLD: u64 = 1000;

/// A run's settings, with the configuration's where they are silent.
pub(super) fn configured(settings: Settings, config: &ModelConfig) -> Result<Settings> {
    let file = config.output_schema.as_ref().filter(|_| settings.output_schema.is_none());
    Ok(settings.or(Settings {
        instructions: config.instructions.clone(),
        reasoning_effort: config.reasoning_effort.clone(),
        max_output_tokens: config.max_output_tokens,
        output_schema: file.map(|path| read_schema(path)).transpose()?,
        extra: config.extra.clone(),
        ..Settings::default()
    }))
}

pub(crate) fn read_schema(path: &std::path::Path) -> Result<Value> {
    let read = || anyhow::Ok(serde_json::from_str(&text::decode(&fs::read(path)?)?)?);
    read().map_err(|error| {
        let cause = format!("cannot read the output schema `{}`: {error}", path.display());
        usage(cause, "name a file that holds a JSON Schema")
    })
}

pub(super) fn answer_schema(settings: &Settings) -> Result<Option<Schema>> {
    let schema = settings.output_schema.clone().map(Schema::new).transpose();
    schema.map_err(|why| usage(format!("the output schema is not valid: {why}"), "correct it"))
}

/// The fields that stay the same from one request to the next.
pub(super) struct Head {
    /// A JSON object without its closing brace.
    pub fields: String,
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
            let format = json!({"type": "json_schema", "name": "answer", "schema": schema, "strict": strict});
            merge(&mut body, json!({"text": {"format": format}}));
        }
        let compacts = link.takes(Feature::Compaction) && body.get("context_management").is_none();
        let mut fields = body.to_string();
        fields.pop();
        Self { fields, compact_at: Some(config.compact_at).filter(|at| compacts && *at > 0) }
    }

    pub fn request<'a>(&self, history: &'a History) -> Request<'a> {
        // Not every deployment knows the field, so a short thread does without it.
        let long = self.compact_at.filter(|at| history.context_tokens >= *at);
        let compaction = long.filter(|_| !history.program_is_running()).map(|at| {
            let at = at.max(LEAST_COMPACT_THRESHOLD);
            format!(r#","context_management":[{{"type":"compaction","compact_threshold":{at}}}]"#)
        });
        Request {
            fields: [self.fields.as_str(), &compaction.unwrap_or_default()].concat(),
            input: history.input().iter().map(|held| &held.item).collect(),
            effectful: history.unanswered.iter().any(|item| Object::of(item).is_true("approve")),
        }
    }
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
