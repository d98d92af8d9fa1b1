//! Removes the nulls that a model writes for optional values that it does not want.
//!
//! It works on JSON text, so that every digit of the rest survives.

use std::borrow::Cow;

use serde_json::{Value, value::RawValue};

use super::{Item, Object, item, strict::has_type};
use crate::tool::subschemas;

/// Each level reads its text again, and no strict schema is this deep.
const DEEPEST: usize = 32;

const UNIONS: [&str; 3] = ["anyOf", "oneOf", "allOf"];

/// `json` without each null that stands where `schema` has an optional value that cannot be null.
pub(crate) fn without_absent<'a>(schema: &Value, json: &'a str) -> Cow<'a, str> {
    let pruned = serde_json::from_str(json)
        .ok()
        .and_then(|value| prune(schema, &branches(schema, [schema]), value, 0));
    pruned.map_or(json.into(), |pruned| pruned.get().to_owned().into())
}

/// None if nothing changes.
fn prune(root: &Value, schemas: &[&Value], value: &RawValue, depth: usize) -> Option<Item> {
    if depth > DEEPEST || schemas.is_empty() || !value.get().contains("null") {
        return None;
    }
    if value.get().starts_with('[') {
        let inner = branches(root, schemas.iter().filter_map(|schema| schema.get("items")));
        let elements: Vec<&RawValue> = serde_json::from_str(value.get()).ok()?;
        let pruned: Vec<_> = elements.iter().map(|e| prune(root, &inner, e, depth + 1)).collect();
        let merged = pruned.iter().zip(elements).map(|(new, old)| new.as_deref().unwrap_or(old));
        return pruned.iter().any(Option::is_some).then(|| item(&merged.collect::<Vec<_>>()));
    }
    let (object, mut changed) = (Object::parse(value.get())?, None);
    for key in object.keys() {
        let owners = || schemas.iter().filter(|schema| schema["properties"].get(key).is_some());
        let properties = || owners().map(|schema| &schema["properties"][key]);
        if let Some(inner) = object.get(key) {
            if let Some(pruned) = prune(root, &branches(root, properties()), inner, depth + 1) {
                changed.get_or_insert_with(|| Object::of(value)).set(key, &pruned);
            }
        } else if owners().any(|schema| !requires(schema, key))
            && !properties().any(|property| admits_null(root, property))
        {
            changed.get_or_insert_with(|| Object::of(value)).remove(key);
        }
    }
    changed.as_ref().map(item)
}

fn requires(schema: &Value, key: &str) -> bool {
    schema["required"].as_array().is_some_and(|names| names.iter().any(|name| name == key))
}

pub(super) fn admits_null(root: &Value, schema: &Value) -> bool {
    branches(root, [schema]).into_iter().any(|branch| {
        UNIONS.iter().chain(&["$ref"]).all(|key| branch.get(key).is_none())
            && (branch.get("type").is_none() || has_type(branch, "null"))
            && branch["enum"].as_array().is_none_or(|choices| choices.contains(&Value::Null))
            && branch.get("const").is_none_or(Value::is_null)
    })
}

/// These schemas, and all that they refer to or are a union of, once each.
fn branches<'a>(root: &'a Value, schemas: impl IntoIterator<Item = &'a Value>) -> Vec<&'a Value> {
    let (mut found, mut waiting) = (Vec::new(), Vec::from_iter(schemas));
    let mut seen = std::collections::HashSet::new();
    while let Some(schema) = waiting.pop() {
        if seen.insert(std::ptr::from_ref(schema)) {
            waiting.extend(schema["$ref"].as_str().and_then(|to| subschemas::target(root, to)));
            waiting.extend(UNIONS.iter().filter_map(|key| schema[key].as_array()).flatten());
            found.push(schema);
        }
    }
    found
}
