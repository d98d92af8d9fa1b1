//! Threads that go on after the flags or the configuration have changed.

use super::*;
use crate::support::{Terminal, configure};

const ASKS: &str = "[tools.get_demand]\napproval = 'always'";

fn park(service: &Service, project: &Project, flags: &[&str]) -> String {
    let run = [&["run", "--programs", "local", "--thread", "t", "--json", "go"], flags].concat();
    service.run(project, &run).exits(4).json()["pending"][0]["id"].as_str().unwrap().into()
}

#[test]
fn a_call_that_has_waited_needs_its_answer_though_the_rule_is_gone() {
    for (verdict, sent) in [("--deny", &[][..]), ("--approve", &["/pay"])] {
        for in_program in [false, true] {
            let world = Web::ok();
            let (project, pay) = (effectful(&world, ""), post(&world, "/pay"));
            let unruled = std::fs::read_to_string(project.path("ptc.toml")).unwrap();
            project.write("ruled.toml", unruled + "\n[tools.http]\napproval = 'always'");
            let service = calling([match in_program {
                true => run_program("a", &format!("await tools.http({pay})")),
                false => call("a", "http", pay),
            }]);
            let run = ["run", "--config", "ruled.toml", "--programs", "local", "--thread", "t"];
            let reply = service.run(&project, &[&run[..], &["--json", "go"]].concat()).json();
            let id = reply["pending"][0]["id"].as_str().unwrap();

            project.run(&["resume", "t"]).exits(4).says(id);
            project.run(&["resume", "t", verdict, id]).exits(0);

            assert_eq!(paths(&world), sent);
        }
    }
}

#[test]
fn a_denial_stands_though_the_grants_have_changed() {
    let project = inventory("[tools.get_demand]\napproval = 'always'");
    let service = calling([call("a", "get_demand", sku())]);
    let reply = service.run(&project, &["run", "--thread", "t", "--json", "go"]).exits(4).json();
    project.write("other.toml", "[plugins.inventory]\nfrom = 'builtin:inventory'\nenv.A = 'b'");

    let id = reply["pending"][0]["id"].as_str().unwrap();
    project.run(&["resume", "t", "--config", "other.toml", "--deny", id]).exits(0);

    assert_eq!(service.outputs()[0]["code"], "denied");
}

#[test]
fn a_waiting_call_survives_a_resume_without_tools_and_lapses_with_a_new_message() {
    let project = inventory("[tools.get_demand]\napproval = 'always'").file("empty.toml", "");
    let service = calling([call("a", "get_demand", sku())]);
    let reply = service.run(&project, &["run", "--thread", "t", "--json", "go"]).exits(4).json();
    let approve = ["resume", "t", "--approve", reply["pending"][0]["id"].as_str().unwrap()];

    for tools in [&[][..], &["--tools", "builtin:time"]] {
        let without = [&approve[..], &["--config", "empty.toml"], tools].concat();
        project.run(&without).exits(2).says("same --tools");
    }
    service.run(&project, &["run", "--thread", "t", "never mind"]).exits(0);

    assert_eq!(service.outputs()[0]["code"], "denied");
    project.run(&approve).exits(2);
    assert_eq!(project.run(&["audit", "--json"]).json()["approver"], "new input");
}

#[test]
fn a_question_that_was_left_at_the_terminal_still_waits() {
    let (project, service) = (inventory(ASKS), calling([call("a", "get_demand", sku())]));
    let run = ["run", "--thread", "t", "--model", "m", "--endpoint", &service.endpoint(), "go"];
    let mut terminal = Terminal::run(project.command(&run));
    terminal.read_until("[n] no");
    terminal.interrupt();
    assert_eq!(terminal.exit_code(), Some(130));

    project.write("ptc.toml", "");
    project.run(&["resume", "t", "--tools", "builtin:inventory"]).exits(4);
}

#[test]
fn a_denial_is_on_record_as_one_though_its_tool_is_gone() {
    let (project, service) = (inventory(ASKS), calling([call("a", "get_demand", sku())]));
    let id = park(&service, &project, &[]);

    project.write("ptc.toml", "");
    project.run(&["resume", "t", "--tools", "builtin:time", "--deny", &id]).exits(0);

    assert_eq!(service.outputs()[0]["code"], "denied");
    assert!(project.run(&["audit", "--json"]).json()["approver"].is_string());
}

#[test]
fn a_program_goes_on_only_in_its_mode_and_with_the_tools_that_it_names() {
    let code = "await tools.get_demand({sku: 'sku_123'}); await tools.get_current_time({location: 'Oslo'}); 7";
    let (project, service) = (inventory(ASKS), calling([run_program("p", code)]));
    let time = ["--tools", "builtin:time"];
    let id = park(&service, &project, &time);
    let resume =
        |flags: &[&str]| project.run(&[&["resume", "t", "--approve", &id], flags].concat());

    resume(&[]).exits(2).says("`get_current_time`");
    resume(&[&time[..], &["--programs", "off"]].concat()).exits(2).says("--programs local");
    resume(&time).exits(0);

    assert_eq!(service.outputs()[0]["output"], "7");
}

#[test]
fn a_tool_that_has_done_its_part_need_not_be_loaded() {
    let oslo = json!({"location": "Oslo"});
    let code = format!(
        "const my_tools = []; my_tools.push(await tools.get_current_time({oslo})); await tools.get_demand({})",
        sku()
    );
    let direct = vec![call("a", "get_current_time", oslo), call("b", "get_demand", sku())];
    for calls in [direct, vec![run_program("p", &code)]] {
        let (project, service) = (inventory(ASKS), calling(calls));
        let id = park(&service, &project, &["--tools", "builtin:time"]);

        project.run(&["resume", "t", "--approve", &id]).exits(0);
    }
}

#[test]
fn a_waiting_call_that_a_rule_then_refuses_is_audited_once() {
    let code = "await Promise.all([1, 2].map(() => tools.get_demand({sku: 'sku_123'})))";
    let project = inventory(&format!("{ASKS}\nmax_calls = 1"));
    let service = calling([run_program("p", code)]);
    let id = park(&service, &project, &[]);

    project.run(&["resume", "t", "--approve", &id]).exits(0);

    let log = project.run(&["audit", "--json"]).stdout;
    assert_eq!(log.matches(r#""step":2"#).count(), 1, "{log}");
}

#[test]
fn private_data_stays_private_after_its_grant_is_gone() {
    let world = Web::ok();
    let project = probe("dirs = [{ path = 'data', at = '/data' }]").file("data/pay", "1");
    let run = |project: &Project, service: Service| {
        (service.run(project, &["run", "--programs", "off", "--thread", "t", "go"]), service)
    };
    run(&project, calling([call("a", "fs", json!({"op": "read", "path": "/data/pay"}))]))
        .0
        .exits(0);

    let search = "[[model.tools]]\ntype = 'web_search'";
    let project = configure(project, search);
    let (refused, service) = run(&project, Service::script([done()]));
    refused.exits(2).says("trust_with_private_data");
    assert!(service.seen().is_empty());
    let project = configure(project, &format!("{search}\ntrust_with_private_data = true"));
    run(&project, Service::script([done()])).0.exits(0);

    let project = configure(project, &format!("http = ['https://*', '{}']", world.origin));
    run(&project, calling([call("b", "http", json!({"url": world.origin}))])).0.exits(4);
    assert!(world.seen().is_empty());
}

#[test]
fn a_call_that_was_cut_off_stays_in_the_log_when_its_repeat_is_refused() {
    let world = Web::start(axum::Router::new().fallback(std::future::pending::<()>));
    let grant = format!("http = ['{}']", world.origin);
    let (project, service) =
        (probe(&grant), calling([call("a", "http", json!({"url": world.origin}))]));
    let is_logged = || project.run(&["audit"]).stdout.contains("unfinished");
    kill(start(&project, &service, &["run", "--thread", "t", "go"], is_logged));

    project.write("ptc.toml", "");
    let others = ["resume", "t", "--tools", "builtin:inventory"];
    project.run(&others).exits(2).says("`http`");
    let project = configure(project, &format!("{grant}\n[tools.http]\ndeny_if = 'true'"));
    project.run(&["resume", "t"]).exits(0);

    project.run(&["audit"]).says("interrupted").says("denied");
}
