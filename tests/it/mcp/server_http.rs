//! `ptc-host mcp --listen`.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    time::Duration,
};

use reqwest::{RequestBuilder, StatusCode};
use serde_json::{Value, json};

use super::{
    peer::{handshake, stateless, text},
    server_batches::{assert_answers_mixed, mixed, notification},
    with_probe,
};
use crate::support::Project;

const KEYS: &str = "[serve.keys]\nreporting = { env = 'FIRST' }\nbilling = { env = 'SECOND' }\n";

struct Listening {
    child: Child,
    url: String,
}

fn with_keys(more: &str) -> Project {
    with_probe(&format!("{more}\n{KEYS}")).env("FIRST", "first-key").env("SECOND", "second-key")
}

impl Listening {
    fn start(project: &Project, flags: &[&str]) -> Self {
        let mut command = project.command(&[&["mcp", "--json", "--listen", "0"], flags].concat());
        let mut child = command.stderr(Stdio::inherit()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().into();
        Self { child, url }
    }

    fn post(&self, method: &str, params: Value) -> RequestBuilder {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        client
            .post(&self.url)
            .timeout(Duration::from_secs(180))
            .header("accept", "application/json, text/event-stream")
            .json(&message)
    }

    /// A call with no session.
    fn call(&self, tool: &str) -> RequestBuilder {
        self.post("tools/call", json!({ "name": tool, "_meta": stateless(json!({})) }))
            .header("mcp-protocol-version", "2026-07-28")
            .header("mcp-method", "tools/call")
            .header("mcp-name", tool)
    }

    /// A host that uses this one as its server.
    fn client(&self, key: &str) -> Project {
        Project::new().config(&format!(
            "[mcp.s]\nurl = '{}'\nheaders = {{ Authorization = 'Bearer {key}' }}\n\
             tools = ['*']\napproval = 'never'",
            self.url,
        ))
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

async fn status(request: RequestBuilder) -> StatusCode {
    request.send().await.unwrap().status()
}

async fn data(request: RequestBuilder) -> Value {
    text(&request.send().await.unwrap().json::<Value>().await.unwrap()["result"])
}

#[tokio::test]
async fn going_without_a_key_takes_a_flag() {
    let project = with_probe("");
    project.run(&["mcp", "--listen", "127.0.0.1:0"]).exits(2).says("[serve.keys]");

    let server = Listening::start(&project, &["--no-auth"]);
    assert_eq!(data(server.call("counter")).await, json!({ "count": 1 }));
}

#[test]
fn keys_must_be_set_and_distinct() {
    let listen = ["mcp", "--listen", "0"];
    with_probe(KEYS).env("FIRST", "same-key").run(&listen).exits(2).says("`SECOND` is not set");
    with_keys("").env("SECOND", "first-key").run(&listen).exits(2).says("the same key");
}

#[tokio::test]
async fn a_request_needs_a_key_and_a_known_host_and_origin() {
    let project =
        with_keys("[serve]\nhosts = ['tools.example']\norigins = ['https://app.example']");
    let server = Listening::start(&project, &[]);
    let keyed = || server.call("counter").bearer_auth("first-key");

    assert_eq!(status(server.call("counter")).await, 401);
    assert_eq!(status(server.call("counter").bearer_auth("first-ke")).await, 401);
    for (header, value, expected) in [
        ("host", "evil.example", 403),
        ("origin", "https://evil.example", 403),
        ("origin", "https://app.example:8443", 403),
        ("origin", "http://localhost:1", 403),
        ("origin", "null", 403),
        ("host", "tools.example", 200),
        ("origin", "https://app.example", 200),
        ("origin", server.url.trim_end_matches("/mcp"), 200),
    ] {
        assert_eq!(status(keyed().header(header, value)).await, expected, "{header}: {value}");
    }
    super::eventually("the caller is on record", || {
        project.run(&["audit", "--json"]).stdout.contains("reporting")
    });
}

#[tokio::test]
async fn a_session_belongs_to_the_caller_who_opened_it() {
    let project = with_keys("");
    let server = Listening::start(&project, &[]);
    let opened = server.post("initialize", handshake(json!({}))).bearer_auth("first-key").send();
    let session = opened.await.unwrap().headers()["mcp-session-id"].clone();
    let ping =
        |key| server.post("ping", json!({})).header("mcp-session-id", &session).bearer_auth(key);

    assert_eq!(status(ping("second-key")).await, 404);
    assert_eq!(status(ping("first-key")).await, 200);
}

#[tokio::test]
async fn a_cap_on_calls_follows_the_caller_across_connections() {
    let project = with_keys("[tools.counter]\nmax_calls = 2");
    let server = Listening::start(&project, &[]);
    let reconnecting = || server.client("first-key").call("s_counter", json!({}));

    assert_eq!(reconnecting(), json!({ "count": 1 }));
    assert_eq!(data(server.call("counter").bearer_auth("first-key")).await["count"], 1);

    assert!(reconnecting()["error"].as_str().unwrap().contains("denied"));
    assert_eq!(data(server.call("counter").bearer_auth("first-key")).await["code"], "denied");
    assert_eq!(data(server.call("counter").bearer_auth("second-key")).await["count"], 1);
}

#[tokio::test]
async fn every_digit_comes_back_as_json_and_as_an_event() {
    let project = with_probe("");
    let server = Listening::start(&project, &["--no-auth"]);
    let value = r#"{"value":123456789012345678901234567890}"#;
    let message = |meta: Value| {
        let params = format!(r#"{{"name":"echo","arguments":{value},"_meta":{meta}}}"#);
        format!(r#"{{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{params}}}"#)
    };
    let opened = server.post("initialize", handshake(json!({}))).send().await.unwrap();
    let in_session =
        server.post("", json!({})).header("mcp-session-id", &opened.headers()["mcp-session-id"]);

    for request in [
        server.call("echo").body(message(stateless(json!({})))),
        in_session.body(message(json!({}))),
    ] {
        let reply = request.send().await.unwrap().text().await.unwrap();
        assert!(reply.contains(&format!(r#""structuredContent":{value}"#)), "{reply}");
    }
}

#[tokio::test]
async fn a_batch_is_answered_in_one_stream_in_the_revision_that_has_batches() {
    let project = with_probe("");
    let server = Listening::start(&project, &["--no-auth"]);
    let mut hello = handshake(json!({}));
    hello["protocolVersion"] = json!("2025-03-26");
    let opened = server.post("initialize", hello).send().await.unwrap();
    let session = opened.headers()["mcp-session-id"].to_str().unwrap();
    let send = |batch: Value| server.post("", json!({})).json(&batch);
    let within = |session, batch| send(batch).header("mcp-session-id", session);

    assert_eq!(status(send(mixed())).await, 400);
    assert_eq!(status(within("unknown", mixed())).await, 404);
    for batch in [mixed(), json!([1]), json!([])] {
        assert_eq!(status(within(session, batch).header("host", "other.example")).await, 403);
    }
    let later = within(session, mixed()).header("mcp-protocol-version", "2025-06-18");
    assert_eq!(status(later).await, 400);
    assert_eq!(status(within(session, json!([notification()]))).await, 202);

    let events = within(session, mixed()).send().await.unwrap().text().await.unwrap();
    let answers = events.lines().filter_map(|line| line.strip_prefix("data: "));
    assert_answers_mixed(answers.map(|json| serde_json::from_str(json).unwrap()).collect());
}

#[tokio::test]
async fn every_event_holds_a_message_as_older_clients_expect() {
    let project = with_probe("");
    let server = Listening::start(&project, &["--no-auth"]);
    let opened = server.post("initialize", handshake(json!({}))).send().await.unwrap();
    let ping = server.post("ping", json!({}));
    let ping = ping.header("mcp-session-id", &opened.headers()["mcp-session-id"]);

    for reply in [opened, ping.send().await.unwrap()] {
        let events = reply.text().await.unwrap();
        assert!(events.starts_with("data: {") && events.matches("data:").count() == 1, "{events}");
    }
}

#[tokio::test]
async fn hanging_up_on_a_call_with_no_session_stops_its_guest() {
    let project = with_probe("[limits]\nconcurrency = 1\ntimeout = '1h'");
    let server = Listening::start(&project, &["--no-auth"]);
    let started = async {
        while !project.run(&["audit", "--json"]).stdout.contains("spin") {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };

    tokio::select! {
        ended = server.call("spin").send() => panic!("it ended by itself: {ended:?}"),
        () = started => {}
    }

    // There is one permit, so this is answered only if the guest has given it back.
    assert_eq!(data(server.call("counter")).await, json!({ "count": 1 }));
}

#[tokio::test]
async fn a_browser_is_told_that_a_listed_page_may_call() {
    let project = with_keys("[serve]\norigins = ['https://app.example']");
    let server = Listening::start(&project, &[]);
    for (page, allowed) in [("https://app.example", true), ("https://other.example", false)] {
        let (client, request) = server.call("counter").header("origin", page).build_split();
        let mut request = request.unwrap();
        *request.method_mut() = reqwest::Method::OPTIONS;

        let reply = client.execute(request).await.unwrap();

        assert_eq!(reply.headers().contains_key("access-control-allow-origin"), allowed);
    }
}

#[tokio::test]
async fn only_an_approver_is_asked_once_there_are_any() {
    let project =
        with_keys("[tools.counter]\napproval = 'always'\n[serve]\napprovers = ['billing']");
    let server = Listening::start(&project, &[]);
    let is_asked = async |key| {
        let params = json!({ "name": "counter", "_meta": stateless(json!({ "elicitation": {} })) });
        let call = server
            .post("tools/call", params)
            .headers(server.call("counter").build().unwrap().headers().clone());
        call.bearer_auth(key).send().await.unwrap().text().await.unwrap().contains("requestState")
    };

    assert_eq!([is_asked("first-key").await, is_asked("second-key").await], [false, true]);
}
