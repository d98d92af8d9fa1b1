//! Mends the JSON Schemas that servers really publish.
//!
//! A repair never makes a schema stricter: the server still checks its own arguments.

use serde_json::{Map, Value, json};

use crate::tool::{Schema, subschemas};

const LARGEST_SCHEMA: usize = 256 << 10;

/// The arguments are an object with `properties`, which services insist on.
pub(super) fn input(schema: &Value) -> Result<Schema, String> {
    let mut schema = match schema {
        Value::Null | Value::Bool(true) => Map::new(),
        Value::Object(schema) => schema.clone(),
        _ => return Err("it is not an object".into()),
    };
    schema.retain(|keyword, value| !is_absent(keyword, value));
    if schema.get("type").is_some_and(|kind| !allows(kind, "object")) {
        return Err("it does not describe an object".into());
    }
    schema.insert("type".into(), "object".into());
    schema.entry("properties").or_insert(json!({}));
    compile(schema.into())
}

pub(super) fn output(schema: &Value) -> Result<Schema, String> {
    compile(schema.clone())
}

fn compile(mut schema: Value) -> Result<Schema, String> {
    if schema.to_string().len() > LARGEST_SCHEMA {
        return Err(format!("it is larger than {LARGEST_SCHEMA} bytes"));
    }
    subschemas::visit(&mut schema, &mend);
    Schema::new(schema.clone()).or_else(|why| {
        // The dialect may be unknown or wrong. Draft 7 reads most of what the others mean.
        let fields = schema.as_object_mut().ok_or_else(|| why.clone())?;
        fields.insert("$schema".into(), "http://json-schema.org/draft-07/schema#".into());
        Schema::new(schema).map_err(|_| why)
    })
}

fn mend(schema: &mut Map<String, Value>) {
    schema.retain(|keyword, value| !is_absent(keyword, value) && !is_unusable(keyword, value));
    if schema.get("type").is_some_and(|kind| allows(kind, "array")) {
        schema.entry("items").or_insert(json!({}));
    }
}

/// Serialisers write null for a field that was not set.
fn is_absent(keyword: &str, value: &Value) -> bool {
    value.is_null() && !matches!(keyword, "default" | "const")
}

fn is_unusable(keyword: &str, value: &Value) -> bool {
    match keyword {
        // Flags in drafts 3 and 4.
        "required" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_boolean(),
        // In the syntax of the server's own language.
        "pattern" => Schema::new(json!({ "pattern": value })).is_err(),
        _ => false,
    }
}

fn allows(kind: &Value, name: &str) -> bool {
    kind == name || kind.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == name))
}
