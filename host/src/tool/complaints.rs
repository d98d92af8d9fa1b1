//! Says where and how a value does not fit its schema.
//!
//! The validator builds every error before it hands over any, at worst one for each part of the
//! value with each part of the schema. So it is asked for less as those grow.

use std::time::Duration;

use jsonschema::{ValidationError, json::JsonTextNode};
use serde_json::{Value, json};

use super::{
    Schema,
    meter::{KEYWORD, Metered},
};
use crate::text::shorten;

/// Enough for a model to fix most of a bad call in one go.
const MOST_COMPLAINTS: usize = 5;
const MOST_ERRORS: usize = 1 << 18;
/// References can repeat a part of the schema any number of times.
const PATIENCE: Duration = Duration::from_millis(250);

pub(super) fn complaints(
    schema: &Schema,
    metered: &Metered,
    json: &str,
    value: JsonTextNode<'_>,
) -> String {
    let found = if parts(json).saturating_mul(parts(schema.json().get())) <= MOST_ERRORS {
        metered.within(PATIENCE, json.len(), |validator| {
            let errors = validator.iter_errors(value).take(MOST_COMPLAINTS);
            errors.map(complaint).collect::<Vec<_>>().join("; ")
        })
    } else {
        let mut brief = schema.value().clone();
        hide_branches(&mut brief);
        Metered::compile(&brief).ok().and_then(|brief| {
            brief.within(PATIENCE, json.len(), |it| it.validate(value).err().map(complaint))?
        })
    };
    found.unwrap_or_else(|| {
        format!("the value does not fit, and finding where takes more than {PATIENCE:?}")
    })
}

/// No fewer than the values that it holds.
fn parts(json: &str) -> usize {
    let (mut bytes, mut in_text, mut parts) = (json.bytes(), false, 1);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_text = !in_text,
            b',' | b'[' | b'{' if !in_text => parts += 1,
            _ => {}
        }
    }
    parts
}

/// Even a first error holds all those of the alternatives that failed, except under `not`.
fn hide_branches(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(hide_branches),
        Value::Object(fields) => {
            fields.values_mut().for_each(hide_branches);
            for name in ["anyOf", "oneOf"] {
                if fields.get(name).is_some_and(Value::is_array) {
                    let hidden = json!({ "not": { "not": { name: fields.remove(name) } } });
                    let all = fields.entry("allOf").or_insert(json!([]));
                    all.as_array_mut().into_iter().for_each(|all| all.push(hidden.clone()));
                }
            }
        }
        _ => {}
    }
}

fn complaint(error: ValidationError<'_>) -> String {
    let place = match error.instance_path().as_str() {
        "" => "the value".to_owned(),
        path => format!("`{}`", shorten(path, 200)),
    };
    let complaint = error.masked_with(&place).to_string();
    let complaint = match complaint.contains(KEYWORD) {
        true => format!("{place} is of a form that the schema rules out"),
        false => complaint,
    };
    let placed = complaint.contains(&place) || place == "the value";
    let complaint = shorten(&complaint, 600);
    if placed { complaint.into_owned() } else { format!("in {place}: {complaint}") }
}
