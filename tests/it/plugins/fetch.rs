//! `fetch`, against servers on loopback.

use axum::{Router, http::StatusCode, response::Redirect, routing::get};
use serde_json::{Value, json};

use super::assert_fails;
use crate::support::{Project, Web};

fn granting(sites: &[&Web]) -> Project {
    let origins = json!(sites.iter().map(|site| &site.origin).collect::<Vec<_>>());
    Project::new().config(&format!("[plugins.fetch]\nfrom = 'builtin:fetch'\nhttp = {origins}"))
}

fn serving(content_type: &'static str, body: impl Into<Vec<u8>>) -> Web {
    let answer = ([("content-type", content_type)], body.into());
    Web::start(Router::new().fallback(async move || answer))
}

fn fetch(site: &Web, mut arguments: Value) -> Value {
    arguments["url"] = site.url("/docs/page").into();
    granting(&[site]).call("fetch", arguments)
}

#[test]
fn a_page_becomes_markdown_with_links_that_can_be_fetched() {
    let html = "<title>Rates</title><style>p {}</style><nav>Menu</nav><h1>Rates &amp; fees</h1>\
                <script>track()</script><p>See <a href='more'>more</a>.<ul><li>One</ul>\
                <table><tr><th>Plan<th>Fee<tr><td>Basic<td>5</table>";
    let site = serving("text/html", html);

    let page = fetch(&site, json!({}));

    let link = site.url("/docs/more");
    let table = "| Plan | Fee |\n| - | - |\n| Basic | 5 |";
    assert_eq!(
        page["content"],
        format!("# Rates \\& fees\n\nSee [more]({link}).\n\n- One\n\n{table}")
    );
    assert_eq!(page["title"], "Rates");
    assert_eq!(fetch(&site, json!({ "raw": true }))["content"], html);
}

#[test]
fn every_cell_of_a_table_stays_in_its_row_and_column() {
    for (html, markdown) in [
        (
            "<tr><th>Name<td>A|a<tr><th>Born<td>1815",
            "|  |  |\n| - | - |\n| Name | A\\|a |\n| Born | 1815 |",
        ),
        (
            "<tr><th>Item<th colspan=2>Q<tr><th rowspan=2>A<td><td>5<tr><td colspan=2>7",
            "| Item | Q | Q |\n| - | - | - |\n| A |  | 5 |\n| A | 7 |  |",
        ),
        ("<caption>C</caption><tr><td><h1>Left</h1><td>Right", "C\n\n# Left\n\nRight"),
    ] {
        let site = serving("text/html", format!("<table>{html}</table>"));
        assert_eq!(fetch(&site, json!({}))["content"], markdown);
    }
}

#[test]
fn markup_that_changes_a_number_is_kept() {
    let page = "<p>10<sup>6</sup> H<sub>2</sub>O<sup>®</sup> <del>20 </del>10 \
        <math><mfrac><mn>1</mn> <mn>2</mn></mfrac></math></p>\
        <table><tfoot><tr><td>All<td>3<thead><tr><th>a<th>b\
        <tbody><tr><td rowspan=0>x<td>1<tbody><tr><td>y<td>2</table>";
    assert_eq!(
        fetch(&serving("text/html", page), json!({}))["content"],
        "10^(6) H_(2)O® ~~20~~ 10 (1)/(2)\n\n| a | b |\n| - | - |\n| x | 1 |\n| y | 2 |\n| All | 3 |"
    );
}

#[test]
fn json_is_data_with_every_digit() {
    let site = serving("application/problem+json", r#"{"id": 9007199254740993}"#);
    assert_eq!(fetch(&site, json!({}))["json"], json!({ "id": 9007199254740993_u64 }));
    for unusable in ["{oops", r#"{"a":1,"a":2}"#, &("[".repeat(100) + &"]".repeat(100))] {
        assert_eq!(fetch(&serving("application/json", unusable), json!({}))["content"], unusable);
    }
}

#[test]
fn a_long_body_comes_in_pages() {
    let site = serving("text/plain", "é".repeat(20_000) + "end");

    let first = fetch(&site, json!({}));
    let last = fetch(&site, json!({ "offset": first["next_offset"] }));

    assert_eq!(first["content"], "é".repeat(20_000));
    assert_eq!((&last["content"], &last["next_offset"]), (&json!("end"), &Value::Null));
}

#[test]
fn a_body_is_read_in_the_encoding_that_it_declares() {
    let cases: [(&str, &[u8], &str); 6] = [
        ("text/plain; charset=ISO-8859-2", b"\xa3\xf3d\xbc", "Łódź"),
        ("text/html", b"<meta charset=shift_jis><p>\x93\x8c\x8b\x9e", "東京"),
        (
            "text/html",
            b"<meta http-equiv=Content-Type content='text/html; charset=koi8-r'>\xc4",
            "д",
        ),
        ("text/html; charset=utf-8", "<meta charset=koi8-r>é".as_bytes(), "é"),
        ("text/plain; charset=utf-8", b"\xff\xfe\xe9\0", "é"),
        ("text/html", b"<p>caf\xe9", "café"),
    ];
    for (content_type, body, text) in cases {
        assert_eq!(fetch(&serving(content_type, body), json!({}))["content"], text);
    }
}

#[test]
fn an_error_page_or_a_binary_body_is_a_failure() {
    let missing = Web::start(Router::new().fallback(async || (StatusCode::NOT_FOUND, "No order")));
    assert_fails(&fetch(&missing, json!({})), "failed", "answered 404: No order");
    assert_fails(&fetch(&serving("image/png", *b"\x89PNG\0"), json!({})), "failed", "not text");
}

#[test]
fn a_redirect_is_followed_only_to_a_granted_origin() {
    let other = Web::ok();
    let away = Redirect::to(&other.url("/there"));
    let site = Web::start(
        Router::new().route("/away", get(away)).route("/loop", get(Redirect::to("/loop"))),
    );
    let call =
        |sites: &[&Web], path| granting(sites).call("fetch", json!({ "url": site.url(path) }));

    assert_fails(&call(&[&site], "/away"), "denied", &other.origin);
    assert!(other.seen().is_empty());
    assert_eq!(call(&[&site, &other], "/away")["url"], other.url("/there"));
    assert_fails(&call(&[&site], "/loop"), "failed", "10 redirects");
}
