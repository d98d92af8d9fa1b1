//! Creating, continuing, cancelling and deleting responses.

use super::*;

#[tokio::test]
async fn the_host_runs_its_own_tools_and_gives_back_only_the_answer() {
    let calls =
        [call("a", "echo", json!({"value": 7})), call("b", "fail", json!({"message": "no"}))];
    let (project, service) =
        (project("", ""), Service::script([calls.into(), [say("seven")].into()]));
    let server = Server::start(&project, &service);

    let request =
        json!({"model": "other", "input": "go", "temperature": 0.5, "metadata": {"a": "b"}});
    let response = server.created("bob", request).await;

    assert_eq!((text(&response), response["output"].as_array().unwrap().len()), ("seven", 1));
    assert_eq!(
        (&response["usage"]["total_tokens"], &response["metadata"]["a"]),
        (&json!(220), &json!("b"))
    );
    assert_eq!(response["host_calls"]["failures"][0]["tool"], "fail");
    assert_eq!(service.outputs()[0], json!({"value": 7}));
    let sent = &service.requests()[1];
    assert_eq!((&sent["model"], &sent["temperature"]), (&json!("other"), &json!(0.5)));
    assert_eq!(server.retrieve("bob", &response).await, (200, response));
}

#[tokio::test]
async fn a_phase_and_the_name_of_a_format_are_passed_on() {
    let (project, service) = (project("", ""), Service::script([[say("{}")].into()]));
    let server = Server::start(&project, &service);
    let earlier = json!({"role": "assistant", "content": "Looking.", "phase": "commentary"});
    let format = json!({"type": "json_schema", "name": "report", "schema": {"type": "object"}});
    let input = json!([earlier, {"role": "user", "content": "go"}]);

    server.created("bob", json!({"input": input, "text": {"format": format}})).await;

    let sent = &service.requests()[0];
    assert_eq!(sent["input"][0]["phase"], "commentary");
    assert_eq!(sent["text"]["format"]["name"], "report");
}

#[tokio::test]
async fn a_response_can_be_continued_more_than_once() {
    let (project, service) = (project("", ""), programmer());
    let server = Server::start(&project, &service);
    let after = async |previous: &Value, input| {
        server.created("bob", json!({"input": input, "previous_response_id": previous["id"]})).await
    };

    let first = after(&Value::Null, "await tools.counter()").await;
    let second = after(&first, "2").await;
    let branch = after(&first, "3").await;
    after(&branch, "4").await;
    assert_eq!(prompts(service.requests().last().unwrap())[1..], ["3", "4"]);
    after(&second, "5").await;
    assert_eq!(prompts(service.requests().last().unwrap())[1..], ["2", "5"]);

    assert_eq!(project.run(&["audit", "--json"]).stdout.lines().count(), 1);
}

#[tokio::test]
async fn a_branch_remembers_that_private_data_was_read() {
    let web = "[plugins.fetch]\nfrom = 'builtin:fetch'\nhttp = ['https://*']";
    let project = project(&format!("dirs = [{{ path = 'data', at = '/data' }}]\n{web}"), "")
        .file("data/a", "");
    let service = programmer();
    let server = Server::start(&project, &service);

    let first = server.created("bob", json!({"input": "await tools.counter()"})).await;
    server.created("bob", json!({"input": "1", "previous_response_id": first["id"]})).await;
    // No grant covers this scheme, so nothing could be sent even if the call ran.
    let leak = json!({"input": "await tools.fetch({ url: 'none:' })", "previous_response_id": first["id"]});

    assert_eq!(server.created("bob", leak).await["output"][0]["type"], "mcp_approval_request");
}

#[tokio::test]
async fn a_function_of_the_clients_comes_back_to_it() {
    let calls = || {
        [call("a", "echo", json!({"value": 1})), call("b", "weather", json!({"city": "Oslo"}))]
            .into()
    };
    let service = Service::script([calls(), [say("cold")].into(), calls(), [say("cold")].into()]);
    let project = project("", "");
    let server = Server::start(&project, &service);
    let tools = json!([{"type": "function", "name": "weather", "parameters": {"type": "object"}}]);
    let output = json!({"type": "function_call_output", "call_id": "b", "output": "-3"});

    let asked = server.created("bob", json!({"input": "go", "tools": tools})).await;
    assert_eq!(asked["output"].as_array().unwrap().len(), 1);
    assert_eq!(asked["output"][0]["arguments"], r#"{"city":"Oslo"}"#);
    let next = json!({"input": [output], "tools": tools, "previous_response_id": asked["id"]});
    assert_eq!(text(&server.created("bob", next).await), "cold");
    assert_eq!(service.outputs(), [json!({"value": 1}), json!(-3)]);

    let asked = server.created("bob", json!({"input": "go", "tools": tools, "store": false})).await;
    let history = json!([{"role": "user", "content": "go"}, asked["output"][0], output]);
    let response =
        server.created("bob", json!({"input": history, "tools": tools, "store": false})).await;
    assert_eq!((text(&response), server.retrieve("bob", &response).await.0), ("cold", 404));
}

#[tokio::test]
async fn a_field_that_cannot_be_honoured_is_refused_by_name() {
    let (project, service) = (project("", "models = ['scripted']"), programmer());
    let server = Server::start(&project, &service);
    let file = json!([{"role": "user", "content": [{"type": "input_file", "file_id": "f"}]}]);
    for (field, value, param) in [
        ("tools", json!([{"type": "web_search"}]), "tools[0].type"),
        (
            "tools",
            json!([{"type": "function", "name": "a", "allowed_callers": []}]),
            "tools[0].allowed_callers",
        ),
        ("endpoint", json!("http://127.0.0.1:1"), "endpoint"),
        ("conversation", json!("conv_1"), "conversation"),
        ("reasoning", json!({"summary": "auto"}), "reasoning.summary"),
        ("tool_choice", json!({"type": "function", "name": "echo"}), "tool_choice"),
        ("stream", json!("yes"), "stream"),
        ("model", json!("dear"), "model"),
        ("input", json!([{"type": "item_reference", "id": "a"}]), "input[0].type"),
        ("input", file, "input[0].content[0].file_id"),
        ("input", json!([]), "input"),
        ("previous_response_id", json!("resp_none_0"), "previous_response_id"),
    ] {
        let mut request = json!({"input": "1"});
        request[field] = value;
        let (status, body) = server.create("bob", request).await;
        assert!(matches!(status, 400 | 404) && body["error"]["param"] == param, "{status} {body}");
    }
    assert!(service.seen().is_empty());
    assert_eq!(text(&server.created("bob", json!({"input": "1", "model": "scripted"})).await), "1");
}

#[tokio::test]
async fn a_failed_run_is_not_retried_by_clients_and_can_be_resumed() {
    let world = Web::ok();
    let broken = Reply::error(403, json!({"message": "the operator's key sk-1 is wrong"}));
    let effect = [call("a", "http", post_to(&world, "/"))].into();
    let service = Service::script([effect, broken, [say("done")].into()]);
    let project = project(&may_post(&world), "");
    let server = Server::start(&project, &service);

    let request = server.by("bob", Method::POST, "/v1/responses").json(&json!({"input": "go"}));
    let failed = request.send().await.unwrap();

    assert_eq!(
        (failed.status().as_u16(), failed.headers()["x-should-retry"].as_bytes()),
        (502, &b"false"[..])
    );
    let message =
        failed.json::<Value>().await.unwrap()["error"]["message"].as_str().unwrap().to_owned();
    assert!(!message.contains("sk-1"), "{message}");
    let id = message.rsplit(' ').next().unwrap().trim_end_matches(')');
    let resumed = server.created("bob", json!({"previous_response_id": id})).await;
    assert_eq!((text(&resumed), world.seen().len()), ("done", 1));
}

#[tokio::test]
async fn a_background_run_can_be_waited_for_cancelled_and_deleted() {
    let (project, service) = (project("", ""), programmer());
    let server = Server::start(&project, &service);

    let quick = server.created("bob", json!({"input": "1 + 1", "background": true})).await;
    assert_eq!(text(&server.ended("bob", &quick).await), "2");

    let endless = server.created("bob", json!({"input": "for (;;) {}", "background": true})).await;
    let delete = async || answer(server.by("bob", Method::DELETE, &path_of(&endless))).await.0;
    assert_eq!(delete().await, 409);
    let (_, cancelled) = server.post("bob", &(path_of(&endless) + "/cancel"), json!({})).await;
    assert_eq!(cancelled["status"], "cancelled");
    assert_eq!((delete().await, server.retrieve("bob", &endless).await.0), (200, 404));
}

#[tokio::test]
async fn the_same_listener_serves_direct_calls_and_mcp() {
    let (project, service) =
        (project("[tools.echo]\ndeny_if = 'user != \"ann\"'", ""), programmer());
    let server = Server::start(&project, &service);
    let big = json!({"value": 9007199254740993_u64});

    assert_eq!(server.post("ann", "/v1/tools/echo", big.clone()).await, (200, big.clone()));
    let (status, failure) = server.post("bob", "/v1/tools/echo", big).await;
    assert_eq!((status, &failure["code"]), (403, &json!("denied")));
    assert_eq!(
        server.post("bob", "/v1/tools/run_program", json!({"code": "6 * 7"})).await.1["output"],
        "42"
    );
    assert_eq!(
        answer(server.by("bob", Method::GET, "/v1/tools")).await.1["data"][0]["type"],
        "function"
    );

    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client});
    let mcp = |key| {
        server.by(key, Method::POST, "/mcp").header("accept", "application/json, text/event-stream")
    };
    assert!(
        mcp("bob").json(&hello).send().await.unwrap().text().await.unwrap().contains("serverInfo")
    );
    assert_eq!(answer(mcp("nobody").json(&hello)).await.0, 401);
}

#[tokio::test]
async fn a_history_that_is_sent_again_has_the_hosts_calls_for_its_owner_alone() {
    for (caller, seen) in [("bob", json!([{"value": 1}, -3])), ("ann", json!([-3]))] {
        let [own, clients] = [call("a", "echo", json!({"value": 1})), call("b", "sky", json!({}))];
        let service = Service::script([
            [own].into(),
            [clients].into(),
            [say("cold")].into(),
            [say("cold")].into(),
        ]);
        let project = project("", "");
        let server = Server::start(&project, &service);
        let tools = json!([{"type": "function", "name": "sky"}]);
        let asked = server.created("bob", json!({"input": "go", "tools": tools})).await;

        let output = json!({"type": "function_call_output", "call_id": "b", "output": "-3"});
        let history = json!([{"role": "user", "content": "go"}, asked["output"][0], output]);
        // The second time is a client's retry.
        for sent in [2, 3] {
            let response = server.created(caller, json!({"input": history, "tools": tools})).await;
            assert_eq!(text(&response), "cold");
            assert_eq!(json!(outputs(&service.requests()[sent])), seen);
        }
    }
}

#[tokio::test]
async fn the_models_errors_keep_their_meaning_however_they_were_reported() {
    let in_stream = |code| Reply::events(&[json!({"type": "error", "code": code, "message": "."})]);
    let project = project("", "[model]\nretries = 0");
    for (reply, status, code) in [
        (in_stream("rate_limit_exceeded"), 429, "rate_limit_exceeded"),
        (in_stream("context_length_exceeded"), 400, "context_length_exceeded"),
        (Reply::error(429, json!({"code": "insufficient_quota"})), 502, "server_error"),
    ] {
        let service = Service::script([reply]);
        let (got, body) =
            Server::start(&project, &service).create("bob", json!({"input": "go"})).await;
        assert_eq!((got, &body["error"]["code"]), (status, &json!(code)));
    }
}

#[tokio::test]
async fn no_turn_is_left_out_unless_the_caller_asks() {
    let service = Service::answering(|request| match prompts(request).len() {
        1 => [say("ok")].into(),
        _ => Reply::error(400, json!({"code": "context_length_exceeded", "message": "No."})),
    });
    let project = project("", "");
    let server = Server::start(&project, &service);
    let input = [("user", "1"), ("assistant", "ok"), ("user", "2")]
        .map(|(role, content)| json!({"role": role, "content": content}));

    for truncation in [None, Some("disabled")] {
        let (_, body) =
            server.create("bob", json!({"input": input, "truncation": truncation})).await;
        assert_eq!(body["error"]["code"], "context_length_exceeded");
    }
    server.created("bob", json!({"input": input, "truncation": "auto"})).await;
    assert_eq!(prompts(service.requests().last().unwrap()), ["2"]);
}

#[tokio::test]
async fn a_response_that_is_not_stored_still_names_its_audit_records() {
    let (project, service) = (project("", ""), programmer());
    let server = Server::start(&project, &service);

    let request = json!({"input": "await tools.counter()", "store": false});
    let response = server.created("bob", request).await;

    let thread = response["id"].as_str().unwrap().trim_end_matches("_0");
    project.run(&["audit", "--thread", thread]).exits(0).says("counter");
    let next = json!({"input": "1", "previous_response_id": response["id"]});
    assert_eq!(server.retrieve("bob", &response).await.0, 404);
    assert_eq!(server.create("bob", next).await.0, 404);
}

#[tokio::test]
async fn a_function_whose_name_the_service_would_refuse_gets_the_cure() {
    let (project, service) = (project("", ""), programmer());
    let server = Server::start(&project, &service);
    let with = |name| json!({"input": "1", "tools": [{"type": "function", "name": name}]});

    let (status, body) = server.create("bob", with("sky.get")).await;

    assert!(status == 400 && body.to_string().contains("`sky_get`"), "{body}");
    server.created("bob", with("sky_get")).await;
}
