//! `ptc-host audit`.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{audit, column, on_sqlite, reaching, start, wait_until};
use crate::support::{Project, Web, repository, service::*};

on_both_stores!(
    a_record_says_what_was_decided_and_holds_no_value,
    filters_narrow_the_log,
    a_programs_calls_name_it,
);

fn a_record_says_what_was_decided_and_holds_no_value(project: Project) {
    let (granted, other) = (Web::ok(), Web::ok());
    let project = reaching(project, &granted, "[tools.echo]\ndeny_if = 'args.value == \"no\"'");
    let arguments = json!({"url": granted.url("/marmalade?key=marmalade")});
    project.call("http", arguments.clone());
    project.call("http", json!({"url": other.url("/marmalade")}));
    project.call("echo", json!({"value": "no"}));
    project.call("fail", json!({"message": "marmalade"}));

    let records = audit(&project, &[]);
    let plugin = std::fs::read(repository("tests/plugins/probe.wasm")).unwrap();
    assert_eq!(records[0]["digest"], format!("sha256:{}", hex::encode(Sha256::digest(plugin))));
    assert_eq!(records[0]["argument_bytes"], arguments.to_string().len());
    assert!(records[0]["output_bytes"].as_u64() > Some(0));
    assert!(records[0]["duration_ms"].as_f64() > Some(0.0));
    assert_eq!(records[0]["origins"], json!([granted.origin]));
    assert_eq!(records[1]["origins"], json!([other.origin]));
    assert!(records[2]["rule"].as_str().unwrap().contains("deny_if"));
    assert_eq!(column(&records, "decision"), "allowed allowed refused allowed");
    assert_eq!(column(&records, "outcome"), "ok denied denied failed");

    let table = project.run(&["audit"]).exits(0).says(&granted.origin).says("deny_if").stdout;
    assert_eq!(table.lines().count(), 5, "{table}");
    let thread = records[3]["thread"].as_str().unwrap();
    let exported = project.run(&["threads", "export", thread]).exits(0).stdout;
    assert!(!format!("{records:?}{table}{exported}").contains("marmalade"));
}

fn filters_narrow_the_log(project: Project) {
    project.call("echo", json!({"value": 1}));
    project.call("fail", json!({"message": "no"}));
    project.call("missing\u{1b}[2J\nrow", json!({}));
    project.call("counter", json!({}));

    let all = audit(&project, &[]);
    let (thread, time) = (all[1]["thread"].as_str().unwrap(), all[1]["time"].as_str().unwrap());
    let missing = "missing\u{1b}[2J\nrow";
    for (filters, expected) in [
        (&["--thread", thread][..], "fail"),
        (&["--tool", "echo", "--tool", "counter"], "echo counter"),
        (&["--outcome", "ok"], "echo counter"),
        (&["--outcome", "failed"], "fail"),
        (&["--outcome", "refused"], missing),
        (&["--outcome", "error", "--last", "1"], missing),
        (&["--since", time, "--outcome", "ok,failed"], "fail counter"),
        (&["--until", time], "echo"),
        (&["--since", "1d", "--tool", "echo"], "echo"),
        (&["--until", "2001-01-01"], ""),
        (&["--user", "nobody"], ""),
    ] {
        assert_eq!(column(&audit(&project, filters), "tool"), expected, "{filters:?}");
    }
    project.run(&["audit"]).says(r"missing\u001b[2J\nrow");
    project.run(&["audit", "--outcome", "fine"]).exits(2).says("timed_out");
    project.run(&["audit", "--since", "lately"]).exits(2).says("30d");
}

fn a_programs_calls_name_it(project: Project) {
    let service = Service::script([
        [program("p", "…"), program_call("p", "a", "counter", json!({}))].into(),
        [program_output("p", "1"), call("b", "echo", json!({"value": "marmalade"}))].into(),
        [say("done")].into(),
    ]);
    service.run(&project, &["run", "--programs", "hosted", "--thread", "t", "go"]).exits(0);

    let records = audit(&project, &["--thread", "t"]);
    assert_eq!(column(&records, "tool"), "counter echo");
    assert_eq!((&records[0]["program"], &records[1]["program"]), (&json!(1), &json!(null)));
    assert!(!format!("{records:?}").contains("marmalade"));
}

#[test]
fn a_call_that_died_with_its_process_is_interrupted() {
    let web = Web::start(axum::Router::new().fallback(std::future::pending::<()>));
    let project = reaching(on_sqlite(), &web, "");
    let service = Service::script([[call("a", "http", json!({"url": web.url("/")}))].into()]);
    let mut driver = start(&service, &project, &["run", "--thread", "t", "go"]);
    wait_until(|| web.seen().len() == 1);
    assert_eq!(column(&audit(&project, &[]), "outcome"), "unfinished");

    driver.kill().unwrap();
    driver.wait().unwrap();

    assert_eq!(column(&audit(&project, &[]), "outcome"), "interrupted");
    project.run(&["threads", "show", "t"]).says("http  interrupted");
}
