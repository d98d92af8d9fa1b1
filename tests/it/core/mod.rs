//! The sandbox, grants and rules, watched through a plugin that misbehaves on request.

mod approvals;
mod certificates;
mod configuration;
mod folders;
mod http;
mod limits;
mod loading;
mod rules;
mod secrets;
#[cfg(target_os = "linux")]
mod stress;
mod values;

use serde_json::Value;

use crate::support::{configure, probe};

#[track_caller]
fn assert_fails(result: &Value, code: &str, saying: &str) {
    let error = result["error"].as_str().unwrap_or_default();
    assert!(
        result["code"] == code && error.contains(saying),
        "not {code} with {saying:?}: {result}"
    );
}

#[track_caller]
fn assert_works(result: &Value) {
    assert!(result.get("code").is_none(), "{result}");
}
