//! Finding, describing and caching plugins.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use serde_json::json;

use super::{assert_fails, assert_works, configure, probe};
use crate::support::{Project, Ran, repository};

const STOCK: [&str; 5] =
    ["--tools", "builtin:inventory", "call", "get_inventory", r#"{"sku": "sku_123"}"#];

fn inventory() -> Vec<u8> {
    fs::read(repository("tools-wasm/inventory.wasm")).unwrap()
}

/// A component with `imports`, whose one function gives 7 once `start` has run.
fn seven(imports: &str, start: &str) -> Vec<u8> {
    let text = format!(
        r#"(component {imports}
            (core module $code (func $start {start}) (start $start)
                (func (export "seven") (result i32) (i32.const 7)))
            (core instance $core (instantiate $code))
            (func (export "seven") (result u32) (canon lift (core func $core "seven"))))"#
    );
    wat::parse_str(text).unwrap()
}

#[test]
fn a_file_that_is_no_plugin_is_named_with_its_cure() {
    let unknown = seven(r#"(import "acme:ledger/books" (instance (export "open" (func))))"#, "");
    for (bytes, cause, cure) in [
        (wat::parse_str("(module)").unwrap(), "core module", "wasm32-wasip2"),
        (inventory()[..5000].to_vec(), "truncated", "download or build"),
        (b"<html>".to_vec(), "not WebAssembly", "download or build"),
        (unknown, "acme:ledger/books", "remove the import"),
    ] {
        let project = Project::new().file("tools/odd.wasm", bytes);
        project
            .run(&["tools", "--tools", "tools"])
            .exits(2)
            .says("odd.wasm")
            .says(cause)
            .says(cure);
    }
}

#[test]
fn unused_imports_of_an_older_wasi_need_no_grant() {
    let imports = r#"
        (import "wasi:random/random@0.2.0" (instance (export "get-random-u64" (func (result u64)))))
        (import "wasi:sockets/network@0.2.3" (instance (export "network" (type (sub resource)))))
        (import "wasi:http/types@0.2.1" (instance (export "fields" (type (sub resource)))))"#;
    let project = Project::new().file("old.wasm", seven(imports, ""));
    assert_eq!(
        project.run(&["--tools", "old.wasm", "call", "seven"]).json(),
        json!({ "result": 7 })
    );
}

#[test]
fn two_tools_of_one_name_are_refused_but_one_file_named_twice_is_not() {
    let project =
        Project::new().file("tools/a.wasm", inventory()).file("tools/b.wasm", inventory());
    project
        .run(&["tools", "--tools", "tools"])
        .exits(2)
        .says("a.wasm")
        .says("b.wasm")
        .says("hint:");
    project
        .run(&["tools", "--tools", "tools/a.wasm", "--tools", "./tools/../tools/a.wasm"])
        .exits(0);
}

#[test]
fn the_limits_hold_while_a_plugin_starts_and_describes_itself() {
    let project = Project::new().file("slow.wasm", seven("", "(loop (br 0))"));
    let project = project.config("[limits]\ntimeout = '200ms'");
    let ran = project.run(&["--tools", "slow.wasm", "call", "seven"]);
    assert_fails(&ran.json(), "timed_out", "200ms");

    // A new cache, or the description would be read from it.
    let project = Project::new().config("[limits]\nmemory = '64KiB'");
    let project = with_own_cache(project);
    project.run(&STOCK).exits(2).says("cannot describe its tools").says("`memory` under");
    project.config("").run(&STOCK).exits(0);
}

fn with_own_cache(project: Project) -> Project {
    let cache = project.path("cache");
    project.env("XDG_CACHE_HOME", cache)
}

#[test]
fn a_warm_start_neither_compiles_nor_runs_a_guest_and_a_damaged_cache_is_rebuilt() {
    let project = with_own_cache(Project::new());
    project.run(&STOCK).exits(0).says("compiling inventory");
    assert_eq!(project.run(&STOCK).exits(0).stderr, "");
    // No guest could start in this much memory.
    let project = project.config("[limits]\nmemory = '1KiB'");
    project.run(&["tools", "--tools", "builtin:inventory"]).exits(0).says("get_demand");

    let project = project.config("");
    for file in fs::read_dir(project.path("cache/ptc-host")).unwrap() {
        fs::write(file.unwrap().path(), "damaged").unwrap();
    }
    assert_eq!(project.run(&STOCK).says("compiling").json()["available_units"], 42);
}

#[test]
fn a_cache_that_others_can_write_is_not_used() {
    let project = with_own_cache(Project::new().file("a.wasm", seven("", "")));
    let (call, cache) = (["--tools", "a.wasm", "call", "seven"], project.path("cache/ptc-host"));
    project.run(&call).exits(0);
    assert_eq!(cache.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    fs::set_permissions(&cache, fs::Permissions::from_mode(0o777)).unwrap();
    project.run(&call).exits(0).says("other users can write to it").says("compiling");
}

#[cfg(target_os = "linux")]
#[test]
fn calls_run_where_the_pool_cannot_be_reserved() {
    let project = Project::new();
    let host = project.command(&STOCK);
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -v 8000000 && exec "$@""#, "sh"]);
    limited.arg(host.get_program()).args(host.get_args());
    limited.envs(host.get_envs().filter_map(|(name, value)| Some((name, value?))));
    assert_eq!(Ran::from(limited.output().unwrap()).json()["available_units"], 42);
}

#[test]
fn grants_belong_to_one_file_and_not_to_its_stem() {
    let project = probe("env = { KEY = 'k' }").file("other/probe.wasm", inventory());
    let listed = project.run(&["tools", "--json", "--tools", "other"]).json();
    let grants_of = |name: &str| {
        let mut tools = listed["tools"].as_array().unwrap().iter();
        tools.find(|tool| tool["name"] == name).unwrap()["grants"].clone()
    };
    assert_eq!((grants_of("echo"), grants_of("get_demand")), (json!(["the value KEY"]), json!([])));
}

#[test]
fn a_need_grants_nothing_until_its_configuration_is_pasted() {
    let project = probe("").file("data/ledger", "");
    assert_fails(&project.call("needy", json!({})), "denied", "/data");
    let listed = project.run(&["tools", "--json"]).says("not offered, for lack of grants: needy");
    let pasted = listed.json()["sources"][0]["configuration"].as_str().unwrap().to_owned();
    assert_works(&project.config(&pasted).call("needy", json!({})));
}

#[test]
fn a_tool_can_be_switched_off() {
    let project = probe("[tools.counter]\nenabled = false");
    assert_eq!(project.call("counter", json!({}))["code"], "unknown_tool");
    assert_works(&configure(project, "").call("counter", json!({})));
}
