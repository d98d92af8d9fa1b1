//! A state file of each format is kept in `formats/`, for every later version to open.

use std::{fs, path::Path};

use rusqlite::Connection;
use serde_json::json;

use super::{audit, column};
use crate::support::{Project, repository, service::*};

/// A parked approval covers these bytes, so they must stay as they are.
const PLUGIN: &str = r#"(component
    (core module (func (export "f") (result i32) (i32.const 7)))
    (core instance (instantiate 0))
    (func (export "count") (result u32) (canon lift (core func 0 "f")))
    (func (export "send") (result u32) (canon lift (core func 0 "f"))))"#;
const CONFIG: &str = "[plugins.kept]\nfrom = 'kept.wasm'\n\
                      [tools.send]\napproval = 'always'\neffectful = true";
const PROGRAM: &str = "const counts = await Promise.all([tools.count({}), tools.count({})]);
await new Promise(done => setTimeout(done, 1 + Math.random()));
return [...counts, await tools.send({})].map(it => it.result).join('+');";

fn project() -> Project {
    let plugin = wat::parse_str(PLUGIN).unwrap();
    Project::new().file("kept.wasm", plugin).config(CONFIG).env("PTC_STATE", "db")
}

/// Leaves an audit-only thread, and a thread with one whole run and one that waits in a program.
fn fill(project: &Project, into: &Path) {
    project.run(&["call", "send"]).exits(1);
    let service = Service::script([
        [reasoning("r"), program("p", "…"), program_call("p", "a", "count", json!({}))].into(),
        [program_output("p", "7"), say("Seven.")].into(),
        [run_program("b", PROGRAM)].into(),
    ]);
    service.run(project, &["run", "--thread", "t", "--programs", "hosted", "Count."]).exits(0);
    service.run(project, &["run", "--thread", "t", "--programs", "local", "Send."]).exits(4);
    let state = Connection::open(project.path("db")).unwrap();
    state.execute("VACUUM INTO ?1", [into.to_str()]).unwrap();
}

#[test]
fn the_present_format_has_a_kept_file() {
    let project = project();
    project.run(&["call", "count"]).exits(0);
    let state = Connection::open(project.path("db")).unwrap();
    let format: u32 = state.query_one("PRAGMA user_version", [], |row| row.get(0)).unwrap();

    let kept = repository(&format!("tests/it/journal/formats/{format}.sqlite"));
    if !kept.exists() {
        fill(&project, &kept);
        panic!("wrote {}: commit it, and never change it", kept.display());
    }
}

#[test]
fn every_kept_file_is_read_and_its_program_goes_on() {
    for kept in repository("tests/it/journal/formats").read_dir().unwrap() {
        let project = project().file("db", fs::read(kept.unwrap().path()).unwrap());
        let shown = project.run(&["threads", "show", "t", "--json"]).says("Seven.").json();
        assert_eq!(shown["thread"]["status"], "waiting");
        let asked = shown["runs"][1]["steps"].as_array().unwrap().last().unwrap();
        let id = asked["notes"][0].as_str().unwrap().trim_start_matches("id ");

        let service = Service::script([[say("Sent.")].into()]);
        service.run(&project, &["resume", "t", "--approve", id]).exits(0).says("Sent.");

        assert!(service.outputs().last().unwrap().to_string().contains("7+7+7"));
        let records = audit(&project, &[]);
        assert_eq!(column(&records, "tool"), "count send count count count send");
        assert_eq!(column(&records, "outcome"), "ok denied ok ok ok ok");
    }
}
