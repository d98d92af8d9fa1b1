//! HTTP grants, against servers on loopback.

use std::{convert::Infallible, net::TcpListener};

use axum::{Router, body::Body, response::Redirect, routing::get};
use futures::stream;
use serde_json::{Value, json};

use super::{assert_fails, assert_works, configure, probe};
use crate::support::{Project, Web};

fn granted(web: &Web, rest: &str) -> Project {
    probe(&format!("http = ['{}']\n{rest}", web.origin))
}

/// The line that a denial tells the operator to add.
fn suggestion(denial: &Value) -> String {
    let error = denial["error"].as_str().unwrap();
    error[error.rfind("http = [").unwrap()..].into()
}

#[test]
fn a_grant_covers_one_port_and_a_denial_gives_the_line_that_allows_it() {
    let (web, other) = (Web::ok(), Web::ok());
    let (project, request) = (granted(&web, ""), json!({ "url": other.url("/") }));
    assert_eq!(project.call("http", json!({ "url": web.url("/") }))["body"], "ok");
    let denial = project.call("http", request.clone());
    assert_fails(&denial, "denied", "is not granted");
    assert!(other.seen().is_empty());
    assert_eq!(configure(project, &suggestion(&denial)).call("http", request)["body"], "ok");
}

#[test]
fn a_redirect_is_checked_like_any_other_request() {
    let other = Web::ok();
    let target = other.url("/landed");
    let web = Web::start(Router::new().fallback(async move || Redirect::temporary(&target)));
    let fetch = |origins: &[&str]| {
        let config = format!("[plugins.fetch]\nfrom = 'builtin:fetch'\nhttp = {origins:?}");
        Project::new().config(&config).call("fetch", json!({ "url": web.url("/") }))
    };
    assert_fails(&fetch(&[&web.origin]), "denied", &other.origin);
    assert!(other.seen().is_empty());
    assert_works(&fetch(&[&web.origin, &other.origin]));
    assert_eq!(other.seen()[0].path, "/landed");
}

#[test]
fn only_get_and_head_are_granted_unless_methods_are_listed() {
    let web = Web::ok();
    let project = granted(&web, "");
    let post = json!({ "url": web.url("/"), "method": "POST", "body": "order" });
    let denial = project.call("http", post.clone());
    assert_fails(&denial, "denied", "POST");
    assert!(web.seen().is_empty());

    let disguised =
        json!({ "url": web.url("/"), "headers": { "X-HTTP-Method-Override": "DELETE" } });
    assert_works(&project.call("http", disguised));
    assert!(!web.seen()[0].headers.contains_key("x-http-method-override"));

    assert_works(&configure(project, &suggestion(&denial)).call("http", post));
    assert_eq!((&*web.seen()[1].method, &*web.seen()[1].body), ("POST", "order"));
}

#[test]
fn a_path_prefix_holds() {
    let web = Web::ok();
    let project = probe(&format!("http = ['{}']", web.url("/v1")));
    for path in ["/admin", "/v10", "/v1/../admin", "/v1/%2e%2e%2fadmin"] {
        assert_eq!(project.call("http", json!({ "url": web.url(path) }))["code"], "denied");
    }
    assert!(web.seen().is_empty());
    assert_works(&project.call("http", json!({ "url": web.url("/v1/orders") })));
}

#[test]
fn a_wildcard_never_reaches_loopback_by_address_or_by_name() {
    let web = Web::ok();
    let wildcard = probe(&format!("http = ['{}']", web.origin.replace("127.0.0.1", "*")));
    let by_name = web.origin.replace("127.0.0.1", "localhost");
    assert_eq!(wildcard.call("http", json!({ "url": web.origin }))["code"], "denied");
    assert_fails(&wildcard.call("http", json!({ "url": by_name })), "denied", "private address");
    assert!(web.seen().is_empty());
    assert_works(&probe(&format!("http = ['{by_name}']")).call("http", json!({ "url": by_name })));
}

#[test]
fn requests_and_bytes_are_capped() {
    let endless = || Body::from_stream(stream::repeat(Ok::<_, Infallible>("x".repeat(1 << 16))));
    let web = Web::start(
        Router::new().route("/endless", get(async move || endless())).fallback(async || "ok"),
    );
    let project = granted(&web, "limits = { http_requests = 3, http_bytes = '1MiB' }");
    let repeat = |times| project.call("http", json!({ "url": web.url("/"), "repeat": times }));
    assert_fails(&repeat(4), "denied", "`http_requests`");
    assert_eq!(web.seen().len(), 3);
    assert_works(&repeat(3));
    assert_fails(
        &project.call("http", json!({ "url": web.url("/endless") })),
        "denied",
        "`http_bytes`",
    );
}

#[test]
fn the_deadline_covers_a_body_that_stalls() {
    let stalled = || Body::from_stream(stream::pending::<Result<String, Infallible>>());
    let web = Web::start(Router::new().fallback(async move || stalled()));
    let result =
        granted(&web, "limits = { timeout = '1s' }").call("http", json!({ "url": web.origin }));
    assert_fails(&result, "timed_out", "1s");
    assert_eq!(web.seen().len(), 1);
}

#[test]
fn a_raw_socket_is_refused_even_to_a_granted_port() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let project = probe(&format!("http = ['http://{address}']\nlimits = {{ timeout = '1s' }}"));
    assert_fails(&project.call("socket", json!({ "port": address.port() })), "failed", "denied");
    assert!(listener.accept().is_err());
    project.call("http", json!({ "url": format!("http://{address}") }));
    assert!(listener.accept().is_ok());
}

#[test]
fn a_guests_own_timeout_ends_its_request_and_not_its_call() {
    let silent = Web::start(Router::new().fallback(std::future::pending::<()>));
    let ask = |web: &Web, ms: u64| {
        let port: u16 = web.origin.rsplit(':').next().unwrap().parse().unwrap();
        granted(web, "").call("impatient", json!({ "port": port, "ms": ms }))
    };
    assert_fails(&ask(&silent, 50), "failed", "Timeout");
    assert_eq!(ask(&Web::ok(), 20_000)["result"], 200);
}

#[test]
fn the_host_holds_no_method_of_any_length() {
    let web = Web::ok();
    let send = |length| {
        granted(&web, "").call("http", json!({ "url": web.url("/"), "method": "X".repeat(length) }))
    };
    assert_eq!(send(100_000)["code"], "failed");
    assert_fails(&send(10), "denied", "is not granted");
}

#[test]
fn a_failure_after_a_post_arrived_says_that_it_may_have_taken_effect() {
    let hangs_up = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", hangs_up.local_addr().unwrap());
    let methods = ["POST", "OPTIONS", "GET"];
    let project = probe(&format!("http = [{{ origin = '{origin}', methods = {methods:?} }}]"));
    let warns = |method| {
        let failure = project.call("http", json!({ "url": origin, "method": method }));
        assert_fails(&failure, "failed", &origin);
        failure.to_string().contains("may have taken effect")
    };
    let serving = std::thread::spawn(move || hangs_up.incoming().take(3).for_each(drop));

    assert_eq!(methods.map(warns), [true, true, false]);
    serving.join().unwrap();
    assert!(!warns("POST"));
}

#[test]
fn a_range_is_asked_for_uncompressed() {
    let web = Web::ok();
    for headers in [json!({}), json!({ "range": "bytes=1-" })] {
        assert_works(
            &granted(&web, "").call("http", json!({ "url": web.origin, "headers": headers })),
        );
    }
    let asked =
        Vec::from_iter(web.seen().iter().map(|seen| seen.headers["accept-encoding"].clone()));
    assert_eq!(asked, ["gzip", "identity"]);
}
