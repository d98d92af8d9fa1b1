//! A plugin's result is an object through every door. Any other type becomes `{"result": value}`.

use serde_json::{Value, json};

use super::subschemas;

/// Whether every value that fits `schema` is an object.
pub(crate) fn is_object(schema: &Value) -> bool {
    // A budget of steps ends any loop of references.
    fn within(root: &Value, schema: &Value, steps: &mut u32) -> bool {
        let Some(left) = steps.checked_sub(1) else { return false };
        *steps = left;
        let target = schema["$ref"].as_str().and_then(|to| subschemas::target(root, to));
        let mut unions = ["anyOf", "oneOf"].iter().filter_map(|name| schema[name].as_array());
        schema["type"] == "object"
            || target.is_some_and(|to| within(root, to, steps))
            || unions.any(|cases| cases.iter().all(|case| within(root, case, steps)))
    }
    within(schema, schema, &mut 256)
}

/// Whether `schema` says nothing about a value.
pub(crate) fn is_anything(schema: &Value) -> bool {
    let is_note = |name: &String| matches!(&**name, "$schema" | "title" | "description");
    *schema == true || schema.as_object().is_some_and(|fields| fields.keys().all(is_note))
}

pub(crate) fn value(json: &str) -> String {
    [r#"{"result":"#, json, "}"].concat()
}

pub(crate) fn schema(mut inner: Value) -> Value {
    const AT_ROOT: [&str; 3] = ["$schema", "$defs", "definitions"];
    fn retarget(value: &mut Value) {
        if let Some(Value::String(target)) = value.get_mut("$ref")
            && (target == "#" || target.starts_with("#/"))
            && !AT_ROOT.iter().any(|name| target.split('/').nth(1) == Some(name))
        {
            target.insert_str(1, "/properties/result");
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(retarget),
            Value::Object(fields) => fields.values_mut().for_each(retarget),
            _ => {}
        }
    }
    retarget(&mut inner);
    let mut outer = json!({
        "type": "object", "properties": {}, "required": ["result"], "additionalProperties": false,
    });
    for name in AT_ROOT {
        if let Some(moved) = inner.as_object_mut().and_then(|fields| fields.shift_remove(name)) {
            outer[name] = moved;
        }
    }
    outer["properties"]["result"] = inner;
    outer
}
