//! Mends the JSON Schemas that servers really publish.
//!
//! A repair never makes a schema stricter: the server still checks its own arguments.

use std::{cell::Cell, time::Instant};

use serde_json::{Map, Value, json};

use crate::tool::{
    Schema,
    subschemas::{self, allows},
};

const LARGEST_SCHEMA: usize = 256 << 10;

/// The arguments are an object with `properties`, which services insist on.
pub(super) fn input(schema: &Value, deadline: Instant) -> Result<Schema, String> {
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
    compile(schema.into(), deadline)
}

pub(super) fn output(schema: &Value, deadline: Instant) -> Result<Schema, String> {
    compile(schema.clone(), deadline)
}

fn compile(mut schema: Value, deadline: Instant) -> Result<Schema, String> {
    if schema.to_string().len() > LARGEST_SCHEMA {
        return Err(format!("it is larger than {LARGEST_SCHEMA} bytes"));
    }
    let loosened = Cell::new(false);
    // A short pattern can take long to compile.
    let is_usable = |part: Value| {
        let usable = Instant::now() < deadline && Schema::new(part).is_ok();
        loosened.set(loosened.get() || !usable);
        usable
    };
    subschemas::visit(&mut schema, &|schema| {
        mend(schema);
        drop_patterns(schema, is_usable);
    });
    if Instant::now() >= deadline {
        return Err("it was not read within `startup_timeout`".into());
    }
    if loosened.get() {
        subschemas::visit(&mut schema, &drop_negations);
    }
    Schema::new(schema.clone()).or_else(|why| {
        // The dialect may be unknown or wrong. Draft 7 reads most of what the others mean.
        let fields = schema.as_object_mut().ok_or_else(|| why.clone())?;
        fields.insert("$schema".into(), "http://json-schema.org/draft-07/schema#".into());
        Schema::new(schema).map_err(|_| why)
    })
}

fn mend(schema: &mut Map<String, Value>) {
    schema.retain(|keyword, value| !is_absent(keyword, value) && !is_old_flag(keyword, value));
    if schema.get("type").is_some_and(|kind| allows(kind, "array")) {
        schema.entry("items").or_insert(json!({}));
    }
}

/// Serialisers write null for a field that was not set.
fn is_absent(keyword: &str, value: &Value) -> bool {
    value.is_null() && !matches!(keyword, "default" | "const")
}

/// In drafts 3 and 4.
fn is_old_flag(keyword: &str, value: &Value) -> bool {
    matches!(keyword, "required" | "exclusiveMinimum" | "exclusiveMaximum") && value.is_boolean()
}

/// Those in the syntax of the server's own language.
fn drop_patterns(schema: &mut Map<String, Value>, is_usable: impl Fn(Value) -> bool) {
    schema.retain(|keyword, value| keyword != "pattern" || is_usable(json!({ "pattern": value })));
    let Some(Value::Object(keys)) = schema.get_mut("patternProperties") else { return };
    let before = keys.len();
    keys.retain(|key, _| is_usable(json!({ "patternProperties": { key: true } })));
    if keys.len() < before {
        schema.shift_remove("additionalProperties");
    }
}

/// Under these keywords, a looser schema would make the whole stricter.
fn drop_negations(schema: &mut Map<String, Value>) {
    schema.retain(|keyword, _| {
        !matches!(&**keyword, "not" | "if") && !keyword.starts_with("unevaluated")
    });
    if let Some(branches) = schema.shift_remove("oneOf") {
        schema.entry("anyOf").or_insert(branches);
    }
}
