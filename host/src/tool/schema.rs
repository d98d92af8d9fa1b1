//! A JSON Schema from a plugin or server.
//!
//! It stays text until it is used, so that a large catalog costs little at start-up.

use std::sync::{Arc, OnceLock};

use jsonschema::json::{JsonText, JsonTextNode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::meter;
use crate::text::shorten;

type Validator = jsonschema::Validator<JsonText>;

/// Enough for a model to fix most of a bad call in one go.
const MOST_COMPLAINTS: usize = 5;

/// A JSON Schema. It serialises as the schema itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Schema {
    json: Arc<RawValue>,
    #[serde(skip)]
    value: OnceLock<Arc<Value>>,
    #[serde(skip)]
    validator: OnceLock<Result<Arc<Validator>, String>>,
}

impl Schema {
    /// Fails if `value` is not a usable schema. Nothing outside it is ever fetched.
    pub(crate) fn new(value: Value) -> Result<Self, String> {
        let json = serde_json::value::to_raw_value(&value).map_err(|e| e.to_string())?.into();
        let schema = Self { json, value: Arc::new(value).into(), validator: OnceLock::new() };
        schema.validator()?;
        Ok(schema)
    }

    /// The schema as JSON text.
    pub fn json(&self) -> &RawValue {
        &self.json
    }

    /// The schema, parsed.
    pub fn value(&self) -> &Value {
        // `false` accepts nothing, which is the safe reading of a schema that cannot be read.
        let parse = || serde_json::from_str(self.json.get()).unwrap_or(Value::Bool(false));
        self.value.get_or_init(|| Arc::new(parse()))
    }

    fn validator(&self) -> Result<&Validator, String> {
        let build = || meter::compile(self.value()).map(Arc::new);
        self.validator.get_or_init(build).as_deref().map_err(Clone::clone)
    }

    /// Says where and how `json` does not fit.
    pub(crate) fn check(&self, json: &str) -> Result<(), String> {
        let validator = self.validator()?;
        let document =
            JsonText::parse(json.as_bytes()).map_err(|e| format!("it is not JSON: {e}"))?;
        meter::within_limit(|| match validator.is_valid(document.root()) {
            true => Ok(()),
            false => Err(complaints(validator, document.root())),
        })
    }
}

fn complaints(validator: &Validator, instance: JsonTextNode<'_>) -> String {
    let complaints = validator.iter_errors(instance).take(MOST_COMPLAINTS).map(|error| {
        let place = match error.instance_path().as_str() {
            "" => "the value".to_owned(),
            path => format!("`{}`", shorten(path, 200)),
        };
        let complaint = error.masked_with(&place).to_string();
        let placed = complaint.contains(&place) || place == "the value";
        let complaint = shorten(&complaint, 600);
        if placed { complaint.into_owned() } else { format!("in {place}: {complaint}") }
    });
    complaints.collect::<Vec<_>>().join("; ")
}
