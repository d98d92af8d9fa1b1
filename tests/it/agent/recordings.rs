//! Plays traffic that other projects recorded, and checks our requests against the API's schema.

use std::fs;

use super::*;
use crate::support::shared;

/// Each recording, with the exit code and some words of each run that it takes to play it out.
const RECORDINGS: &[(&str, &[(i32, &str)])] = &[
    ("azure-content-filters-pass", &[(0, "Paris")]),
    ("azure-reasoning-loop-stream", &[(0, "570")]),
    ("code-interpreter", &[(0, "is 27"), (0, "is 27"), (0, "comments")]),
    ("compaction", &[(0, "Testing strategies"), (1, "no more replies")]),
    ("custom-tool", &[(0, "27"), (1, "no more replies")]),
    ("http-errors", &[(1, "invalid_api_key"), (1, "previous_response_not_found")]),
    ("image-in-tool-output", &[(0, "rose")]),
    ("incomplete-mid-call-stream", &[(5, "max_output_tokens")]),
    ("incomplete-text", &[(5, "Bramble"), (5, "Benny")]),
    ("llamacpp-minimal", &[(0, "ok")]),
    ("mcp-approval", &[(4, "deepwiki.ask_question"), (0, "two transports")]),
    ("parallel-calls", &[(0, "crimson-harbor")]),
    ("phase-commentary", &[(0, "**sunny**")]),
    ("ptc-output-not-json-400", &[(1, "expected a JSON string")]),
    ("ptc-program-dropped", &[(1, "no more replies")]),
    ("ptc-two-pauses", &[(0, "42 units")]),
    ("ptc-two-pauses-stream", &[(0, "42 units")]),
    ("ptc-with-requests", &[(0, "42 units")]),
    ("quota-error-stream", &[(1, "insufficient_quota")]),
    ("reasoning-orphan-400", &[(0, "perspective"), (0, "Plenty")]),
    ("refusal", &[(3, "can't assist")]),
    ("tool-search-client", &[(0, "sunny")]),
    ("tool-search-hosted", &[(0, "loaded"), (0, "0.92")]),
];

fn read(path: &str) -> Value {
    serde_json::from_slice(&fs::read(shared(path)).unwrap()).unwrap()
}

fn reply(exchange: &Value) -> Reply {
    let response = &exchange["response"];
    let status = response["status"].as_u64().unwrap().try_into().unwrap();
    match (response["events"].as_array(), response["sse"].as_str(), response.get("client_error")) {
        (Some(events), ..) => Reply::events(events),
        (_, Some(text), _) => Reply::raw(status, "text/event-stream", text),
        (.., Some(message)) => Reply::error(status, json!({ "message": message })),
        _ => Reply::raw(status, "application/json", response["body"].to_string()),
    }
}

#[test]
#[ignore = "needs the recordings"]
fn every_recording_plays_and_every_request_fits_the_schema() {
    let files = fs::read_dir(shared("recordings")).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(
        files.filter(|path| path.extension().is_some_and(|e| e == "json")).count(),
        RECORDINGS.len()
    );
    let (of_request, of_item) = (validator("CreateResponse"), validator("InputItem"));
    for (name, runs) in RECORDINGS {
        let recording = read(&format!("recordings/{name}.json"));
        let service = Service::script(recording["exchanges"].as_array().unwrap().iter().map(reply));
        let (project, mut waiting) = (inventory(""), None::<String>);
        for (exit, says) in *runs {
            let args = match &waiting {
                Some(id) => ["resume", "t", "--json", "--approve", id].to_vec(),
                None => [HOSTED, &["--thread", "t", "--json"]].concat(),
            };
            let reply = service.run(&project, &args).exits(*exit).says(says).json();
            waiting = reply["pending"][0]["id"].as_str().map(str::to_owned);
        }
        for mut request in service.requests() {
            // Some of the service's own items do not fit its schema, and must go back unchanged.
            request["input"].as_array_mut().unwrap().retain(|item| {
                let own =
                    item["id"].is_string() && ["code-interpreter", "mcp-approval"].contains(name);
                // The schema also requires a `request_id` of an approval, which has no such field.
                (!own || of_item.is_valid(item)) && item["type"] != "mcp_approval_response"
            });
            assert!(of_request.is_valid(&request), "{name}: {request:#}");
        }
    }
}

#[test]
#[ignore = "needs the API's schema"]
fn requests_in_every_mode_fit_the_schema() {
    let validator = validator("CreateResponse");
    let config = "[model]\nreasoning_effort = 'low'\noutput_schema = 'schema.json'\ncompact_at = 1\n\
                  [[model.tools]]\ntype = 'code_interpreter'";
    for (mode, search) in
        ["hosted", "local", "off"].into_iter().flat_map(|mode| [(mode, "on"), (mode, "off")])
    {
        let project = probe(&format!("{config}\n[search]\nmode = '{search}'"))
            .file("schema.json", r#"{"type":"object"}"#);
        let calls = [
            reasoning("1"),
            call("a", "picture", json!({})),
            call("b", "fail", json!({"message": "no"})),
        ];
        let first = Service::script([calls.into(), [say("{}")].into()]);
        let moved = Service::script([[say("{}")].into()]);
        for service in [&first, &moved] {
            service.run(&project, &["run", "--thread", "t", "--programs", mode, "go"]).exits(0);
            service
                .requests()
                .iter()
                .for_each(|request| assert!(validator.is_valid(request), "{request:#}"));
        }
    }
}
