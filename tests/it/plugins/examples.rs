//! `examples/sales` and `examples/time`, run as their READMEs say.

use std::fs;

use crate::support::{Project, Ran, repository};

const SALES_PROMPT: &str = "Chart monthly revenue by region. Who beat their target?";

/// A copy, since the example writes beside itself.
fn sales() -> Project {
    let files = ["ptc.toml", "report.js", "run.jsonl", "data/orders.csv", "data/targets.csv"];
    files.iter().fold(Project::new(), |project, name| {
        project.file(name, fs::read(repository("examples/sales").join(name)).unwrap())
    })
}

fn replay(sales: &Project) -> Ran {
    sales.run(&["run", "--replay", "run.jsonl", SALES_PROMPT])
}

#[test]
fn the_sales_example_answers_and_draws_the_chart_that_is_shown() {
    let project = sales();

    replay(&project).exits(0).says("scripted").says("beat their targets");

    let shown = fs::read_to_string(repository("examples/sales/revenue.svg")).unwrap();
    assert_eq!(fs::read_to_string(project.path("out/revenue.svg")).unwrap(), shown);
}

#[test]
fn the_sales_replay_runs_the_program_that_is_shown_and_notices_other_data() {
    let project = sales();
    let read = |name| fs::read_to_string(project.path(name)).unwrap();
    let arguments = serde_json::json!({ "code": read("report.js") }).to_string();
    assert!(read("run.jsonl").contains(&serde_json::to_string(&arguments).unwrap()));

    project.write("data/orders.csv", read("data/orders.csv") + "9999,2025-12-31,West,Desk,1,420\n");

    replay(&project).exits(1).says("differs from the replay");
}

#[test]
fn the_time_example_recovers_from_an_ambiguous_place() {
    let script = fs::read(repository("examples/time/run.jsonl")).unwrap();
    let prompt = "What time is it in San Francisco and in Portland?";
    let args = ["run", "--tools", "builtin:time", "--replay", "run.jsonl", prompt];

    Project::new().file("run.jsonl", script).run(&args).exits(0).says("scripted").says("Maine");
}
