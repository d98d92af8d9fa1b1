//! `new`, `build`, `test` and `doctor`. The toolchains themselves are run by `.ci/steps/authoring`.

use serde_json::{Value, json};

use crate::support::{Project, repository, service::*};

#[test]
fn a_new_project_is_named_throughout_and_never_overwrites() {
    for (language, source) in [("rust", "src/lib.rs"), ("python", "plugin.py"), ("js", "plugin.js")]
    {
        let project = Project::new();
        project.run(&["new", "my-tool", "--lang", language]).exits(0).says("my_tool_greet");
        let path = project.path("my-tool").join(source);
        assert!(std::fs::read_to_string(&path).unwrap().contains("my_tool_greet"));

        std::fs::write(&path, "mine").unwrap();
        project.run(&["new", "my-tool", "--lang", language]).exits(2).says("already exists");
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "mine");
    }
}

#[test]
fn a_missing_toolchain_gets_its_install_command() {
    for (language, install) in
        [("rust", "rustup"), ("python", "pip install"), ("js", "npm install")]
    {
        let project = Project::new().env("PATH", "/nonexistent");
        project.run(&["new", "demo", "--lang", language]).exits(0);
        project.run(&["build", "demo"]).exits(2).says("is not installed").says(install);
        assert!(!project.path("demo/demo.wasm").exists());
    }
}

fn travel(tests: &str) -> crate::support::Ran {
    let (tools, replay) = (repository("examples/travel"), repository("examples/travel/run.jsonl"));
    let flags = ["--tools", tools.to_str().unwrap(), "--replay", replay.to_str().unwrap()];
    Project::new().file("tests.json", tests).run(&[&["test", "tests.json"], &flags[..]].concat())
}

fn asserting(assertions: Value) -> String {
    json!({"tests": [{"id": "one", "prompt": "Where can I go?", "assertions": assertions}]})
        .to_string()
}

#[test]
fn the_travel_tests_pass_from_their_replay() {
    let tests = std::fs::read_to_string(repository("examples/travel/smoke-tests.json")).unwrap();
    travel(&tests).exits(0).says("3 passed, 0 failed");
}

#[test]
fn each_kind_of_assertion_can_fail() {
    for (assertions, said) in [
        (json!({"contains_any": ["Oslo", "Lima"]}), "has none of"),
        (json!({"contains_all": ["tokyo", "Oslo"]}), "lacks \"Oslo\""),
        (json!({"contains_none": ["BALI"]}), "has \"BALI\""),
        (json!({"tools_called": ["get_flights"]}), "was not called"),
        (json!({"tools_not_called": ["get_destinations"]}), "was called"),
        (json!({"tools_failed": ["get_destinations"]}), "no call of"),
        (json!({"status": 400}), "expected status 400"),
    ] {
        travel(&asserting(assertions)).exits(1).says("FAIL  one").says(said);
    }
}

#[test]
fn programs_and_searches_count_as_called() {
    let search = call("a", "search_tools", json!({"query": "stock"}));
    for (made, name, other) in [
        (run_program("a", "1"), "run_program", "search_tools"),
        (search, "search_tools", "run_program"),
    ] {
        for (called, not_called, code) in [(name, other, 0), (other, name, 1)] {
            let tests =
                asserting(json!({"tools_called": [called], "tools_not_called": [not_called]}));
            let project = Project::new().config("search.mode = 'on'").file("tests.json", tests);
            let service = Service::script([[made.clone()].into(), [say("done")].into()]);

            let args = ["test", "tests.json", "--tools", "builtin:inventory"];
            let said = service.run(&project, &args).exits(code).stdout;

            assert_eq!(said.contains(&format!("`{name}` was called")), code == 1, "{said}");
        }
    }
}

#[test]
fn a_test_that_would_check_nothing_is_refused() {
    travel(&asserting(json!({"contains": ["x"]}))).exits(2).says("unknown field `contains`");
    travel(&asserting(json!({"tools_not_called": ["get_flight"]}))).exits(2).says("get_flights");
}

#[test]
fn a_service_tool_is_known_by_the_name_that_its_calls_have() {
    let run = |name| {
        let project = Project::new()
            .config("model.tools = [{ type = 'web_search_preview_2025_03_11' }]")
            .file("tests.json", asserting(json!({"tools_not_called": [name]})));
        Service::script([[say("done")].into()]).run(&project, &["test", "tests.json"])
    };

    run("web_search").exits(0);
    run("web_search_preview").exits(2);
}

#[test]
fn doctor_says_whether_the_deployment_runs_hosted_programs() {
    let project = Project::new();
    let doctor = |service: Service, mode| {
        service.run(&project, &["doctor", "--tools", "builtin:time", "--programs", mode])
    };
    let hosted = Service::script([[program("p", "await tools.ping({})")].into()]);
    doctor(hosted, "hosted").exits(0).says("hosted programs");

    doctor(Service::script([[say("I cannot")].into()]), "hosted").exits(1).says("--programs local");
    let refusal = Reply::error(401, json!({"message": "Incorrect key", "code": "invalid_api_key"}));
    doctor(Service::script([refusal]), "auto").exits(1).says("401");
}

#[test]
fn doctor_reports_a_broken_configuration_and_completions_name_the_commands() {
    let ran = Project::new().config("[limits]\ntimeot = '1s'").run(&["doctor"]).says("timeout");
    assert_ne!(ran.exit, 0);
    let tab = "COMP_WORDS=(ptc-host run --rep) COMP_CWORD=2; _ptc__host ptc-host --rep run";
    let project = Project::new();
    let script = project.run(&["completions", "bash"]).exits(0).stdout;
    let project = project.file("tab", format!("{script}\n{tab}; echo $COMPREPLY"));
    project.shell("bash tab").says("--replay");
}
