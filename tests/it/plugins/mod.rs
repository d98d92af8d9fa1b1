//! The `files`, `fetch`, `chart` and `time` plugins and the examples, through the real binary.

mod chart;
mod examples;
mod fetch;
mod files;
mod time;

use serde_json::Value;

#[track_caller]
fn assert_fails(result: &Value, code: &str, words: &str) {
    assert_eq!(result["code"], code, "{result}");
    assert!(result["error"].as_str().unwrap().contains(words), "no {words:?} in {result}");
}

/// One field of each object in an array.
#[track_caller]
fn each(objects: &Value, field: &str) -> Value {
    let objects = objects.as_array().unwrap_or_else(|| panic!("no array: {objects}"));
    objects.iter().map(|object| object[field].clone()).collect()
}
