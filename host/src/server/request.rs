//! Reads a request for a response. Every field is honoured, or refused by name.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{
    error::{ApiError, ApiResult},
    input::{Input, Resent},
};
use crate::{
    config::{Config, Settings},
    tool::json,
};

/// These go to the model as they are: none reaches anything that the operator did not grant.
const PASSED_ON: &[&str] = &[
    "parallel_tool_calls",
    "prompt_cache_key",
    "prompt_cache_retention",
    "safety_identifier",
    "service_tier",
    "temperature",
    "top_p",
    "truncation",
    "user",
];

const LEAVE_OUT: &str = "leave it out";

#[derive(Default)]
pub(crate) struct Request {
    pub model: Option<String>,
    pub input: Input,
    pub previous: Option<String>,
    pub resent: Option<Resent>,
    pub settings: Settings,
    pub stream: bool,
    pub background: bool,
    pub store: bool,
    /// The fields that a response repeats.
    pub echoed: Map<String, Value>,
}

impl Request {
    pub fn parse(body: Vec<u8>, config: &Config) -> ApiResult<Self> {
        let mut request = Self { store: true, ..Self::default() };
        for (name, value) in fields(body)? {
            if value.is_null() {
                continue;
            }
            if name == "input" {
                (request.input, request.resent) = Input::parse(value)?;
                continue;
            }
            request.read(&name, &value)?;
            if !matches!(name.as_str(), "stream" | "stream_options" | "include") {
                request.echoed.insert(name, value);
            }
        }
        // The operator's instructions hold whatever a caller adds.
        if let (Some(first), Some(own)) =
            (&config.model.instructions, &mut request.settings.instructions)
        {
            *own = format!("{first}\n\n{own}");
        }
        request.check(config)?;
        Ok(request)
    }

    fn read(&mut self, name: &str, value: &Value) -> ApiResult<()> {
        match name {
            "model" => self.model = typed(name, value)?,
            "previous_response_id" => self.previous = typed(name, value)?,
            "stream" => self.stream = typed(name, value)?,
            "background" => self.background = typed(name, value)?,
            "store" => self.store = typed(name, value)?,
            "instructions" => self.settings.instructions = typed(name, value)?,
            "max_output_tokens" => self.settings.max_output_tokens = typed(name, value)?,
            "metadata" => drop(typed::<BTreeMap<String, String>>(name, value)?),
            "tools" => self.settings.functions = functions(value)?,
            "reasoning" | "text" | "stream_options" => {
                for (key, value) in typed::<Map<_, _>>(name, value)? {
                    if !value.is_null() {
                        self.read(&format!("{name}.{key}"), &value)?;
                    }
                }
            }
            "reasoning.effort" => self.settings.reasoning_effort = typed(name, value)?,
            "text.format" if value["type"] == "json_schema" => {
                self.settings.output_schema = Some(value["schema"].clone());
                let mut labels: Map<_, _> = typed(name, value)?;
                labels.retain(|key, _| matches!(key.as_str(), "name" | "description"));
                self.extra_text()["format"] = labels.into();
            }
            "text.format" | "text.verbosity" => {
                self.extra_text()[name.trim_start_matches("text.")] = value.clone();
            }
            // No reasoning is given out, so there is none to include anything in.
            "include" if [json!([]), json!(["reasoning.encrypted_content"])].contains(value) => {}
            "stream_options.include_obfuscation" if *value == false => {}
            _ if name == "tool_choice" || PASSED_ON.contains(&name) => {
                self.settings.extra.0.insert(name.into(), value.clone());
            }
            _ => return Err(ApiError::unsupported(name, LEAVE_OUT)),
        }
        Ok(())
    }

    fn extra_text(&mut self) -> &mut Value {
        self.settings.extra.0.entry("text").or_insert_with(|| json!({}))
    }

    fn check(&self, config: &Config) -> ApiResult<()> {
        if let (Some(model), Some(allowed)) = (&self.model, &config.serve.models)
            && !allowed.contains(model)
        {
            let message = format!("that model is not served here; use {}", allowed.join(" or "));
            return Err(
                ApiError::new(StatusCode::NOT_FOUND, "model_not_found", message).about("model")
            );
        }
        if let Some(choice @ Value::Object(_)) = self.settings.extra.0.get("tool_choice")
            && !(choice["type"] == "function"
                && self.settings.functions.iter().any(|own| own["name"] == choice["name"]))
        {
            return Err(ApiError::invalid("tool_choice", "may name only a function in `tools`"));
        }
        if !self.store && (self.background || self.previous.is_some()) {
            let why = "cannot be false with `background` or `previous_response_id`";
            return Err(ApiError::invalid("store", why));
        }
        if self.previous.is_none() && !matches!(self.input, Input::Items(_)) {
            let why = "must hold a message, unless there is a `previous_response_id`";
            return Err(ApiError::invalid("input", why));
        }
        Ok(())
    }
}

fn fields(body: Vec<u8>) -> ApiResult<Map<String, Value>> {
    let read = || {
        let text = String::from_utf8(body)?;
        anyhow::Ok(serde_json::from_str(&json::settle(&text)?)?)
    };
    let why = match read() {
        Ok(Value::Object(fields)) => return Ok(fields),
        Ok(_) => "the body must be one JSON object".into(),
        Err(error) => format!("the body is not valid JSON: {error}"),
    };
    Err(ApiError::new(StatusCode::BAD_REQUEST, "invalid_json", why))
}

fn typed<T: DeserializeOwned>(name: &str, value: &Value) -> ApiResult<T> {
    T::deserialize(value).map_err(|error| ApiError::invalid(name, format!("is not valid: {error}")))
}

fn functions(tools: &Value) -> ApiResult<Vec<Value>> {
    const FIELDS: &[&str] = &["type", "name", "description", "parameters", "strict"];
    let tools: Vec<Map<String, Value>> = typed("tools", tools)?;
    for (index, tool) in tools.iter().enumerate() {
        if tool.get("type").is_none_or(|kind| kind != "function") {
            let cure = "a request can declare only `function` tools, which it runs itself";
            return Err(ApiError::unsupported(&format!("tools[{index}].type"), cure));
        }
        let mut set = tool.iter().filter(|(_, value)| !value.is_null());
        if let Some((key, _)) = set.find(|(key, _)| !FIELDS.contains(&key.as_str())) {
            return Err(ApiError::unsupported(&format!("tools[{index}].{key}"), LEAVE_OUT));
        }
    }
    Ok(tools.into_iter().map(Value::Object).collect())
}
