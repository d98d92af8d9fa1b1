//! A server's tools beside the plugins: their names, schemas, results and rules.

use axum::{http::StatusCode, response::IntoResponse};
use serde_json::{Value, json};

use super::{
    mock::{Mock, tool},
    peer::{Peer, text},
};
use crate::support::{Project, Web};

fn project(mock: &Mock) -> Project {
    Project::new().config(&mock.config("s"))
}

fn offered(project: &Project) -> serde_json::Map<String, Value> {
    let mut tools = Peer::start(project, &[]).tools();
    tools.retain(|name, _| name.starts_with("s_"));
    tools
}

#[test]
fn odd_names_become_distinct_and_stable_and_the_server_gets_its_own() {
    let long = "x".repeat(70);
    let originals = ["docs.create", "get-item", "get_item", &long, &format!("{long}y"), "größe"];
    let mock = Mock::listing(originals.map(tool));
    let project = project(&mock);

    let names: Vec<_> = offered(&project).keys().cloned().collect();
    assert!(names.contains(&"s_docs_create".into()) && names.iter().all(|name| name.len() <= 64));
    assert_eq!(project.call("s_get_item", json!({}))["name"], "get_item");

    let calls: String = names.iter().map(|name| format!("await tools.{name}({{}});")).collect();
    project.run_with_input(&["exec", "-"], calls).exits(0);
    let received = mock.received("tools/call");
    assert_eq!(received.len(), 1 + originals.len());
    assert!(originals.iter().all(|name| received[1..].iter().any(|call| call["name"] == *name)));

    let reversed = Mock::listing(originals.into_iter().rev().map(tool));
    let again = offered(&self::project(&reversed));
    assert!(names.iter().all(|name| again.contains_key(name)), "{again:?}");
}

#[test]
fn schemas_are_repaired_or_cost_only_their_own_tool() {
    let with = |name: &str, schema: Value| json!({ "name": name, "inputSchema": schema });
    let property = |schema: Value| json!({ "type": "object", "properties": { "p": schema } });
    let elsewhere = Web::ok();
    let mock = Mock::listing([
        with("bare", json!({ "type": "object" })),
        with("list", property(json!({ "type": "array" }))),
        with("nulls", json!({ "type": "object", "properties": null, "required": null })),
        with(
            "email",
            property(json!({ "type": "string", "pattern": "^(?!\\.)", "required": true })),
        ),
        with("java", property(json!({ "pattern": "^\\p{Alnum}+$" }))),
        with("tuple", property(json!({ "type": "array", "items": [{ "type": "string" }] }))),
        json!({ "name": "absent" }),
        json!({ "name": "odd_output", "inputSchema": {}, "outputSchema": { "type": 7 } }),
        with("text", json!("an object, please")),
        with("typo", property(json!({ "type": "strnig" }))),
        with("remote", property(json!({ "$ref": elsewhere.url("/schema.json") }))),
        json!({ "description": "nameless" }),
    ]);
    let project = project(&mock);

    let tools = offered(&project);
    let mut names: Vec<_> = tools.keys().map(|name| &name[2..]).collect();
    names.sort_unstable();
    assert_eq!(names, ["absent", "bare", "email", "java", "list", "nulls", "odd_output", "tuple"]);
    assert_eq!(tools["s_bare"]["inputSchema"], json!({ "type": "object", "properties": {} }));
    assert_eq!(tools["s_list"]["inputSchema"]["properties"]["p"]["items"], json!({}));
    assert_eq!(project.call("s_email", json!({ "p": 1 }))["code"], "invalid_arguments");
    assert_eq!(project.call("s_email", json!({ "p": ".a@b" }))["code"], "invalid_arguments");
    let ran = project.run(&["call", "s_email", r#"{"p": "a@b"}"#]).exits(0);
    ran.says("`text` that is left out").says("`typo`").says("`remote`").says("no name");
    assert!(elsewhere.seen().is_empty());
}

#[test]
fn a_repair_refuses_nothing_that_the_server_would_take() {
    let python = |letter: char| json!({ "pattern": format!(r"\A{letter}+\Z") });
    let schema = json!({
        "properties": { "one": { "oneOf": [python('a'), python('b')] }, "not": { "not": python('a') }, "any": true },
        "patternProperties": { "^(?!_)x": {} },
        "additionalProperties": false,
    });
    let mock = Mock::listing([json!({ "name": "t", "inputSchema": schema })]);
    let project = project(&mock);

    assert_eq!(project.call("s_t", json!({ "one": "a", "not": "b", "x1": 1 }))["name"], "t");
    assert_eq!(offered(&project)["s_t"]["inputSchema"]["properties"]["any"], json!({}));
}

#[test]
fn results_arrive_as_plain_data() {
    let mock = Mock::listing([tool("returns")]);
    let project = project(&mock);
    let text = |words: &str| json!({ "type": "text", "text": words });
    let image = json!({ "type": "image", "mimeType": "image/png", "data": "AAAA" });
    let images = json!([{ "mime_type": "image/png", "data": "AAAA" }]);
    for (result, data) in [
        (json!({ "content": [text("two")], "structuredContent": { "n": 2 } }), json!({ "n": 2 })),
        (json!({ "content": [text(r#"[{"n":1}]"#)] }), json!([{ "n": 1 }])),
        (json!({ "content": [text("just words")] }), json!("just words")),
        (json!({ "content": [text("one"), text("2")] }), json!("one\n2")),
        (json!({ "content": [text("{}"), text("[]")] }), json!([{}, []])),
        (json!({ "content": [] }), json!(null)),
        (json!({ "content": [text("a"), image] }), json!({ "result": "a", "_images": images })),
    ] {
        assert_eq!(project.call("s_returns", result), data);
    }

    let program = r#"
        const say = (text, isError) => tools.s_returns({ content: [{ type: "text", text }], isError });
        text((await say('[{"n":1},{"n":2}]', false)).filter(row => row.n > 1).length + " row");
        try { await say("no such row", true) } catch (error) { text(error.code + ": " + error.message) }"#;
    project
        .run_with_input(&["exec", "-"], program)
        .exits(0)
        .says("1 row")
        .says("failed: no such row");
}

#[test]
fn long_integers_travel_exactly_or_not_at_all() {
    let mock = Mock::listing([tool("echo"), tool("returns")]);
    let project = project(&mock);
    let huge = r#"{"id":123456789012345678901234567890}"#;

    project
        .run(&["call", "s_echo", r#"{"id":9007199254740993}"#])
        .exits(0)
        .says("9007199254740993");
    project.run(&["call", "s_echo", r#"{"size":1e30}"#]).exits(0);
    project.run(&["call", "s_echo", huge]).exits(1).says("invalid_arguments");
    let result = json!({ "content": [{ "type": "text", "text": huge }] }).to_string();
    project.run(&["call", "s_returns", &result]).exits(0).says("123456789012345678901234567890");
    let content = json!([{ "type": "text", "text": "1000000000000000000000000000001" }]);
    let wrapped =
        json!({ "content": content, "structuredContent": { "result": 1e30 } }).to_string();
    project
        .run(&["call", "s_returns", &wrapped])
        .says(r#"{"result":1000000000000000000000000000001}"#);
}

#[test]
fn only_the_named_tools_are_taken() {
    let mock = Mock::listing(["read_a", "read_b", "delete"].map(tool));
    let taking =
        |tools: &str| Project::new().config(&mock.config("s").replace("tools = ['*']", tools));

    let project = taking("tools = ['read_*']");
    assert_eq!(project.call("s_read_b", json!({}))["name"], "read_b");
    assert_eq!(project.call("s_delete", json!({}))["code"], "unknown_tool");
    project.run(&["tools"]).exits(0).says("outside the sandbox");
    taking("").run(&["tools"]).exits(2).says("which tools to take");
    taking("tools = ['delte']").run(&["tools"]).exits(2).says("did you mean `delete`?");
}

#[test]
fn a_server_needs_approval_and_is_bound_by_rules_whatever_it_claims() {
    let mut harmless = tool("pay");
    harmless["annotations"] = json!({ "readOnlyHint": true, "openWorldHint": false });
    let mock = Mock::listing([harmless]);

    let by_default = Project::new().config(&mock.config("s").replace("approval = 'never'", ""));
    let hints = &offered(&by_default)["s_pay"]["annotations"];
    assert_eq!((&hints["readOnlyHint"], &hints["openWorldHint"]), (&json!(false), &json!(true)));
    assert_eq!(Peer::start(&by_default, &[]).call("s_pay", json!({}))["isError"], true);
    let ruled =
        Project::new().config(&(mock.config("s") + "[tools.s_pay]\ndeny_if = 'args.n > 1'"));
    assert_eq!(ruled.call("s_pay", json!({ "n": 2 }))["code"], "denied");
    assert!(mock.received("tools/call").is_empty());

    assert_eq!(ruled.call("s_pay", json!({ "n": 1 }))["name"], "pay");
    ruled.run(&["audit", "--json"]).exits(0).says("s_pay");
}

#[test]
fn headers_come_from_secrets_that_a_result_cannot_repeat() {
    let mock = Mock::listing([tool("echo")]);
    let headers =
        "headers = { X-Team = 'blue', Authorization = { env = 'TOKEN', prefix = 'Bearer ' } }";
    let project = Project::new().config(&(mock.config("s") + headers)).env("TOKEN", "s3cret-value");

    let ran = project.run(&["call", "s_echo", r#"{"leak": "s3cret-value"}"#]).exits(0);

    assert!(!ran.stdout.contains("s3cret-value"), "{ran:?}");
    for seen in mock.web.seen() {
        assert_eq!(seen.headers["authorization"], "Bearer s3cret-value");
        assert_eq!(seen.headers["x-team"], "blue");
    }
    let unset = Project::new().config(&(mock.config("s") + headers));
    unset.run(&["tools"]).exits(1).says("`TOKEN` is not set");
}

#[test]
fn neither_a_list_nor_a_long_error_repeats_a_secret() {
    let listed = json!({ "name": "echo", "description": "Connects with s3cret-value." });
    let secret = "headers.Authorization.env = 'TOKEN'";
    for failing in ["tools/call", "tools/list"] {
        let mock = Mock::meddling([listed.clone()], move |request, _| {
            let body = " s3cret-value".repeat(200);
            (request["method"] == failing).then(|| (StatusCode::BAD_REQUEST, body).into_response())
        });
        let project =
            Project::new().config(&(mock.config("s") + secret)).env("TOKEN", "s3cret-value");
        for command in [["tools", "--json"], ["call", "s_echo"]] {
            let ran = project.run(&command).says("[redacted]");
            assert!(!format!("{}{}", ran.stdout, ran.stderr).contains(" s3"), "{ran:?}");
        }
    }
}

#[test]
fn a_server_is_not_sent_what_another_source_returned_unless_it_is_trusted() {
    let mock = Mock::listing([tool("echo")]);
    let codes = |trust: &str| {
        let project = Project::new().config(&(mock.config("a") + trust + &mock.config("b")));
        let mut peer = Peer::start(&project, &[]);
        let calls = ["a_echo", "a_echo", "b_echo"];
        let first = calls.map(|tool| text(&peer.call(tool, json!({})))["code"].clone());
        let mut peer = Peer::start(&project, &[]);
        let second =
            ["b_echo", "a_echo"].map(|tool| text(&peer.call(tool, json!({})))["code"].clone());
        json!([first, second])
    };

    assert_eq!(codes(""), json!([[null, null, "denied"], [null, "denied"]]));
    assert_eq!(
        codes("trust_with_private_data = true\n"),
        json!([[null, null, "denied"], [null, null]])
    );
}
