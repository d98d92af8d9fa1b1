//! Walks the schemas inside a schema, and not the values that only look like one.

use serde_json::{Map, Value};

/// Keywords whose value is a schema or a list of schemas.
const HOLD_SCHEMAS: &[&str] = &[
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
];
/// Keywords whose value maps names to schemas.
pub(super) const NAME_SCHEMAS: &[&str] = &[
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
];

/// Calls `change` on a schema, and then on each that it holds.
pub(crate) fn visit(schema: &mut Value, change: &impl Fn(&mut Map<String, Value>)) {
    let fields = match schema {
        Value::Object(fields) => fields,
        Value::Array(schemas) => return schemas.iter_mut().for_each(|it| visit(it, change)),
        _ => return,
    };
    change(fields);
    for (keyword, value) in fields {
        if HOLD_SCHEMAS.contains(&keyword.as_str()) {
            visit(value, change);
        } else if let (true, Value::Object(named)) =
            (NAME_SCHEMAS.contains(&keyword.as_str()), value)
        {
            named.values_mut().for_each(|it| visit(it, change));
        }
    }
}

/// What a `$ref` points to, if that is a part of `root`.
pub(crate) fn target<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?);
    root.pointer(&pointer.decode_utf8_lossy())
}

/// Whether the value of a `type` keyword allows the type `name`.
pub(crate) fn allows(kind: &Value, name: &str) -> bool {
    kind == name || kind.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == name))
}
