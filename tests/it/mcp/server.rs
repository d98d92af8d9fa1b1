//! `ptc-host mcp` over stdio.

use std::fs;

use serde_json::{Value, json};

use super::{
    eventually,
    peer::{Peer, handshake, stateless, text},
    with_probe,
};
use crate::support::{Project, Web};

const INVENTORY: &[&str] = &["--tools", "builtin:inventory"];

#[test]
fn a_result_fits_its_schema_and_comes_as_data_and_as_text() {
    let project = with_probe("");
    let mut peer = Peer::start(&project, INVENTORY);
    let tools = peer.tools();

    for (tool, arguments) in
        [("get_inventory", json!({ "sku": "sku_123" })), ("picture", json!({}))]
    {
        let result = peer.call(tool, arguments);
        assert!(jsonschema::is_valid(&tools[tool]["outputSchema"], &result["structuredContent"]));
        assert_eq!(text(&result), result["structuredContent"]);
    }
    assert_eq!(
        text(&peer.call("get_inventory", json!({ "sku": "sku_123" })))["available_units"],
        42
    );
    let picture = &peer.call("picture", json!({}))["content"][1];
    assert_eq!((&picture["type"], &picture["mimeType"]), (&json!("image"), &json!("image/png")));
    peer.finish();
    project.run(&["audit", "--json"]).exits(0).says("get_inventory");
}

#[test]
fn a_failure_is_a_result_that_a_model_can_read() {
    let project = with_probe("");
    let mut peer = Peer::start(&project, &[]);
    for (tool, arguments, code) in [
        ("fail", json!({ "message": "no" }), "failed"),
        ("fail", json!([1]), "invalid_arguments"),
        ("panic", json!({ "message": "no" }), "crashed"),
        ("run_program", json!({ "source": "1" }), "invalid_arguments"),
    ] {
        let result = peer.call(tool, arguments);
        assert_eq!((&result["isError"], &text(&result)["code"]), (&json!(true), &json!(code)));
        assert_eq!(result.get("structuredContent"), None);
    }
    let unknown = peer.call("nothing", json!({}));
    assert_eq!(
        (&unknown["code"], &unknown["data"]["code"]),
        (&json!(-32602), &json!("unknown_tool"))
    );
}

#[test]
fn hints_come_from_the_grants() {
    let web = Web::ok();
    let http = format!("http = ['{}']", web.origin);
    for (grants, read_only, open_world) in [
        ("dirs = [{ path = 'data', at = '/data' }]", true, false),
        ("dirs = [{ path = 'data', at = '/data', write = true }]", false, false),
        (&http, true, true),
    ] {
        let project = with_probe(grants).file("data/a.txt", "");
        let tools = Peer::start(&project, &[]).tools();
        for tool in ["echo", "run_program"] {
            let hints = &tools[tool]["annotations"];
            assert_eq!(hints["readOnlyHint"], read_only, "{grants}");
            assert_eq!(hints["openWorldHint"], open_world, "{grants}");
        }
    }
}

#[test]
fn a_client_is_held_to_the_callers_of_a_tool() {
    let project = with_probe("");
    let mut peer = Peer::start(&project, &[]);

    assert!(!peer.tools().contains_key("programs_only"));
    assert!(!peer.call("programs_only", json!({})).to_string().contains("done"));

    let result = peer.call("run_program", json!({ "code": "await tools.programs_only({})" }));
    assert!(result["isError"] == false && text(&result).to_string().contains("done"), "{result}");
}

#[test]
fn every_digit_reaches_the_tool_and_comes_back() {
    let project = with_probe("");
    let mut peer = Peer::start(&project, &[]);
    let value = r#"{"value":[9007199254740993,123456789012345678901234567890]}"#;

    peer.write(format!(
        r#"{{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{{"name":"echo","arguments":{value}}}}}"#
    ));

    let reply = peer.read_line();
    assert!(reply.contains(&format!(r#""structuredContent":{value}"#)), "{reply}");
    assert_eq!(
        serde_json::from_str::<Value>(&reply).unwrap()["result"]["content"][0]["text"],
        value
    );
}

#[test]
fn broken_lines_are_answered_and_the_connection_goes_on() {
    let project = Project::new();
    let mut peer = Peer::start(&project, INVENTORY);
    for (line, code, id) in [
        ("{not json".to_owned(), -32700, Value::Null),
        ("[]".to_owned(), -32600, Value::Null),
        (r#"{"jsonrpc": "2.0", "id": null, "method": "ping"}"#.to_owned(), -32600, Value::Null),
        (r#"{"jsonrpc": "2.0", "id": 1.5, "method": "ping"}"#.to_owned(), -32600, Value::Null),
        (r#"{"id": 7, "method": "tools/list"}"#.to_owned(), -32600, json!(7)),
        (r#"{"jsonrpc": "2.0", "id": 8, "method": "tools/call"}"#.to_owned(), -32602, json!(8)),
        (r#"{"jsonrpc": "2.0", "id": 9, "method": "dance"}"#.to_owned(), -32601, json!(9)),
        (format!(r#"{{"id": 10, "params": "{}"}}"#, "x".repeat(16 << 20)), -32600, json!(10)),
    ] {
        peer.write("");
        peer.write(line);
        let reply = peer.read();
        assert_eq!((&reply["error"]["code"], &reply["id"]), (&json!(code), &id), "{reply}");
    }
    assert_eq!(peer.call("get_demand", json!({ "sku": "sku_123" }))["isError"], false);
}

#[test]
fn cancelling_a_call_stops_its_guest() {
    let project =
        with_probe("[limits]\nconcurrency = 1\ntimeout = '1h'\n[programs]\ntimeout = '1h'");
    let mut peer = Peer::start(&project, &[]);
    let code = json!({ "code": "await tools.spin({})" });
    for (tool, arguments) in [("spin", json!({})), ("run_program", code)] {
        let started = || project.run(&["audit", "--json"]).stdout.matches("\"spin\"").count();
        let before = started();
        let id = peer.send("tools/call", json!({ "name": tool, "arguments": arguments }));
        eventually("the guest starts", || started() > before);

        let params = json!({ "requestId": id });
        peer.write(
            json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params }),
        );

        // There is one permit, so this is answered only if the guest has given it back.
        assert_eq!(text(&peer.call("counter", json!({}))), json!({ "count": 1 }));
    }
}

#[test]
fn the_server_exits_when_stdin_closes_even_during_a_call() {
    let project = with_probe("[limits]\ntimeout = '1h'");
    Peer::spawn(&project, &[]).finish();

    let mut peer = Peer::start(&project, &[]);
    peer.send("tools/call", json!({ "name": "spin" }));
    peer.finish();
}

#[test]
fn requests_that_are_piped_in_are_all_answered() {
    let project = Project::new();
    let mut peer = Peer::spawn(&project, INVENTORY);
    peer.send("initialize", handshake(json!({})));
    peer.read();
    peer.call("get_demand", json!({ "sku": "sku_123" }));
    for _ in 0..1500 {
        peer.send("tools/call", json!({ "name": "get_demand", "arguments": { "sku": "sku_123" } }));
    }
    peer.child.stdin.take();

    assert!((0..1500).all(|_| peer.read()["result"]["structuredContent"]["requested_units"] == 31));
}

#[test]
fn the_handshake_does_not_wait_for_the_tools() {
    // The host cannot finish starting while this server keeps it waiting.
    let stalling = "[mcp.slow]\ncommand = ['sh', '-c', 'while read -r _; do :; done']\n\
                    tools = ['*']\nstartup_timeout = '1h'";
    let project = with_probe(stalling);
    let mut peer = Peer::start(&project, &[]);
    assert_eq!(peer.request("ping", json!({}))["result"], json!({}));
    peer.finish();
}

#[test]
fn a_second_start_compiles_nothing() {
    let project = Project::new();
    let cache = project.path("cache");
    let project = project.env("XDG_CACHE_HOME", &cache);
    let params = json!({ "name": "get_demand", "arguments": { "sku": "sku_123" }, "_meta": stateless(json!({})) });
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    let start = || project.run_with_input(&[&["mcp"], INVENTORY].concat(), request.to_string());

    let first = start().exits(0).says("requested_units");
    assert!(first.stderr.to_lowercase().contains("compiling"), "{first:?}");
    assert!(fs::read_dir(&cache).unwrap().count() > 0);
    assert_eq!(start().exits(0).says("requested_units").stderr, "");
}

#[test]
fn a_fault_in_the_configuration_ends_the_server() {
    Project::new().run(&["mcp", "--tools", "missing.wasm"]).exits(2).says("missing.wasm");
}
