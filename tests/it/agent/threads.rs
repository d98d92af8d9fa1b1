//! Continuing and resuming threads, and approvals that wait.

use axum::{Router, routing};

use super::*;

/// A world in which `/stall` is never answered.
fn stalling_world() -> Web {
    let stall = routing::post(std::future::pending::<()>);
    Web::start(Router::new().route("/stall", stall).fallback(async || "real"))
}

#[test]
fn a_new_message_after_a_kill_keeps_one_output_and_marks_the_other_interrupted() {
    let world = stalling_world();
    let project = effectful(&world, "[limits]\nconcurrency = 1");
    let each = |path| call(path, "http", post(&world, &format!("/{path}")));
    let service = calling(["first", "stall", "queued"].map(each));
    kill(start(&project, &service, &["run", "--thread", "t", "go"], || world.seen().len() == 2));

    service.run(&project, &["run", "--thread", "t", "what happened?"]).exits(0);

    let outputs = service.outputs();
    assert_eq!((&outputs[0]["body"], &outputs[1]["code"]), (&json!("real"), &json!("interrupted")));
    assert!(outputs[1]["error"].as_str().unwrap().contains("may have taken effect"));
    assert!(outputs[2]["error"].as_str().unwrap().contains("did not run"));
    assert_eq!(paths(&world), ["/first", "/stall"]);
}

#[test]
fn a_new_message_leaves_a_local_program_where_it_stopped() {
    let world = stalling_world();
    let steps = ["/first", "/stall", "/never"]
        .map(|path| format!("await tools.http({});", post(&world, path)));
    let (project, service) = (effectful(&world, ""), calling([run_program("a", &steps.concat())]));
    kill(start(&project, &service, &["run", "--thread", "t", "go"], || world.seen().len() == 2));

    service.run(&project, &["run", "--thread", "t", "stop"]).exits(0);

    assert_eq!(service.outputs()[0]["code"], "interrupted");
    assert_eq!(paths(&world), ["/first", "/stall"]);
}

#[test]
fn resume_uses_the_threads_own_model_mode_and_settings() {
    let service =
        calling([program("p", "…"), program_call("p", "a", "get_demand", json!({"sku": "none"}))]);
    let project = inventory("[budget]\ntokens = 1").env("OPENAI_MODEL", "other");
    service
        .run(&project, &[HOSTED, &["--thread", "t", "--instructions", "Be brief."]].concat())
        .exits(7);

    project.run(&["resume", "t"]).exits(0).says("1 of 1 calls failed");
    assert_eq!(project.run(&["resume", "t"]).exits(0).stdout, "done\n");

    let requests = service.requests();
    assert_eq!(requests.len(), 2);
    assert!(
        ["model", "tools", "instructions"].iter().all(|key| requests[0][key] == requests[1][key])
    );
}

#[test]
fn approvals_wait_and_carry_on_inside_either_kind_of_program() {
    for mode in ["hosted", "local"] {
        let world = Web::ok();
        let project = effectful(&world, "[tools.http]\nask_if = '!args.url.endsWith(\"free\")'");
        let calls = ["/free", "/yes", "/no"].map(|path| post(&world, path));
        let service = calling(if mode == "hosted" {
            let calls =
                (0..).zip(calls).map(|(n, call)| program_call("p", &format!("c{n}"), "http", call));
            Vec::from_iter([program("p", "…")].into_iter().chain(calls))
        } else {
            vec![run_program(
                "p",
                &format!("await Promise.allSettled({}.map(c => tools.http(c))); 1", json!(calls)),
            )]
        });
        let args = ["run", "--programs", mode, "--thread", "t", "--json", "go"];
        let reply = service
            .run(&project, &args)
            .exits(4)
            .says("resume t --config ptc.toml --approve")
            .json();
        let id = |n: usize| reply["pending"][n]["id"].as_str().unwrap();
        assert_eq!(
            (&reply["status"], &reply["pending"][0]["arguments"]),
            (&json!("waiting"), &post(&world, "/yes"))
        );
        assert_eq!(paths(&world), ["/free"]);

        project.run(&["resume", "t", "--approve", id(0), "--deny", id(0)]).exits(2);
        project.run(&["resume", "t", "--approve", id(0)]).exits(4).says(id(1));
        project.run(&["resume", "t", "--approve", id(0)]).exits(2).says("no call waits");
        project.run(&["resume", "t", "--deny", id(1)]).exits(0).says("1 of 3 calls failed");

        assert_eq!(paths(&world), ["/free", "/yes"]);
    }
}

#[test]
fn with_no_state_a_call_that_needs_approval_is_denied() {
    let service = calling([call("a", "get_demand", sku())]);

    service
        .run(
            &inventory("[tools.get_demand]\napproval = 'always'"),
            &["run", "--state", "none", "go"],
        )
        .exits(0);

    assert_eq!(service.outputs()[0]["code"], "denied");
}
