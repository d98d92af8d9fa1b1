//! JSON Schemas from Rust types, in the plain form that model services accept.

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Value, json};

pub fn input_schema<T: JsonSchema>() -> Value {
    let mut schema = generate::<T>(SchemaSettings::draft2020_12().for_deserialize());
    if schema.get("additionalProperties") == Some(&Value::Bool(false)) {
        schema.ensure_object().entry("properties").or_insert(json!({}));
    }
    let mut schema = schema.to_value();
    refuse_unknown_fields(&mut schema);
    schema
}

/// `None` for a type that may be any JSON.
pub(crate) fn output_schema<T: JsonSchema>() -> Option<Value> {
    let schema = generate::<T>(SchemaSettings::draft2020_12().for_serialize());
    schema.as_object().is_some_and(|keywords| !keywords.is_empty()).then(|| schema.to_value())
}

fn generate<T: JsonSchema>(mut settings: SchemaSettings) -> Schema {
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    let settings = settings.with_transform(RecursiveTransform(drop_number_format));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema
}

/// Formats such as `uint32` are not standard, and strict mode refuses them.
fn drop_number_format(schema: &mut Schema) {
    let format = schema.get("format").and_then(Value::as_str).unwrap_or_default();
    if matches!(format.trim_end_matches(char::is_numeric), "int" | "uint" | "float" | "double") {
        schema.remove("format");
    }
}

/// Serde skips unknown fields, so a misspelt optional argument would be ignored in silence.
fn refuse_unknown_fields(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    let has_fields_elsewhere =
        ["allOf", "anyOf", "oneOf", "$ref"].iter().any(|keyword| keywords.contains_key(*keyword));
    if keywords.contains_key("properties") && !has_fields_elsewhere {
        keywords.entry("additionalProperties").or_insert(Value::Bool(false));
    }
    if let Some(Value::Object(properties)) = keywords.get_mut("properties") {
        properties.values_mut().for_each(refuse_unknown_fields);
    }
    keywords.get_mut("items").into_iter().for_each(refuse_unknown_fields);
}
