//! Each way in which a run ends.

use super::*;

#[test]
fn a_refusal_exits_with_3() {
    let refusal = with(say(""), "content", json!([{"type": "refusal", "refusal": "I cannot."}]));

    let ran =
        Service::script([[refusal].into()]).run(&Project::new(), PLAIN).exits(3).says("refused");

    assert_eq!(ran.stdout, "I cannot.\n");
}

#[test]
fn a_call_cut_by_the_token_limit_never_runs_and_the_thread_resumes() {
    let cut = with(call("a", "counter", json!({})), "arguments", r#"{"content":"Dear"#);
    let cut = Reply::from([reasoning("1"), cut]).with("status", "incomplete");
    let service = calling(cut.with("incomplete_details", json!({"reason": "max_output_tokens"})));
    let project = probe("");

    let ran = service
        .run(&project, &["run", "--thread", "t", "--json", "go"])
        .exits(5)
        .says("max_output_tokens");
    assert_eq!((ran.json()["calls"].clone(), service.requests().len()), (json!([]), 1));

    service.run(&project, &["resume", "t", "--max-output-tokens", "9000"]).exits(0);
    assert_eq!(kinds(&service.requests()[1]["input"]), "message");
}

#[test]
fn a_filtered_prompt_names_its_category_and_is_left_out_of_the_next_turn() {
    let results = json!({"hate": {"filtered": false}, "violence": {"filtered": true}});
    let error = json!({"code": "content_filter", "message": "No.", "innererror": {"content_filter_result": results}});
    let (service, project) = (calling(Reply::error(400, error)), Project::new());

    service
        .run(&project, &["run", "--thread", "t", "bad"])
        .exits(6)
        .says("blocked the prompt for violence (");
    service.run(&project, &["run", "--thread", "t", "good"]).exits(0);

    assert_eq!(
        service.requests()[1]["input"],
        json!([{"type": "message", "role": "user", "content": "good"}])
    );
}

#[test]
fn a_filtered_or_blank_answer_is_no_success() {
    let filter = json!([{
        "blocked": true, "source_type": "completion", "content_filter_results": {"sexual": {"filtered": true}},
    }]);
    let filtered = Service::script([Reply::from([say("")]).with("content_filters", filter)]);
    let blank = Service::answering(|_| [say(" ")].into());

    let ran = filtered.run(&Project::new(), PLAIN).exits(6).says("blocked the answer for sexual");
    assert_eq!(ran.stdout, "");
    assert_eq!(blank.run(&Project::new(), PLAIN).exits(1).says("no answer").stdout, "");
}

#[test]
fn each_budget_stops_a_run_by_name() {
    for (budget, requests) in [("turns = 3", 3), ("tokens = 200", 2)] {
        let service = Service::answering(|_| [call("a", "get_demand", sku())].into());
        let name = budget.split(' ').next().unwrap();

        service
            .run(&inventory(&format!("[budget]\n{budget}")), PLAIN)
            .exits(7)
            .says(&format!("--max-{name}"));

        assert_eq!(service.requests().len(), requests);
    }
    let service = Service::answering(|request| {
        let start = (input(request).len() == 1).then(|| program("p", "for (;;) …"));
        Vec::from_iter(start.into_iter().chain([program_call("p", "a", "get_demand", sku())]))
            .into()
    });
    service.run(&inventory("[budget]\nturns = 1\nresumes = 5"), HOSTED).exits(7).says("5 resumes");
    assert_eq!(service.requests().len(), 6);
}

#[test]
fn an_answer_cannot_drive_the_terminal() {
    let answer = "a\u{1b}]0;title\u{7}\u{9b}b\nc";
    let service = Service::answering(move |_| [say(answer)].into());

    let shown = service.run(&Project::new(), PLAIN).exits(0).stdout;
    let exact = service.run(&Project::new(), &["run", "--json", "go"]).exits(0);

    assert_eq!(shown, "a\\u001b]0;title\\u0007\\u009bb\nc\n");
    assert!(exact.json()["answer"] == answer && !exact.stdout.contains('\u{9b}'));
}

#[test]
fn an_answer_is_held_to_the_output_schema() {
    let schema = r#"{"type":"object","properties":{"n":{"type":"integer"},"why":{"type":"string"}},"required":["n"]}"#;
    let project = Project::new().file("schema.json", schema);
    let service =
        Service::script([[say(r#"{"n":1,"why":null}"#)].into(), [say(r#"{"n":"one"}"#)].into()]);
    let args = ["run", "--output-schema", "schema.json", "go"];

    assert_eq!(service.run(&project, &args).exits(0).json(), json!({"n": 1}));
    service.run(&project, &args).exits(1).says("does not fit the output schema");

    assert_eq!(service.requests()[0]["text"]["format"]["strict"], true);
}

#[test]
fn an_answer_that_does_not_fit_is_asked_for_again_on_resume() {
    let project = Project::new().file("schema.json", r#"{"type":"object"}"#);
    let service = Service::script([[reasoning("1"), say("no")].into(), [say("{}")].into()]);
    let args = ["run", "--thread", "t", "--output-schema", "schema.json", "go"];
    service.run(&project, &args).exits(1).says("ptc-host resume t");

    assert_eq!(project.run(&["resume", "t"]).exits(0).json(), json!({}));

    assert_eq!(kinds(&service.requests()[1]["input"]), "message");
}

#[test]
fn a_pattern_with_look_around_is_described_to_the_service_and_enforced_here() {
    let name = json!({"type": "string", "description": "Its name.", "pattern": "^(?!tmp)"});
    let schema = json!({"type": "object", "properties": {"name": name}, "required": ["name"]});
    let project = Project::new().file("schema.json", schema.to_string());
    let service =
        Service::script([[say(r#"{"name":"a"}"#)].into(), [say(r#"{"name":"tmp1"}"#)].into()]);
    let args = ["run", "--output-schema", "schema.json", "go"];

    service.run(&project, &args).exits(0);
    service.run(&project, &args).exits(1).says("does not match");

    assert_eq!(
        service.requests()[0]["text"]["format"]["schema"]["properties"]["name"],
        json!({"type": "string", "description": "Its name. (pattern: ^(?!tmp))"})
    );
}

#[test]
fn missing_choices_are_usage_errors() {
    let service = Service::script([]);

    Project::new().run(&["run", "go"]).exits(2).says("--endpoint");
    Project::new().run(&["run", "--endpoint", &service.endpoint(), "go"]).exits(2).says("--model");
    service.run(&Project::new(), &["run"]).exits(2).says("no prompt");
    service.run(&Project::new(), &["resume", "nothing"]).exits(2).says("no thread `nothing`");

    assert!(service.seen().is_empty());
}
