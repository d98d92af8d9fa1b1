//! Local programs in the loop, and the choice of where programs run.

use super::*;

fn refusal() -> Reply {
    Reply::error(
        400,
        json!({"message": "Tool 'programmatic_tool_calling' is not supported with gpt-4.1."}),
    )
}

#[test]
fn two_hundred_dependent_calls_take_two_requests_on_any_other_endpoint() {
    let code = "let sum = 0;
        for (let i = 0; i < 200; i++) sum += (await tools.get_demand({sku: 'sku_123'})).requested_units;
        text(sum + (await tools.list_stock({})).products.length)";
    let service = calling([run_program("a", code)]);

    let reply = service.run(&inventory(""), &["run", "--json", "go"]).exits(0).json();

    assert_eq!(reply["calls"].as_array().unwrap().len(), 201);
    assert_eq!(service.outputs()[0]["output"], "6204");
    let request = &service.requests()[0];
    assert_eq!(kinds(&request["tools"]), "function function function");
    assert!(tool(request, "run_program")["description"].as_str().unwrap().contains("list_stock"));
}

#[test]
fn a_failed_program_goes_back_to_the_model_and_is_reported() {
    let service =
        calling([run_program("a", "throw new Error('oh')"), call("b", "run_program", json!({}))]);

    service.run(&inventory(""), &["run", "go"]).exits(0).says("2 of 2 calls failed");

    assert_eq!(service.outputs()[1]["code"], "invalid_arguments");
}

#[test]
fn no_program_runs_when_programs_are_off() {
    let service = calling([
        run_program("a", "1"),
        program("p", "…"),
        program_call("p", "b", "list_stock", json!({})),
    ]);

    service.run(&inventory(""), PLAIN).exits(0).says("not offered: list_stock");

    assert_eq!(
        service.outputs().iter().map(|output| &output["code"]).collect::<Vec<_>>(),
        ["unknown_tool", "denied"]
    );
}

#[test]
fn auto_switches_to_local_once_when_a_deployment_refuses() {
    let service = Service::script([refusal(), [run_program("a", "6 * 7")].into(), done(), done()]);
    let project = inventory("[model]\nvendor = 'openai'");

    service.run(&project, &["run", "--thread", "t", "go"]).exits(0).says("run locally");
    service.run(&project, &["run", "--thread", "t", "again"]).exits(0);

    let hosted: Vec<_> =
        service.seen().iter().map(|seen| seen.body.contains("allowed_callers")).collect();
    assert_eq!(hosted, [true, false, false, false]);
    assert_eq!(service.outputs()[0]["output"], "42");
    let shown = project.run(&["threads", "show", "t", "--json"]).json();
    assert_eq!(shown["runs"].as_array().unwrap().len(), 2);
}

#[test]
fn hosted_by_choice_does_not_switch() {
    calling(refusal()).run(&inventory(""), HOSTED).exits(1).says("--programs local");
}
