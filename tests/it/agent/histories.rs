//! Whatever a thread holds, its next turn is accepted.

use super::*;

fn turn(service: &Service, project: &Project, prompt: &str) -> Ran {
    service.run(project, &["run", "--programs", "hosted", "--thread", "t", prompt])
}

fn a_finished_program() -> [Reply; 2] {
    [
        [reasoning("1"), program("p", "the code"), program_call("p", "a", "get_demand", sku())]
            .into(),
        [program_output("p", "31 wanted"), reasoning("2"), say("31")].into(),
    ]
}

fn heavy(items: impl Into<Reply>) -> Reply {
    items.into().with("usage", json!({"total_tokens": 150_000}))
}

fn compaction() -> Value {
    json!({"type": "compaction", "id": "cmp_1", "encrypted_content": "sealed", "created_by": "x"})
}

#[test]
fn a_moved_thread_drops_ciphertext_and_flattens_its_programs() {
    let (old, new) = (
        Service::script(a_finished_program()),
        Service::script([[reasoning("3"), say("ok")].into(), done()]),
    );
    let project = inventory("");
    turn(&old, &project, "first").exits(0);

    turn(&new, &project, "second").exits(0).says("moved");
    turn(&new, &project, "third").exits(0);

    let kept =
        "message function_call function_call_output message message reasoning message message";
    assert_eq!(kinds(&new.requests()[1]["input"]), kept);
    assert_eq!(new.outputs(), [json!({"output": "31 wanted"})]);
}

#[test]
fn a_program_that_is_moved_midway_tells_what_it_had_done() {
    let (old, new) = (Service::script(a_finished_program()), Service::script([done()]));
    let project = inventory("[budget]\nresumes = 0");
    turn(&old, &project, "go").exits(7);

    new.run(&project, &["resume", "t", "--max-resumes", "9"]).exits(0);

    assert!(new.outputs()[0]["error"].as_str().unwrap().contains(r#""requested_units":31"#));
}

#[test]
fn items_that_the_service_would_refuse_are_mended() {
    let service = Service::script([
        [
            with(reasoning("1"), "status", "completed"),
            with(call("a", "multi_tool_use.parallel", json!({})), "status", Value::Null),
            call("b", "get_demand", json!({"sku": "x".repeat(1_100_000)})),
            json!({"type": "function_call", "name": "get_demand", "arguments": sku()}),
            json!({"type": "custom_tool_call", "call_id": "d", "name": "exec", "input": "1"}),
        ]
        .into(),
        [say("ok"), reasoning("orphan")].into(),
        done(),
    ]);
    let project = inventory("");

    turn(&service, &project, "first").exits(0);
    turn(&service, &project, "second").exits(0);

    assert_eq!(service.outputs()[2]["requested_units"], 31);
    assert!(kinds(&service.requests()[2]["input"]).contains("custom_tool_call_output"));
}

#[test]
fn a_history_that_the_service_no_longer_reads_is_sent_plain() {
    let unreadable =
        Reply::error(400, json!({"code": "invalid_encrypted_content", "message": "No."}));
    let service =
        Service::script(a_finished_program().into_iter().chain([unreadable, done(), done()]));
    let project = inventory("");

    ["first", "second", "third"]
        .iter()
        .for_each(|prompt| drop(turn(&service, &project, prompt).exits(0)));

    let sealed: Vec<_> = service.seen().iter().map(|seen| seen.body.contains("sealed")).collect();
    assert_eq!(sealed, [false, true, true, false, false]);
}

#[test]
fn a_thread_too_long_for_the_model_loses_its_oldest_turns() {
    let service = Service::answering(|request| match input(request).len() {
        ..=5 => done(),
        _ => Reply::error(400, json!({"code": "context_length_exceeded", "message": "Too long."})),
    });
    let project = Project::new();
    ["1", "2", "3"].iter().for_each(|prompt| drop(turn(&service, &project, prompt).exits(0)));

    turn(&service, &project, "4").exits(0).says("oldest turns");

    assert_eq!(service.requests().pop().unwrap()["input"][0]["content"], "3");
}

#[test]
fn an_output_that_the_filter_blocks_is_withheld_from_the_next_turn() {
    let blocked = Reply::error(400, json!({"code": "content_filter", "message": "No."}));
    let service = Service::script([[call("a", "get_demand", sku())].into(), blocked, done()]);
    let project = inventory("");

    turn(&service, &project, "first").exits(6);
    turn(&service, &project, "second").exits(0);

    assert!(service.outputs()[0]["error"].as_str().unwrap().contains("content filter"));
}

#[test]
fn a_long_thread_is_compacted_but_never_across_a_program() {
    let service = Service::script([
        heavy([say("long")]),
        heavy([program("p", "…"), program_call("p", "a", "get_demand", sku()), compaction()]),
        heavy([program_output("p", ""), say("ok")]),
        [say("short"), compaction()].into(),
        done(),
    ]);
    let (project, elsewhere) = (inventory(""), Service::script([done()]));

    ["1", "2", "3", "4"].iter().for_each(|prompt| drop(turn(&service, &project, prompt).exits(0)));
    turn(&elsewhere, &project, "5").exits(0);

    let requests = service.requests();
    let asked: Vec<_> =
        requests.iter().map(|request| request["context_management"].is_array()).collect();
    assert_eq!(asked, [false, true, false, true, false]);
    assert_eq!(requests[3]["input"][0]["content"], "1");
    assert_eq!(kinds(&requests[4]["input"]), "compaction message");
    assert_eq!(elsewhere.requests()[0]["input"][0]["content"], "1");
}

#[test]
fn a_prompt_too_long_for_the_model_costs_no_earlier_turn() {
    let service = Service::answering(|request| match request.to_string().contains("huge") {
        true => Reply::error(400, json!({"code": "context_length_exceeded", "message": "No."})),
        false => done(),
    });
    let project = Project::new();

    for (prompt, code) in [("1", 0), ("2", 0), ("huge", 1), ("3", 0)] {
        turn(&service, &project, prompt).exits(code);
    }

    let last = service.requests().pop().unwrap();
    let prompts: Vec<_> = input(&last).iter().filter_map(|it| it["content"].as_str()).collect();
    assert_eq!(prompts, ["1", "2", "3"]);
}

#[test]
fn a_forced_tool_is_forced_only_at_the_start_of_a_turn() {
    let service = calling([call("a", "get_demand", sku())]);

    service.run(&inventory("[model]\nextra = { tool_choice = 'required' }"), PLAIN).exits(0);

    let choices: Vec<_> = service.requests().iter().map(|it| it["tool_choice"].clone()).collect();
    assert_eq!(choices, ["required", "auto"]);
}

#[test]
fn prompts_in_a_row_are_never_parted() {
    let service = Service::answering(|request| match input(request).len() {
        1 if input(request)[0]["content"] == "document" => Reply::error(400, json!({})),
        1 => done(),
        _ => Reply::error(400, json!({"code": "context_length_exceeded", "message": "No."})),
    });
    let project = Project::new();
    turn(&service, &project, "document").exits(1);

    turn(&service, &project, "sum it up").exits(1).says("too long");
    turn(&service, &project, "other").exits(0);
}
