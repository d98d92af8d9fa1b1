//! What an instance starts with, and what it may use.

use serde_json::json;

use super::{assert_fails, assert_works, configure, probe};
use crate::support::Project;

#[test]
fn an_instance_starts_with_nothing_but_its_grants() {
    let project = probe("").env("HOST_ONLY", "private").env("CRM_KEY", "k");
    let nothing = json!({ "env": {}, "args": [], "config": {}, "folders": [] });
    assert_eq!(project.call("environment", json!({})), nothing);

    let grants = r#"env = { REGION = "eu", KEY = { env = "CRM_KEY" } }
        dirs = [{ path = "data", at = "/data" }]"#;
    let project = configure(project.file("data/a", ""), grants);
    let values = json!({ "KEY": "k", "REGION": "eu" });
    let granted = json!({ "env": values, "args": [], "config": values, "folders": ["/data"] });
    assert_eq!(project.call("environment", json!({})), granted);
}

#[test]
fn every_call_gets_a_new_instance() {
    let program = "return [await tools.counter({}), await tools.counter({})].map(c => c.count)";
    let ran = probe("").run_with_input(&["exec", "-"], program).exits(0);
    assert_eq!(ran.json(), json!([1, 1]));
}

#[test]
fn time_is_limited_whether_spinning_or_asleep() {
    let project = probe("limits = { timeout = '300ms' }");
    assert_fails(&project.call("spin", json!({})), "timed_out", "300ms (`timeout`");
    assert_fails(&project.call("sleep", json!({ "ms": 600 })), "timed_out", "300ms (`timeout`");
    assert_works(&probe("").call("sleep", json!({ "ms": 600 })));
}

#[test]
fn each_limit_names_its_setting_and_can_be_raised() {
    let long = "x".repeat(2000);
    for (tool, arguments, code, setting, low, high) in [
        ("hog", json!({ "mib": 40 }), "out_of_memory", "memory", "'16MiB'", "'64MiB'"),
        ("flood", json!({ "bytes": 2000 }), "output_too_large", "output", "'1KiB'", "'4KiB'"),
        ("handles", json!({ "count": 50 }), "out_of_memory", "handles", "40", "60"),
        ("echo", json!({ "value": long }), "invalid_arguments", "arguments", "'1KiB'", "'4KiB'"),
    ] {
        let under =
            |limit| probe(&format!("[limits]\n{setting} = {limit}")).call(tool, arguments.clone());
        assert_fails(&under(low), code, &format!("`{setting}` under `[limits]`"));
        assert_works(&under(high));
    }
}

#[test]
fn the_limits_hold_with_no_configuration() {
    let project = probe("");
    assert_fails(&project.call("hog", json!({ "mib": 300 })), "out_of_memory", "256.0 MiB");
    assert_fails(
        &project.call("flood", json!({ "bytes": 9 << 20 })),
        "output_too_large",
        "8.0 MiB",
    );
    assert_fails(&project.call("handles", json!({ "count": 600 })), "out_of_memory", "512 handles");
}

#[test]
fn a_plugins_own_limit_overrides_the_general_one() {
    let project = probe("limits = { memory = '64MiB' }\n[limits]\nmemory = '16MiB'");
    assert_works(&project.call("hog", json!({ "mib": 40 })));
}

#[test]
fn a_crash_is_explained() {
    let project = probe("");
    assert_fails(&project.call("panic", json!({ "message": "no ledger" })), "crashed", "no ledger");
    assert_fails(&project.call("exit", json!({})), "crashed", "exited with status 1");
    assert_fails(&project.call("recurse", json!({})), "crashed", "the tool crashed");
    let failed = project.run(&["call", "fail", r#"{"message": "sold out"}"#]).exits(1);
    assert_eq!(failed.stdout, "{\"error\":\"sold out\",\"code\":\"failed\"}\n");
}

#[test]
fn what_a_guest_prints_is_bounded_and_harmless() {
    let project = probe("");
    let chatty = project.run(&["call", "chatter", r#"{"bytes": 5000000}"#]).exits(0);
    assert_eq!(chatty.stdout, "{\"done\":true}\n");
    assert!(chatty.stderr.len() < 20_000 && chatty.stderr.contains("earlier bytes left out"));

    let said = project.run(&["call", "say", r#"{"text": "\u001b[2Jhello"}"#]).says("hello");
    assert!(!said.stderr.contains('\u{1b}'), "{said:?}");
}

#[test]
fn a_log_is_shown_by_exec_and_for_a_call_that_fails() {
    let code = "await tools.say({ text: 'a'.repeat(9) }).catch((error) => error.code)";
    for (limit, output) in [(100, "done"), (1, "output_too_large")] {
        let project = probe(&format!("limits.output = {limit}"));
        project.run_with_input(&["exec", "-"], code).exits(0).says("aaaaaaaaa").says(output);
    }
}

#[test]
fn memory_that_could_not_grow_is_not_charged() {
    let component = r#"(component
        (core module $code (memory 1 2)
            (func (export "grow") (result i32) (local $tries i32)
                (loop $again
                    (drop (memory.grow (i32.const 16)))
                    (local.set $tries (i32.add (local.get $tries) (i32.const 1)))
                    (br_if $again (i32.lt_u (local.get $tries) (i32.const 1000))))
                (memory.size)))
        (core instance $core (instantiate $code))
        (func (export "grow") (result u32) (canon lift (core func $core "grow"))))"#;
    let project = Project::new().file("grow.wasm", wat::parse_str(component).unwrap());
    assert_eq!(project.run(&["--tools", "grow.wasm", "call", "grow"]).json(), json!({"result": 1}));
}
