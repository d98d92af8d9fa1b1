//! Servers that are slow, dead or restarted.

use std::sync::atomic::{AtomicBool, Ordering};

use axum::{
    Json,
    body::Body,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::{
    eventually,
    mock::{Mock, result, tool},
    peer::{Peer, text},
};
use crate::support::Project;

/// Answers the first call with `fault`, and behaves from then on.
fn failing_once(fault: fn() -> Response) -> Mock {
    let failed = AtomicBool::new(false);
    Mock::meddling([tool("pay")], move |request, _| {
        (request["method"] == "tools/call" && !failed.swap(true, Ordering::SeqCst)).then(fault)
    })
}

#[test]
fn a_server_that_does_not_come_up_is_named_and_left_out_only_by_choice() {
    let working = Mock::listing([tool("echo")]);
    for (broken, cause) in [
        ("command = ['no-such-program']", "`no-such-program` was not found"),
        ("command = ['sh', '-c', 'echo no licence >&2; exit 3']", "no licence"),
        ("command = ['sh', '-c', 'printf \"no licence %2000s.\\\\n\" >&2']", "no licence"),
        ("command = ['sh']\ncwd = 'missing'", "is not a folder"),
        ("command = ['sleep', '600']\nstartup_timeout = '200ms'", "did not answer within 200ms"),
        (&format!("url = '{}'", working.web.url("/elsewhere")), "404"),
    ] {
        let config =
            working.config("a") + &working.config("b") + "[mcp.c]\ntools = ['*']\n" + broken;
        let stopped = Project::new().config(&config).run(&["call", "a_echo"]).exits(1);
        stopped.says("MCP server `c`").says(cause).says("optional = true");

        let optional = config + "\noptional = true\n[tools.c_write]\napproval = 'always'";
        let ran = Project::new().config(&optional).run(&["call", "b_echo"]).exits(0);
        ran.says("MCP server `c` is left out").says(cause);
    }
}

#[test]
fn a_wrong_address_is_met_with_the_likely_cure() {
    for (status, cure) in
        [(StatusCode::TEMPORARY_REDIRECT, "a last `/`"), (StatusCode::METHOD_NOT_ALLOWED, "`/sse`")]
    {
        let mock = Mock::meddling([], move |_, _| Some(status.into_response()));
        Project::new().config(&mock.config("s")).run(&["tools"]).exits(1).says(cure);
    }
}

#[test]
fn an_older_server_that_never_answers_discover_is_initialized() {
    let mock = Mock::meddling([tool("echo")], |request, _| {
        let silence = Body::from_stream(futures::stream::pending::<std::io::Result<String>>());
        (request["method"] == "server/discover")
            .then(|| ([("content-type", "application/json")], silence).into_response())
    });
    let project = Project::new().config(&(mock.config("s") + "startup_timeout = '10s'"));

    assert_eq!(project.call("s_echo", json!({}))["name"], "echo");
}

#[test]
fn a_server_may_ask_and_answer_in_batches() {
    let mock = Mock::meddling([tool("echo")], |request, _| {
        let ask = |id, method| json!({ "jsonrpc": "2.0", "id": id, "method": method });
        let asked = json!([ask("a", "ping"), ask("b", "roots/list")]);
        let result = json!({ "content": [{ "type": "text", "text": "done" }] });
        let answered = json!([{ "jsonrpc": "2.0", "id": request["id"], "result": result }]);
        let events = format!("data: {asked}\n\ndata: {answered}\n\n");
        (request["method"] == "tools/call")
            .then(|| ([("content-type", "text/event-stream")], events).into_response())
    });
    let project = Project::new().config(&mock.config("s"));
    let mut peer = Peer::start(&project, &[]);

    assert_eq!(peer.call("s_echo", json!({}))["isError"], false);

    for reply in [r#""id":"a","result":{}"#, r#""id":"b","error":{"code":-32601"#] {
        eventually(reply, || mock.web.seen().iter().any(|seen| seen.body.contains(reply)));
    }
}

#[test]
fn a_list_that_never_ends_is_refused() {
    let mock = Mock::meddling([], |request, _| {
        let page = json!({ "tools": [], "nextCursor": "again" });
        (request["method"] == "tools/list").then(|| result(request, page))
    });
    Project::new().config(&mock.config("s")).run(&["tools"]).exits(1).says("the same page");
}

#[test]
fn an_empty_cursor_ends_the_list_of_an_older_server() {
    let mock = Mock::meddling([], |request, _| {
        let page = json!({ "tools": [tool("only")], "nextCursor": "" });
        (request["method"] == "tools/list").then(|| result(request, page))
    });
    let listed = Project::new().config(&mock.config("s")).run(&["tools"]).exits(0);
    assert!(listed.stdout.contains("s_only"));
}

#[test]
fn a_slow_call_times_out_and_is_cancelled_at_the_server() {
    let mock = Mock::listing([tool("stalls")]);
    let project = Project::new().config(&(mock.config("s") + "limits = { timeout = '2s' }"));
    let mut peer = Peer::start(&project, &[]);

    assert_eq!(text(&peer.call("s_stalls", json!({})))["code"], "timed_out");

    eventually("a cancellation", || !mock.received("notifications/cancelled").is_empty());
    assert_eq!(mock.received("tools/call").len(), 1);
}

#[test]
fn a_call_that_was_turned_away_at_the_door_is_sent_again() {
    let session_gone = || StatusCode::NOT_FOUND.into_response();
    let token_expired =
        || (StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer")]).into_response();
    for mock in [failing_once(session_gone), failing_once(token_expired)] {
        assert_eq!(
            Project::new().config(&mock.config("s")).call("s_pay", json!({}))["name"],
            "pay"
        );
        assert_eq!((mock.received("initialize").len(), mock.received("tools/call").len()), (2, 2));
    }
}

#[test]
fn a_call_that_is_declined_does_not_cost_the_session() {
    let limited = || StatusCode::TOO_MANY_REQUESTS.into_response();
    for mock in [failing_once(limited), failing_once(|| StatusCode::FORBIDDEN.into_response())] {
        let project = Project::new().config(&mock.config("s"));
        let mut peer = Peer::start(&project, &[]);

        assert_eq!(text(&peer.call("s_pay", json!({})))["code"], "failed");
        assert_eq!(text(&peer.call("s_pay", json!({})))["name"], "pay");
        assert_eq!(mock.received("initialize").len(), 1);
    }
}

#[test]
fn a_call_that_may_have_run_is_not_sent_again() {
    let crash = || StatusCode::BAD_GATEWAY.into_response();
    let cut_off = || ([("content-type", "text/event-stream")], ": working\n\n").into_response();
    for mock in [failing_once(crash), failing_once(cut_off)] {
        let project = Project::new().config(&mock.config("s"));
        let mut peer = Peer::start(&project, &[]);

        let failure = text(&peer.call("s_pay", json!({})));
        assert_eq!(failure["code"], "interrupted", "{failure}");
        assert_eq!(mock.received("tools/call").len(), 1);

        assert_eq!(text(&peer.call("s_pay", json!({})))["name"], "pay");
    }
}

#[test]
fn a_server_that_has_no_initialize_is_discovered() {
    let mock =
        Mock::meddling([tool("echo")], |request: &Value, _| match request["method"].as_str()? {
            "initialize" => {
                let error = json!({ "code": -32601, "message": "no such method" });
                let error = json!({ "jsonrpc": "2.0", "id": request["id"], "error": error });
                Some((StatusCode::NOT_FOUND, Json(error)).into_response())
            }
            "server/discover" => Some(result(
                request,
                json!({
                    "resultType": "complete",
                    "supportedVersions": ["2026-07-28"],
                    "capabilities": { "tools": {} },
                    "ttlMs": 0,
                    "cacheScope": "private",
                }),
            )),
            _ => None,
        });
    assert_eq!(Project::new().config(&mock.config("s")).call("s_echo", json!({}))["name"], "echo");
    let meta = &mock.received("tools/call")[0]["_meta"];
    assert_eq!(meta["io.modelcontextprotocol/protocolVersion"], "2026-07-28");
}

#[test]
fn a_call_that_has_begun_is_not_sent_from_its_start_again() {
    let mock = Mock::meddling([tool("pay")], |request, _| {
        let begun = json!({ "resultType": "input_required", "requestState": "half" });
        let challenge = (StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer")]);
        (request["method"] == "tools/call").then(|| match request["params"].get("requestState") {
            None => result(request, begun),
            Some(_) => challenge.into_response(),
        })
    });

    let ended = Project::new().config(&mock.config("s")).call("s_pay", json!({}));

    assert_eq!((&ended["code"], mock.received("tools/call").len()), (&json!("interrupted"), 2));
}
