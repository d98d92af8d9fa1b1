//! Secrets, which the host attaches and the guest never holds.

use axum::{Router, http::HeaderMap};
use serde_json::json;

use super::{assert_fails, assert_works, probe};
use crate::support::{Project, Web};

const TOKEN: &str = "tok-4f9a81c2d07e";

/// It sends the credential back, in a header and in the body.
fn mirror() -> Web {
    Web::start(Router::new().fallback(async |headers: HeaderMap| {
        let sent = headers.get("authorization").map_or("", |value| value.to_str().unwrap());
        ([("x-mirror", sent.to_owned())], format!("you sent {sent}"))
    }))
}

fn with_secret(source: &str, own: &Web, other: &Web) -> Project {
    let (own, other) = (&own.origin, &other.origin);
    probe(&format!("http = ['{own}', '{other}']\nsecrets = [{{ {source}, to = '{own}' }}]"))
}

#[test]
fn a_secret_goes_to_its_own_origin_and_never_comes_back() {
    let (own, other) = (mirror(), mirror());
    let project = with_secret("env = 'TOKEN'", &own, &other).env("TOKEN", TOKEN);
    let answer = project.call("http", json!({ "url": own.origin }));
    assert_eq!(own.seen()[0].headers["authorization"], format!("Bearer {TOKEN}"));
    assert!(answer["body"].as_str().unwrap().starts_with("you sent Bearer "), "{answer}");
    assert!(!answer.to_string().contains(TOKEN), "{answer}");

    assert_works(&project.call("http", json!({ "url": other.origin })));
    assert!(!other.seen()[0].headers.contains_key("authorization"));
    assert_eq!(project.call("environment", json!({}))["env"], json!({}));
}

#[test]
fn a_secret_is_removed_from_all_that_leaves_a_call() {
    let web = Web::ok();
    let project = with_secret("file = 'token'", &web, &web).file("token", format!("{TOKEN}\r\n"));
    for (tool, field) in
        [("echo", "value"), ("fail", "message"), ("panic", "message"), ("say", "text")]
    {
        let arguments = json!({ field: format!("before {TOKEN} after") }).to_string();
        let ran = project.run(&["--state", "state.db", "call", tool, &arguments]).says("after");
        assert!(!format!("{ran:?}").contains(TOKEN), "{ran:?}");
    }
    let state = std::fs::read(project.path("state.db")).unwrap();
    assert!(!String::from_utf8_lossy(&state).contains(TOKEN));
}

#[test]
fn nothing_is_sent_if_the_secret_cannot_be_had() {
    let web = Web::ok();
    let (project, request) =
        (with_secret("env = 'TOKEN'", &web, &web), json!({ "url": web.origin }));
    assert_fails(&project.call("http", request.clone()), "failed", "`TOKEN` is not set");
    assert!(web.seen().is_empty());
    assert_works(&project.env("TOKEN", TOKEN).call("http", request));
}

#[test]
fn a_callers_key_is_a_secret_under_every_command() {
    let keyed = |rest: &str, key| {
        probe(&format!("{rest}\n[serve.keys]\nann.file = 'keys/ann'")).file("keys/ann", key)
    };
    let echoed = |key| keyed("", key).call("echo", json!({ "value": key }))["value"].take();

    keyed("dirs = [{ path = 'keys', at = '/d' }]", TOKEN).run(&["tools"]).exits(2).says("secret");
    assert_eq!([echoed(TOKEN), echoed("test")], ["[redacted]", "test"]);
}

#[test]
fn a_plugin_with_no_secret_cannot_pass_on_a_piece_of_one() {
    let web = Web::start(Router::new().fallback(async || format!("key: {TOKEN}")));
    let start = |rest| {
        let config =
            format!("{rest}\n[plugins.f]\nfrom = 'builtin:fetch'\nhttp = ['{}']", web.origin);
        let project = Project::new().config(&config).env("KEY", TOKEN);
        project.call("fetch", json!({ "url": web.origin, "max_chars": 12 })).to_string()
    };

    assert_eq!(
        ["model.key.env = 'KEY'", ""].map(|rest| start(rest).contains("tok-")),
        [false, true]
    );
}

#[test]
fn the_secret_with_the_longer_prefix_is_sent() {
    let web = Web::ok();
    let (all, admin) = (&web.origin, web.url("/admin"));
    let secrets = format!("[{{ env = 'ADMIN', to = '{admin}' }}, {{ env = 'ALL', to = '{all}' }}]");
    let project = probe(&format!("http = ['{all}']\nsecrets = {secrets}"));
    let project = project.env("ADMIN", "admin-token").env("ALL", "plain-token");

    for url in [&admin, all] {
        assert_works(&project.call("http", json!({ "url": url })));
    }

    let sent = web.seen().into_iter().map(|seen| seen.headers["authorization"].clone());
    assert_eq!(Vec::from_iter(sent), ["Bearer admin-token", "Bearer plain-token"]);
}
