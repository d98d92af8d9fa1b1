//! The state, as the command line shows it. `.ci/steps/postgres` runs the ignored tests.

/// Runs each function with a project whose state is in SQLite, and again in Postgres.
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::journal::{on_postgres, on_sqlite};

            #[test]
            fn sqlite() {
                super::$test(on_sqlite());
            }

            #[test]
            #[ignore = "needs Postgres"]
            fn postgres() {
                super::$test(on_postgres(""));
            }
        }
    )*};
}

mod audit;
mod file;
mod formats;
mod postgres;
mod threads;

use std::{
    path::Path,
    process::{Child, Command},
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::support::{Project, Web, service::Service};

fn on_sqlite() -> Project {
    with_probe("").env("PTC_STATE", "state/db")
}

fn on_postgres(parameters: &str) -> Project {
    with_probe("").env("PTC_STATE", postgres_url() + parameters)
}

/// Leads to a new, empty schema on the server that `.ci/postgres` started.
fn postgres_url() -> String {
    let folder = std::env::var("PTC_POSTGRES").expect("PTC_POSTGRES names a server's folder");
    let url = std::fs::read_to_string(Path::new(&folder).join("url")).unwrap();
    let schema = format!("s{}", uuid::Uuid::new_v4().simple());
    psql(url.trim(), &format!("CREATE SCHEMA {schema}"));
    format!("{}&options=-csearch_path%3D{schema}", url.trim())
}

fn psql(url: &str, sql: &str) {
    assert!(Command::new("psql").args([url, "-qc", sql]).status().unwrap().success());
}

const PROBE: &str = "[plugins.probe]\nfrom = '$REPO/tests/plugins/probe.wasm'\n";

fn with_probe(more: &str) -> Project {
    Project::new().config(&format!("{PROBE}{more}"))
}

/// Makes the probe's `http` tool an effectful call that `web` counts.
fn reaching(project: Project, web: &Web, more: &str) -> Project {
    let origin = &web.origin;
    project.config(&format!("{PROBE}http = ['{origin}']\n[tools.http]\neffectful = true\n{more}"))
}

fn audit(project: &Project, filters: &[&str]) -> Vec<Value> {
    let ran = project.run(&[&["audit", "--json"], filters].concat()).exits(0);
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// One field of each record, such as `echo fail`.
fn column(records: &[Value], field: &str) -> String {
    records.iter().map(|record| record[field].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn start(service: &Service, project: &Project, args: &[&str]) -> Child {
    let mut command = project.command(args);
    command.args(["--endpoint", &service.endpoint(), "--model", "scripted"]).spawn().unwrap()
}

#[track_caller]
fn wait_until(mut done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !done() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}
