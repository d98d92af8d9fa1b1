//! JSON Schemas from Rust types, in the plain form that model services accept.

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Value, json};

pub fn input_schema<T: JsonSchema>() -> Value {
    let mut schema = generate::<T>(SchemaSettings::draft2020_12().for_deserialize());
    if schema.get("additionalProperties") == Some(&Value::Bool(false)) {
        schema.ensure_object().entry("properties").or_insert(json!({}));
    }
    let mut schema = schema.to_value();
    refuse_unknown_fields(&mut schema, true);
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
///
/// A schema is not `whole` if it is a branch of one that has fields of its own, as `flatten` makes.
fn refuse_unknown_fields(schema: &mut Value, whole: bool) {
    const HOLD_FIELDS: [&str; 7] = [
        "properties",
        "additionalProperties",
        "unevaluatedProperties",
        "allOf",
        "anyOf",
        "oneOf",
        "$ref",
    ];
    let Some(keywords) = schema.as_object_mut() else { return };
    let holders = HOLD_FIELDS.iter().filter(|keyword| keywords.contains_key(**keyword));
    let alone = whole && holders.count() == 1;
    if alone && keywords.contains_key("properties") {
        keywords.insert("additionalProperties".into(), false.into());
    }
    for (keyword, value) in keywords {
        let whole = match keyword.as_str() {
            "allOf" => false,
            "anyOf" | "oneOf" => alone,
            _ => true,
        };
        let inner = match (keyword.as_str(), value) {
            ("properties" | "patternProperties", Value::Object(named)) => {
                named.values_mut().collect()
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(all)) => {
                all.iter_mut().collect()
            }
            ("items" | "additionalProperties", one) => vec![one],
            _ => Vec::new(),
        };
        inner.into_iter().for_each(|inner| refuse_unknown_fields(inner, whole));
    }
}

#[cfg(test)]
#[expect(dead_code)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[derive(JsonSchema)]
    #[serde(tag = "kind")]
    enum Act {
        Refund { amount: Option<u32> },
    }

    #[derive(JsonSchema)]
    struct Order {
        id: u32,
        #[serde(flatten)]
        act: Act,
    }

    #[test]
    fn a_variant_is_closed_unless_its_object_has_other_fields() {
        let closings = |schema: Value| schema.to_string().matches(r#"erties":false"#).count();

        assert_eq!(closings(input_schema::<HashMap<String, Option<(Act, Act)>>>()), 2);
        assert_eq!(closings(input_schema::<Order>()), 0);
    }
}
