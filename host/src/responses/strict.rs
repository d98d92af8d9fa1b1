//! Converts a JSON Schema to the subset that a service can decode strictly.
//!
//! There every property is required, so an optional one becomes nullable, and `nulls` undoes that
//! in what the model writes. A schema that would lose a meaning or a rule is not converted.

use serde_json::{Map, Value, json};

use super::nulls::admits_null;

const FORMATS: &[&str] =
    &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

const CONSTRAINTS: &[&str] = &[
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minItems",
    "maxItems",
];

/// How much a service's strict mode takes.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    constraints: bool,
    depth: usize,
    properties: usize,
    /// Whether an optional property may become a nullable one.
    optionals: bool,
}

impl Dialect {
    pub const OPENAI: Self =
        Self { constraints: true, depth: 10, properties: 5000, optionals: true };
    pub const AZURE: Self = Self { constraints: false, depth: 5, properties: 100, optionals: true };

    /// For a tool's result, in which nothing would turn an absent property into a null.
    pub fn for_results(self) -> Self {
        Self { optionals: false, ..self }
    }
}

pub(crate) fn strict(schema: &Value, dialect: Dialect) -> Option<Value> {
    if schema["type"] != "object" || schema.get("anyOf").is_some() {
        return None;
    }
    let mut conversion = Conversion { root: schema, dialect, properties: 0, choices: 0 };
    let converted = conversion.convert(schema, 1)?;
    // Past 250 choices, the service's limits on their length come into play.
    (conversion.properties <= dialect.properties && conversion.choices <= 250).then_some(converted)
}

struct Conversion<'a> {
    root: &'a Value,
    dialect: Dialect,
    properties: usize,
    choices: usize,
}

impl Conversion<'_> {
    fn convert(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let (mut kept, mut notes) = (Map::new(), Vec::new());
        for (key, value) in schema.as_object()? {
            let value = match key.as_str() {
                "type" | "title" | "description" | "const" => value.clone(),
                "properties" | "required" | "additionalProperties" => continue,
                "$schema" | "$comment" => continue,
                "enum" => {
                    self.choices += value.as_array()?.len();
                    value.clone()
                }
                "$ref" if is_plain_reference(value.as_str()?) => value.clone(),
                "items" => self.convert(value, depth + 1)?,
                "anyOf" => value
                    .as_array()?
                    .iter()
                    .map(|v| self.convert(v, depth))
                    .collect::<Option<_>>()?,
                "$defs" | "definitions" => {
                    let each = |(name, v): (&String, _)| Some((name.clone(), self.convert(v, 2)?));
                    Value::Object(value.as_object()?.iter().map(each).collect::<Option<_>>()?)
                }
                "format" if self.dialect.constraints && FORMATS.contains(&value.as_str()?) => {
                    value.clone()
                }
                // A number's format, such as `uint32`, only repeats its type and bounds.
                "format" if has_type(schema, "integer") || has_type(schema, "number") => continue,
                "default" | "examples" | "deprecated" => {
                    notes.push(format!("({key}: {value})"));
                    continue;
                }
                key if self.dialect.constraints && CONSTRAINTS.contains(&key) => value.clone(),
                _ => return None,
            };
            kept.insert(key.clone(), value);
        }
        let typed = ["type", "anyOf", "$ref"].iter().filter(|key| kept.contains_key(**key)).count();
        if typed != 1 || has_type(schema, "array") && !kept.contains_key("items") {
            return None;
        }
        if has_type(schema, "object") {
            self.close(schema, depth, &mut kept)?;
        } else if schema.get("properties").or(schema.get("required")).is_some() {
            return None;
        }
        if !notes.is_empty() {
            notes.splice(..0, schema["description"].as_str().map(str::to_owned));
            kept.insert("description".into(), notes.join(" ").into());
        }
        // A reference may have nothing beside it.
        if kept.len() > 1
            && let Some(target) = kept.shift_remove("$ref")
        {
            kept.insert("anyOf".into(), json!([{ "$ref": target }]));
        }
        Some(kept.into())
    }

    fn close(&mut self, schema: &Value, depth: usize, kept: &mut Map<String, Value>) -> Option<()> {
        let declared = schema["properties"].as_object().into_iter().flatten();
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let mut properties = Map::new();
        for (name, property) in declared {
            let mut converted = self.convert(property, depth + 1)?;
            if !required.iter().any(|required| required == name) {
                // Null already means something of its own, so it cannot stand for absent.
                if !self.dialect.optionals || admits_null(self.root, property) {
                    return None;
                }
                converted = nullable(converted);
            }
            properties.insert(name.clone(), converted);
        }
        // An object that lists no properties, and does not forbid others, is a free map.
        let closed =
            schema.get("additionalProperties").map_or(!properties.is_empty(), |v| v == false);
        let complete =
            required.iter().all(|n| n.as_str().is_some_and(|n| properties.contains_key(n)));
        self.properties += properties.len();
        let names: Value = properties.keys().cloned().collect();
        kept.insert("properties".into(), properties.into());
        kept.insert("required".into(), names);
        kept.insert("additionalProperties".into(), false.into());
        (closed && complete && depth <= self.dialect.depth).then_some(())
    }
}

fn nullable(mut schema: Value) -> Value {
    if let Some(branches) = schema.get_mut("anyOf").and_then(Value::as_array_mut) {
        branches.push(json!({"type": "null"}));
    } else if schema["type"].is_string() && schema.get("const").is_none() {
        schema["type"] = json!([schema["type"], "null"]);
        if let Some(choices) = schema.get_mut("enum").and_then(Value::as_array_mut) {
            choices.push(Value::Null);
        }
    } else {
        return json!({"anyOf": [schema, {"type": "null"}]});
    }
    schema
}

fn is_plain_reference(target: &str) -> bool {
    let name = target.strip_prefix("#/$defs/").or(target.strip_prefix("#/definitions/"));
    target == "#" || name.is_some_and(|name| !name.contains(['/', '%']))
}

pub(super) fn has_type(schema: &Value, name: &str) -> bool {
    crate::tool::subschemas::allows(&schema["type"], name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::responses::{arbitrary_json, without_absent};

    fn with_property(property: Value) -> Value {
        json!({"type": "object", "properties": {"a": property}})
    }

    #[test]
    fn optional_properties_become_nullable_and_come_back_absent() {
        let schema = json!({
            "type": "object",
            "properties": {
                "id": {"type": "integer"},
                "status": {"type": "string", "enum": ["open"], "default": "open"},
                "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}},
                "note": {"type": ["string", "null"]},
            },
            "required": ["id", "note"],
            "$defs": {"Line": {"type": "object", "properties": {"n": {"type": "number"}}}},
        });
        let written = r#"{"id":123456789012345678901234567890,"status":null,"lines":[{"n":null},{"n":1.10}],"note":null}"#;

        let converted = strict(&schema, Dialect::AZURE).unwrap();

        assert_eq!(converted["required"], json!(["id", "status", "lines", "note"]));
        assert_eq!(converted["properties"]["status"]["description"], r#"(default: "open")"#);
        assert!(jsonschema::is_valid(&converted, &serde_json::from_str(written).unwrap()));
        assert_eq!(
            without_absent(&schema, written),
            r#"{"id":123456789012345678901234567890,"lines":[{},{"n":1.10}],"note":null}"#
        );
    }

    #[test]
    fn a_schema_that_would_lose_something_is_left_alone() {
        for property in [
            json!({"type": ["string", "null"]}),
            json!({"type": "object"}),
            json!({"type": "object", "additionalProperties": {"type": "string"}}),
            json!({"type": "array"}),
            json!({"type": "string", "minLength": 1}),
            json!({"oneOf": [{"type": "string"}]}),
            json!({}),
            json!(true),
        ] {
            assert_eq!(
                strict(&with_property(property.clone()), Dialect::OPENAI),
                None,
                "{property}"
            );
        }
        let bounded = with_property(json!({"type": "integer", "minimum": 1}));
        assert!(strict(&bounded, Dialect::OPENAI).is_some());
        assert!(strict(&bounded, Dialect::AZURE).is_none());
    }

    const WORDS: &[&str] = &[
        "#",
        "$ref",
        "a",
        "anyOf",
        "array",
        "enum",
        "items",
        "null",
        "object",
        "properties",
        "required",
        "string",
        "type",
    ];

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_schema_converts_for_good_and_only_nulls_are_removed(
            property in arbitrary_json(WORDS),
            value in arbitrary_json(WORDS),
        ) {
            let schema = with_property(property);
            if let Some(converted) = strict(&schema, Dialect::OPENAI) {
                assert_eq!(strict(&converted, Dialect::OPENAI).as_ref(), Some(&converted));
            }
            let written = json!({ "a": value }).to_string();
            let kept = without_absent(&schema, &written);
            assert!(written.contains(":null") || kept == written);
        }
    }
}
