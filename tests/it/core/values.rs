//! What goes into a call and what comes out.

use serde_json::json;

use super::{assert_fails, assert_works, probe};

#[test]
fn arguments_and_results_must_fit_their_schemas() {
    let project = probe("");
    assert_fails(&project.call("sleep", json!({ "ms": "1" })), "invalid_arguments", "`/ms`");
    assert_fails(&project.call("sleep", json!({})), "invalid_arguments", "ms");
    assert_fails(&project.call("sleep", json!([1])), "invalid_arguments", "one JSON object");
    assert_works(&project.call("sleep", json!({ "ms": 1 })));
    assert_fails(&project.call("lie", json!({})), "invalid_output", "`/count`");
}

#[test]
fn an_unknown_tool_gets_a_suggestion() {
    assert_fails(&probe("").call("ecko", json!({})), "unknown_tool", "`echo`");
}

#[test]
fn every_digit_of_a_large_integer_survives() {
    let arguments =
        r#"{"value":[9007199254740993,-9223372036854775808,123456789012345678901234567890]}"#;
    assert_eq!(probe("").run(&["call", "echo", arguments]).stdout.trim_end(), arguments);
}

#[test]
fn json_that_two_readers_could_read_differently_is_refused() {
    let project = probe("");
    let call = |arguments: &str| project.run(&["call", "echo", arguments]).json();
    assert_fails(&call(r#"{"value": 1, "value": 2}"#), "invalid_arguments", "`value` is repeated");
    let nested = |depth| format!(r#"{{"value": {}{}}}"#, "[".repeat(depth), "]".repeat(depth));
    assert_fails(&call(&nested(10_000)), "invalid_arguments", "100 deep");
    assert_works(&call(&nested(90)));
}

#[test]
fn arguments_can_come_on_stdin_as_windows_saves_them() {
    let text = "\u{feff}{\r\n  \"value\": \"é\"\r\n}\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        let ran = probe("").run_with_input(&["call", "echo", "-"], bytes);
        assert_eq!(ran.json(), json!({ "value": "é" }));
    }
}

#[test]
fn a_result_cannot_drive_the_terminal() {
    let value = json!({ "value": "\u{1b}[2J\u{9b}\u{202e}" });
    let ran = probe("").run(&["call", "echo", &value.to_string()]);
    assert!(ran.stdout.is_ascii() && !ran.stdout.contains('\u{1b}'), "{ran:?}");
    assert_eq!(ran.json(), value);
}

#[cfg(target_os = "linux")]
#[test]
fn a_result_that_cannot_be_written_is_a_failure() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let output = probe("").command(&["call", "counter"]).stdout(full).output().unwrap();
    crate::support::Ran::from(output).exits(1).says("cannot write to stdout");
}
