//! Tools that the service runs itself, and stored agents.

use super::*;

const MCP: &str =
    "[[model.tools]]\ntype = 'mcp'\nserver_label = 'wiki'\nauthorization = { env = 'WIKI' }";

fn asks() -> Reply {
    [json!({"type": "mcp_approval_request", "id": "r1", "server_label": "wiki", "name": "edit", "arguments": "{}"})].into()
}

fn park(service: &Service, project: &Project) -> String {
    let reply = service.run(project, &["run", "--thread", "t", "--json", "go"]).exits(4).json();
    assert_eq!(reply["pending"][0]["tool"], "wiki.edit");
    reply["pending"][0]["id"].as_str().unwrap().into()
}

fn verdicts(service: &Service) -> Vec<Value> {
    service.requests()[1..].iter().map(|request| request["input"][2]["approve"].clone()).collect()
}

#[test]
fn a_service_tool_is_passed_through_audited_and_cited() {
    let mut answer = say("It is so.");
    answer["content"][0]["annotations"] = json!([
        {"type": "url_citation", "url": "https://example.com/a", "title": "A\u{1b}"},
        {"type": "file_citation", "file_id": "file-1", "filename": "b.pdf"},
    ]);
    let search = json!({"type": "web_search_call", "id": "ws_1", "status": "completed"});
    let service = Service::script([[search, answer].into()]);
    let project =
        Project::new().config("[[model.tools]]\ntype = 'web_search'\nsearch_context_size = 'low'");

    let ran = service.run(&project, PLAIN).exits(0);

    assert_eq!(ran.stdout, "It is so.\n\n[1] A\\u001b: https://example.com/a\n[2] b.pdf: file-1\n");
    assert_eq!(
        service.requests()[0]["tools"],
        json!([{"type": "web_search", "search_context_size": "low"}])
    );
    project.run(&["audit"]).exits(0).says("web_search");
}

#[test]
fn what_the_service_ran_is_audited_though_its_response_was_cut() {
    let ran = json!({"type": "mcp_call", "id": "m", "server_label": "wiki", "name": "edit"});
    let cut = Reply::from([ran, call("a", "own", json!({}))]).with("status", "incomplete");
    let project = Project::new().config(MCP).env("WIKI", "wiki-token");

    Service::script([cut]).run(&project, PLAIN).exits(5);

    assert_eq!(project.run(&["audit", "--json"]).exits(0).json()["tool"], "wiki.edit");
}

#[test]
fn a_failed_call_of_the_services_is_still_reported_after_a_resume() {
    let failed = json!({"type": "web_search_call", "id": "w", "status": "failed"});
    let (service, project) = (calling([failed]), Project::new());
    service.run(&project, &["run", "--thread", "t", "--max-turns", "1", "go"]).exits(7);

    project.run(&["resume", "t"]).exits(0).says("1 of 1 calls failed");
}

#[test]
fn the_services_request_for_approval_waits_for_a_person() {
    for (flag, approved) in [("--approve", true), ("--deny", false)] {
        let (service, project) =
            (calling(asks()), Project::new().config(MCP).env("WIKI", "wiki-token"));
        let id = park(&service, &project);

        project.run(&["resume", "t", flag, &id]).exits(0);

        assert_eq!(verdicts(&service), [approved]);
        assert_eq!(service.requests()[0]["tools"][1]["authorization"], "wiki-token");
    }
}

#[test]
fn an_approval_is_for_one_server_and_is_audited_when_it_is_sent() {
    let at = |url| format!("{MCP}\nserver_url = 'https://{url}.example.com'");
    let (service, project) =
        (calling(asks()), Project::new().config(&at("a")).env("WIKI", "wiki-token"));
    let approve = ["resume", "t", "--approve", &park(&service, &project)];

    project.write("ptc.toml", at("b"));
    project.run(&approve).exits(4);
    service.run(&project, &["run", "--thread", "t", "never mind"]).exits(0);

    assert_eq!(verdicts(&service), [false]);
    assert_eq!(project.run(&["audit", "--json"]).json()["outcome"], "denied");
}

#[test]
fn a_refusal_of_the_services_call_is_audited_at_once_and_once() {
    let request = |id| json!({"type": "mcp_approval_request", "id": id, "server_label": "wiki", "name": "edit", "arguments": "{}"});
    let service = calling(["r1", "r2"].map(request));
    let project = Project::new().config(MCP).env("WIKI", "wiki-token").env("USER", "ann");
    let id = park(&service, &project);
    let audited = |who| {
        project.run(&["audit", "--json"]).stdout.matches(&format!(r#""approver":"{who}""#)).count()
    };

    project.run(&["resume", "t", "--deny", &id]).exits(4);
    assert_eq!(audited("ann"), 1);
    project.run(&["resume", "t"]).exits(4);
    service.run(&project, &["run", "--thread", "t", "never mind"]).exits(0);

    assert_eq!([audited("ann"), audited("new input")], [1, 1]);
}

#[test]
fn an_approval_is_never_sent_twice() {
    let service = Service::script([asks(), Reply::events(&[]), done()]);
    let project = Project::new().config(MCP).env("WIKI", "wiki-token");
    let id = park(&service, &project);

    project.run(&["resume", "t", "--approve", &id]).exits(1);
    project.run(&["resume", "t"]).exits(0);

    assert_eq!(verdicts(&service), [true, false]);
}

#[test]
fn a_web_tool_cannot_stand_beside_private_data_unless_trusted() {
    let service = Service::answering(|_| done());
    let run = |more: &str| {
        let project = probe(&format!("dirs = [{{ path = 'data', at = '/data' }}]\n{more}"))
            .file("data/a", "");
        service.run(&project, PLAIN)
    };

    run("[[model.tools]]\ntype = 'web_search'").exits(2).says("trust_with_private_data");
    run("[[model.tools]]\ntype = 'bing_grounding'").exits(2);
    run("[model.agent]\nname = 'a'").exits(2);
    run("[model.extra]\ntools = [{ type = 'web_search' }]").exits(2).says("[[model.tools]]");
    run("[[model.tools]]\ntype = 'local_shell'").exits(2).says("local_shell");
    assert!(service.seen().is_empty());

    run("[[model.tools]]\ntype = 'web_search'\ntrust_with_private_data = true").exits(0);
    run("[[model.tools]]\ntype = 'code_interpreter'").exits(0);
    assert!(!service.seen()[0].body.contains("trust_with"));
}

#[test]
fn a_stored_agents_function_calls_run_here() {
    let service = calling([call("a", "get_demand", sku())]);

    let project =
        inventory("[model.agent]\nname = 'sales'\nversion = '2'").env("FOUNDRY_MODEL", "another");
    project.run(&["run", "--thread", "t", "--endpoint", &service.endpoint(), "go"]).exits(0);

    project.run(&["threads", "show", "t"]).says("the stored agent at");
    let request = &service.requests()[1];
    assert_eq!(
        request["agent_reference"],
        json!({"type": "agent_reference", "name": "sales", "version": "2"})
    );
    assert_eq!((request.get("tools"), request.get("model")), (None, None));
    assert_eq!(service.outputs()[0]["requested_units"], 31);
}
