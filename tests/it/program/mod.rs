//! Local programs, through `exec`.

mod calls;
mod examples;
mod language;
mod limits;

use serde_json::Value;

use crate::support::{Project, probe};

/// The report of a program.
fn exec(project: &Project, code: &str) -> Value {
    project.run_with_input(&["exec", "--json", "-"], code).json()
}

/// Each program gives exactly this output.
#[track_caller]
fn assert_outputs(cases: &[(&str, &str)]) {
    let project = probe("");
    let wrong = cases.iter().filter_map(|(code, expected)| {
        let report = exec(&project, code);
        let is_right = report["output"] == *expected && report["code"].is_null();
        (!is_right).then(|| format!("{code}\n  expected {expected}\n  got {report}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

/// Each program fails, with an error that holds these words.
#[track_caller]
fn assert_errors(project: &Project, cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|(code, words)| {
        let report = exec(project, code);
        let is_right = report["error"].as_str().is_some_and(|error| error.contains(words));
        (!is_right).then(|| format!("{code}\n  expected {words}\n  got {report}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}
