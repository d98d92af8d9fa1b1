//! `ptc-host threads`.

use serde_json::{Value, json};

use super::{PROBE, audit, column, on_postgres, on_sqlite, start, wait_until};
use crate::support::{Project, service::*};

on_both_stores!(threads_are_listed_exported_deleted_and_pruned, a_timeline_nests_calls_in_programs);

fn list(project: &Project, flags: &[&str]) -> Vec<Value> {
    let ran = project.run(&[&["threads", "list", "--json"], flags].concat()).exits(0);
    serde_json::from_value(ran.json()).unwrap()
}

fn threads_are_listed_exported_deleted_and_pruned(project: Project) {
    let service = Service::answering(|request| match outputs(request).len() {
        0 => [call("a", "echo", json!({"value": 9_007_199_254_740_993_u64}))].into(),
        _ => [say("done")].into(),
    });
    project.call("counter", json!({}));
    for name in ["old", "middle", "new"] {
        service.run(&project, &["run", "--thread", name, "What is left?\nBe brief."]).exits(0);
    }
    let threads = list(&project, &[]);
    assert_eq!(column(&threads, "name"), "new middle old");
    assert_eq!(
        column(&list(&project, &["--all"]), "status"),
        "completed completed completed audit_only"
    );
    assert_eq!((&threads[0]["calls"], &threads[0]["tokens"]), (&json!(1), &json!(220)));
    project.run(&["threads"]).exits(0).says("What is left?");
    project.run(&["threads", "--all"]).exits(0).says("audit_only");
    let exported = project.run(&["threads", "export", "old"]).says("9007199254740993").json();
    assert_eq!(exported["thread"], threads[2]);

    let cutoff = threads[1]["created"].as_str().unwrap();
    project.run(&["threads", "prune", "--older-than", "1d"]).exits(0).says("Deleted 0 threads");
    project
        .run(&["threads", "prune", "--older-than", cutoff, "--dry-run"])
        .says("delete 2 threads");
    project.run(&["threads", "prune", "--older-than", cutoff]).exits(0).says("Deleted 2 threads");
    project
        .run(&["threads", "delete", "old", "new", "other"])
        .exits(2)
        .says("no thread `old`")
        .says("no thread `other`")
        .says("Deleted 1");
    assert_eq!(column(&list(&project, &["--all"]), "name"), "middle");
    assert_eq!(column(&audit(&project, &[]), "thread"), "middle");
}

fn a_timeline_nests_calls_in_programs(project: Project) {
    let project = project.config(&format!("{PROBE}[tools.say]\napproval = 'always'"));
    let code = "await tools.counter({}); await tools.say({text: 'hi'}); return 7";
    let service = Service::script([[run_program("p", code)].into(), [say("seven")].into()]);
    let run = ["run", "--json", "--programs", "local", "--thread", "t", "go"];
    let parked = service.run(&project, &run).exits(4).json();
    assert_eq!(column(&list(&project, &[]), "status"), "waiting");
    let id = parked["pending"][0]["id"].as_str().unwrap();
    service.run(&project, &["resume", "t", "--approve", id]).exits(0);

    let shown = project.run(&["threads", "show", "t", "--json"]).json();
    let steps = |run: usize| shown["runs"][run]["steps"].as_array().unwrap();
    assert_eq!(column(steps(0), "kind"), "prompt model program approval");
    assert_eq!(column(steps(1), "kind"), "approval program model");
    assert_eq!(
        (&steps(0)[2]["input"], &steps(0)[2]["calls"][0]["name"]),
        (&json!(code), &json!("counter"))
    );
    assert_eq!(steps(1)[1]["calls"][0]["notes"][0], "approved");
    for flags in [&[][..], &["--html"]] {
        let ran = project.run(&[&["threads", "show", "t"], flags].concat()).exits(0);
        ran.says("counter").says("approved").says("100 tokens in, 10 out").says("seven");
    }
}

#[test]
fn an_export_does_not_overwrite_the_state() {
    let (project, service) =
        (crate::support::probe(""), Service::answering(|_| [say("done")].into()));
    service.run(&project, &["run", "--thread", "t", "--state", "s.db", "Hello"]).exits(0);
    let export = |to| project.run(&["threads", "export", "t", "--state", "s.db", "-o", to]);

    export("./s.db").exits(2).says("is the state file");
    export("s.json").exits(0);
}

#[test]
fn markup_and_escapes_stay_text() {
    let project = on_sqlite();
    let odd = "</pre></title><img src=x>\"'\u{1b}]0;x\u{7}\u{9b}2J\u{202e}\r\nline";
    let service = Service::script([
        [
            call("a", "echo", json!({ "value": odd })),
            call("b", "fail", json!({ "message": odd })),
            call("c", odd, json!({})),
            run_program("d", &format!("/* {odd} */ text({})", json!(odd))),
        ]
        .into(),
        [say(odd)].into(),
    ]);
    let name = "</title><img src=x>";
    service.run(&project, &["run", "--programs", "local", "--thread", name, odd]).exits(0);

    for args in [
        &["threads"][..],
        &["threads", "--json"],
        &["threads", "show", name],
        &["threads", "show", name, "--json"],
        &["threads", "show", name, "--html"],
        &["threads", "export", name],
        &["audit"],
        &["audit", "--json"],
    ] {
        let shown = project.run(args).exits(0).says("img src=x").stdout;
        assert!(!shown.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}', '\r']), "{args:?}");
    }
    project.run(&["threads", "show", name, "--html", "-o", "page.html"]).exits(0);
    let page = std::fs::read_to_string(project.path("page.html")).unwrap();
    assert!(!page.contains("<img") && !page.contains("<script"));
    assert_eq!(page.matches("<pre").count(), page.matches("</pre>").count());
}

#[test]
fn a_claim_dies_with_its_process() {
    a_live_claim_protects_a_thread_and_a_dead_one_does_not(on_sqlite());
}

#[test]
#[ignore = "needs Postgres"]
fn a_lease_lapses_after_its_process_dies() {
    a_live_claim_protects_a_thread_and_a_dead_one_does_not(on_postgres("&lease=5s"));
}

fn a_live_claim_protects_a_thread_and_a_dead_one_does_not(project: Project) {
    let stalled = Reply::raw(200, "text/event-stream", "").stalling();
    let service = Service::script([stalled, [say("other")].into(), [say("done")].into()]);
    let mut driver = start(&service, &project, &["run", "--thread", "t", "go"]);
    wait_until(|| service.seen().len() == 1 && list(&project, &[])[0]["title"] == "go");

    assert_eq!(column(&list(&project, &[]), "status"), "running");
    service.run(&project, &["run", "--thread", "t", "me too"]).exits(1).says("another process");
    project.run(&["threads", "delete", "t"]).exits(1).says("another process");
    project.run(&["threads", "prune", "--older-than", "0s"]).exits(0).says("Deleted 0");
    service.run(&project, &["run", "--thread", "u", "go"]).exits(0).says("other");

    driver.kill().unwrap();
    driver.wait().unwrap();
    wait_until(|| list(&project, &[])[1]["status"] == "interrupted");
    service.run(&project, &["resume", "t"]).exits(0).says("done");
}
