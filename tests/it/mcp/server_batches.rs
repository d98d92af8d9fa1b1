//! JSON-RPC batches over stdio.

use serde_json::{Value, json};

use super::{peer::Peer, with_probe};

pub fn call(id: usize, tool: &str, arguments: Value) -> Value {
    let params = json!({ "name": tool, "arguments": arguments });
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params })
}

pub fn notification() -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/roots/list_changed" })
}

/// Two calls, a notification and a broken request.
pub fn mixed() -> Value {
    let echo = |id| call(id, "echo", json!({ "value": id }));
    json!([echo(11), notification(), { "id": 13 }, echo(12)])
}

#[track_caller]
pub fn assert_answers_mixed(mut answers: Vec<Value>) {
    answers.sort_by_key(|answer| answer["id"].as_u64());
    let gist =
        |it: &Value| json!([it["id"], it["result"]["structuredContent"], it["error"]["code"]]);
    assert_eq!(
        Value::from_iter(answers.iter().map(gist)),
        json!([[11, { "value": 11 }, null], [12, { "value": 12 }, null], [13, null, -32600]]),
    );
}

#[test]
fn a_batch_is_answered_in_one_line() {
    let project = with_probe("");
    let mut peer = Peer::start(&project, &[]);

    peer.write(json!([notification()]));
    peer.write(mixed());

    assert_answers_mixed(serde_json::from_value(peer.read()).unwrap());
    assert_eq!(peer.request("ping", json!({}))["result"], json!({}));
}

#[test]
fn a_batch_does_not_wait_for_a_request_that_is_cancelled() {
    let project = with_probe("[limits]\ntimeout = '1h'");
    let mut peer = Peer::start(&project, &[]);
    let params = json!({ "requestId": 21 });

    peer.write(json!([call(21, "spin", json!({})), call(22, "counter", json!({}))]));
    assert_eq!(peer.request("ping", json!({}))["result"], json!({}));
    peer.write(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params }));

    let answers = peer.read();
    assert_eq!((&answers[0]["id"], &answers[1]), (&json!(22), &Value::Null), "{answers}");
}

#[test]
fn a_batch_that_is_refused_runs_nothing() {
    let project = with_probe("[tools.counter]\nmax_calls = 256");
    let mut peer = Peer::start(&project, &[]);
    let batch = |size| Value::from_iter((0..size).map(|id| call(id, "counter", json!({}))));

    peer.write(batch(257));
    assert!(peer.read()["error"]["message"].as_str().unwrap().contains("1 to 256 messages"));
    peer.write(json!([call(1, "counter", json!({})), call(1, "counter", json!({}))]));
    assert!(peer.read()["error"]["message"].as_str().unwrap().contains("one id"));
    peer.write(json!([["2.0", 1, "tools/call", { "name": "counter" }]]));
    assert_eq!(peer.read()[0]["error"]["code"], -32600);

    peer.write(batch(256));
    let answers: Vec<Value> = serde_json::from_value(peer.read()).unwrap();
    assert_eq!(answers.iter().filter(|answer| answer["result"]["isError"] == false).count(), 256);
}
