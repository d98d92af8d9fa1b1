//! Offering tools, running their calls, and what goes back to the model.

use std::sync::Arc;

use axum::Router;
use tokio::sync::Barrier;

use super::*;

#[test]
fn a_hosted_program_is_resumed_with_everything_replayed() {
    let first = [reasoning("1"), program("p", "…"), program_call("p", "a", "get_inventory", sku())];
    let service = Service::script([
        first.clone().into(),
        [program_call("p", "b", "get_demand", sku())].into(),
        [program_output("p", "11")].into(),
        [say("11 remain")].into(),
    ]);

    let reply = service.run(&inventory(""), &[HOSTED, &["--json"]].concat()).exits(0).json();

    assert_eq!((&reply["status"], &reply["answer"]), (&json!("completed"), &json!("11 remain")));
    assert_eq!(reply["usage"]["total_tokens"], 330);
    assert_eq!(reply["calls"][1]["tool"], "get_demand");
    let requests = service.requests();
    assert_eq!(input(&requests[3])[1..4], first);
    assert_eq!(input(&requests[3]).last().unwrap()["type"], "program_output");
    assert_eq!(service.outputs()[1], json!({"sku": "sku_123", "requested_units": 31}));
    assert!(requests.iter().all(|request| request["tools"] == requests[0]["tools"]));
    assert!(kinds(&requests[0]["tools"]).contains("programmatic_tool_calling"));
    assert_eq!(tool(&requests[0], "list_stock")["allowed_callers"], json!(["programmatic"]));
    let offered = tool(&requests[0], "get_inventory");
    assert_eq!(
        (&offered["strict"], &offered["output_schema"]["type"]),
        (&json!(true), &json!("object"))
    );
    assert!(offered["description"].as_str().unwrap().contains(r#"{"error": string"#));
}

#[test]
fn two_hundred_pauses_fit_the_default_budgets() {
    let service = pausing(200, |_| ("get_inventory", sku()));

    service.run(&inventory(""), HOSTED).exits(0);

    assert_eq!(service.outputs().len(), 200);
}

#[test]
fn commentary_and_unknown_items_are_replayed_in_order_and_are_not_the_answer() {
    let novel = json!({"type": "novelty", "id": "n_1", "x": [1]});
    let items = [
        reasoning("1"),
        with(say("checking"), "phase", "commentary"),
        novel,
        call("a", "get_demand", sku()),
    ];
    let service = Service::script([
        items.clone().into(),
        [with(say("so…"), "phase", "commentary")].into(),
        done(),
    ]);

    assert_eq!(service.run(&inventory(""), PLAIN).exits(0).stdout, "done\n");

    let request = &service.requests()[1];
    assert_eq!(input(request)[1..5], items);
    assert_eq!(kinds(&request["tools"]), "function function");
    assert_eq!(tool(request, "get_demand").get("allowed_callers"), None);
}

#[test]
fn calls_of_one_response_run_at_once_and_are_answered_in_order() {
    let all_there = Arc::new(Barrier::new(8));
    let world = Web::start(Router::new().fallback(move |uri: axum::http::Uri| async move {
        all_there.wait().await;
        uri.to_string()
    }));
    let each = |n| call(&format!("c{n}"), "http", post(&world, &format!("/{n}")));
    let service = calling((0..8).map(each).collect::<Vec<_>>());

    service.run(&effectful(&world, ""), PLAIN).exits(0);

    let bodies: Vec<_> = service.outputs().iter().map(|output| output["body"].clone()).collect();
    assert_eq!(bodies, (0..8).map(|n| format!("/{n}")).collect::<Vec<_>>());
}

#[test]
fn calls_without_item_ids_are_paired_by_call_id_even_if_it_repeats() {
    let bare = |id, name| json!({"type": "function_call", "call_id": id, "name": name, "arguments": sku().to_string()});
    let calls = [bare("a", "get_inventory"), bare("b", "get_demand")];
    let service = Service::script([calls.clone().into(), [bare("a", "get_demand")].into(), done()]);

    service.run(&inventory(""), PLAIN).exits(0);

    let request = &service.requests()[2];
    assert_eq!(input(request)[1..3], calls);
    assert!(input(request).iter().all(|item| item.get("id").is_none()));
    assert_eq!((input(request).len(), &service.outputs()[2]["requested_units"]), (7, &json!(31)));
}

#[test]
fn blank_arguments_mean_none_and_broken_ones_do_not_run() {
    let spellings =
        [json!(""), json!(" "), json!("null"), Value::Null, json!({}), json!(r#"{"path": "#)];
    let each =
        |(n, arguments)| with(call(&format!("c{n}"), "counter", json!({})), "arguments", arguments);
    let service = calling(spellings.into_iter().enumerate().map(each).collect::<Vec<_>>());

    service
        .run(&probe(""), PLAIN)
        .exits(0)
        .says("1 of 6 calls failed")
        .says("counter (invalid_arguments)");

    let codes: Vec<_> = service.outputs().iter().map(|output| output["code"].clone()).collect();
    assert_eq!(json!(codes), json!([null, null, null, null, null, "invalid_arguments"]));
}

#[test]
fn a_huge_result_is_capped_for_the_model_and_refused_to_a_program() {
    let flood = |bytes: u32| json!({"bytes": bytes, "unit": "語"});
    let service = calling([
        call("a", "flood", flood(5_000_000)),
        program("p", "…"),
        program_call("p", "b", "flood", flood(5_000_000)),
        program_call("p", "c", "flood", flood(300_000)),
    ]);

    service.run(&probe(""), HOSTED).exits(0).says("flood (output_too_large)");

    let outputs = service.outputs();
    let start = outputs[0]["start"].as_str().unwrap();
    assert!(start.len() <= 64 << 10 && start.ends_with('語'));
    assert!(outputs[0]["omitted_bytes"].as_u64().unwrap() > 4_900_000);
    assert_eq!(outputs[1]["code"], "output_too_large");
    assert_eq!(outputs[2]["text"].as_str().unwrap().len(), 300_000);
}

#[test]
fn a_tool_for_programs_runs_only_for_a_program_of_this_thread() {
    let stock = |program, id| program_call(program, id, "list_stock", json!({}));
    let service = Service::script([
        [
            stock("forged", "a"),
            call("b", "list_stock", json!({})),
            program("p", "…"),
            stock("p", "c"),
        ]
        .into(),
        [program_output("p", ""), stock("p", "d")].into(),
        done(),
    ]);

    service.run(&inventory(""), HOSTED).exits(0).says("3 of 4 calls failed");

    let ran: Vec<_> =
        service.outputs().iter().map(|output| output["products"].is_array()).collect();
    assert_eq!(ran, [false, false, true, false]);
}

#[test]
fn an_unwanted_optional_argument_is_absent_and_every_digit_survives() {
    let unwanted = r#"{"query":"q","status":null,"limit":9007199254740993}"#;
    let service = calling([
        with(call("a", "optional", json!({})), "arguments", unwanted),
        program("p", "…"),
        with(program_call("p", "b", "optional", json!({})), "arguments", unwanted),
    ]);

    service.run(&probe(""), HOSTED).exits(0);

    let received = json!({"received": {"query": "q", "limit": 9_007_199_254_740_993_u64}});
    assert_eq!(service.outputs(), [received.clone(), received]);
    let request = &service.requests()[0];
    assert_eq!(
        tool(request, "optional")["parameters"]["properties"]["limit"]["type"],
        json!(["integer", "null"])
    );
    assert_eq!(tool(request, "http")["strict"], false);
}

#[test]
fn a_picture_reaches_the_model_as_an_image() {
    let service = calling([call("a", "picture", json!({}))]);

    service.run(&probe(""), PLAIN).exits(0);

    let output = &service.outputs()[0];
    assert_eq!(kinds(output), "input_text input_image");
    assert!(output[1]["image_url"].as_str().unwrap().starts_with("data:image/png;base64,iVBOR"));
}

#[test]
fn settings_come_from_flags_over_the_configuration() {
    let config = "[model]\ninstructions = 'old'\nreasoning_effort = 'low'\nstream = false\n\
                  extra = { temperature = 0.5, reasoning = { summary = 'auto' }, include = ['x'] }";
    let service = Service::script([done()]);
    let args =
        ["run", "--instructions", "new", "--max-output-tokens", "99", "--model", "m", "--endpoint"];

    inventory(config)
        .run_with_input(&[&args[..], &[&service.endpoint()]].concat(), "from stdin\n")
        .exits(0);

    let mut request = service.requests().remove(0);
    request.as_object_mut().unwrap().remove("tools");
    let expected = json!({
        "model": "m", "store": false, "stream": false, "instructions": "new", "max_output_tokens": 99,
        "temperature": 0.5, "reasoning": {"summary": "auto", "effort": "low"},
        "include": ["reasoning.encrypted_content", "x"],
        "input": [{"type": "message", "role": "user", "content": "from stdin"}],
    });
    assert_eq!(request, expected);
}
