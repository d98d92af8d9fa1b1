//! Recording a run, and playing it back.

use std::fs;

use super::*;
use crate::support::repository;

const PROMPT: &str = "Compare inventory with demand for sku_123.";

fn play(script: &str, prompt: &str) -> Ran {
    inventory("").file("run.jsonl", script).run(&["run", "--replay", "run.jsonl", prompt])
}

fn example() -> String {
    fs::read_to_string(repository("examples/inventory.jsonl")).unwrap()
}

#[test]
fn the_example_needs_no_key_and_says_that_it_is_scripted() {
    let (tools, script) = (repository("tools-wasm"), repository("examples/inventory.jsonl"));
    let args =
        ["run", "--tools", tools.to_str().unwrap(), "--replay", script.to_str().unwrap(), PROMPT];

    let ran = Project::new().run(&args).exits(0).says("scripted");

    assert!(ran.stdout.contains("11 units remain"));
}

#[test]
fn a_replay_shows_where_a_prompt_or_an_output_differs() {
    let other = example().replace(r#""available_units": 42"#, r#""available_units": 43"#);

    let ran = play(&other, PROMPT)
        .exits(1)
        .says("run.jsonl:4, in /output/available_units")
        .says("43")
        .says("42");
    assert_eq!(ran.stdout, "");
    play(&example(), "Something else.").exits(1).says(r#"+ {"prompt":"Something else."}"#);
    play(&other.replace(": 43", r#": "<any>""#), PROMPT).exits(0);
}

#[test]
fn input_beside_a_prompt_is_not_dropped_in_silence() {
    let project = inventory("").file("r", example());
    let run = |input| {
        project.shell(&format!("\"$0\" run --config ptc.toml --replay r '{PROMPT}' <{input}"))
    };

    run("r").exits(0).says("standard input is not read");
    assert!(!run("/dev/null").exits(0).stderr.contains("standard input"));
}

#[test]
fn a_broken_or_short_file_is_named() {
    play("\n{\"promt\": \"x\"}", "x").exits(2).says("run.jsonl:2").says("one key");
    play("", "x").exits(1).says("no response left");
}

#[test]
fn a_replay_may_be_saved_as_windows_editors_do() {
    let marked = format!("\u{feff}{}", example().replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [marked.into_bytes(), utf16] {
        inventory("").file("r", bytes).run(&["run", "--replay", "r", PROMPT]).exits(0);
    }
}

#[test]
fn a_recording_replaces_only_one_that_it_makes_in_full() {
    let tests = json!({"tests": (["a", "b"].map(|id| json!({"id": id, "prompt": id})))});
    let project = inventory("").file("t.json", tests.to_string()).file("old", example());
    let service = Service::answering(|_| done());
    let record = |file, more: &[&str]| {
        service.run(&project, &[&["test", "t.json", "--record", file], more].concat())
    };

    project.write("prompts", r#"{"prompt": "a"}"#);
    record("prompts", &[]).exits(2);
    record("t.json", &[]).exits(2).says("other than a recording");
    record("old", &["--only", "a"]).exits(2).says("would erase");
    assert_eq!(fs::read_to_string(project.path("old")).unwrap(), example());
    record("new", &["--only", "a"]).exits(0);
    record("old", &[]).exits(0);
    project.run(&["test", "t.json", "--replay", "old"]).exits(0).says("2 passed");
}

#[test]
fn a_recording_plays_back_across_a_wait_for_approval() {
    let project = inventory("[tools.get_demand]\napproval = 'always'");
    let service =
        calling([reasoning("1"), program("p", "…"), program_call("p", "a", "get_demand", sku())]);
    let (endpoint, record, replay) =
        (service.endpoint(), ["--record", "r.jsonl"], ["--replay", "r.jsonl"]);
    let live = [&record[..], &["--endpoint", &endpoint, "--model", "m"]].concat();

    for (thread, flags) in [("live", &live[..]), ("played", &replay[..])] {
        let waiting = project
            .run(&[&["run", "--json", "--thread", thread, "go"], flags].concat())
            .exits(4)
            .json();
        // As an editor may leave it.
        project.write("r.jsonl", fs::read_to_string(project.path("r.jsonl")).unwrap().trim_end());
        let approve =
            ["resume", thread, "--approve", waiting["pending"][0]["id"].as_str().unwrap()];
        assert_eq!(project.run(&[&approve, flags].concat()).exits(0).stdout, "done\n");
    }

    assert_eq!(service.seen().len(), 2);
}
