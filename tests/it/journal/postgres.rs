//! What is particular to `--state postgres://`.

use std::sync::mpsc;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{on_postgres, postgres_url, psql, reaching, start, wait_until, with_probe};
use crate::support::{Ran, Web, service::*};

#[test]
fn a_wrong_url_is_explained_without_its_password() {
    let project = with_probe("");
    for url in ["mysql://me:hunter2@127.0.0.1/x", "postgres://me:hunter2@127.0.0.1/x?sslmod=1"] {
        let ran = project.run(&["threads", "--state", url]).exits(2).says("--state URL");
        assert!(!ran.stderr.contains("hunter2"));
    }
}

#[test]
#[ignore = "needs Postgres"]
fn the_servers_certificate_is_checked() {
    let url = postgres_url();
    let (_, rest) = url.split_once("sslrootcert=").unwrap();
    let (ca, _) = rest.split_once('&').unwrap();
    let bare = url.replace(&format!("&sslrootcert={ca}"), "");
    with_probe("").run(&["threads", "--state", &bare]).exits(1).says("sslrootcert");
    with_probe("").run(&["threads", "--state", &url]).exits(0);
    with_probe(&format!("[network]\nca_file = '{ca}'"))
        .run(&["threads", "--state", &bare])
        .exits(0);
}

#[test]
#[ignore = "needs Postgres"]
fn a_newer_format_is_refused() {
    let (project, url) = (with_probe(""), postgres_url());
    project.run(&["threads", "--state", &url]).exits(0);
    psql(&url, "UPDATE ptc_format SET version = 99");
    project.run(&["threads", "--state", &url]).exits(2).says("newer version");
}

#[test]
#[ignore = "needs Postgres"]
fn a_process_paused_past_its_lease_cannot_start_an_effectful_call() {
    let web = Web::ok();
    let project = reaching(on_postgres("&lease=2s"), &web, "");
    let effect = call("a", "http", json!({"url": web.url("/")}));
    let (arrived, arrival) = mpsc::channel();
    let (go, paused) = mpsc::channel();
    let service = Service::answering(move |request| {
        if arrived.send(()).is_ok() {
            paused.recv().unwrap()
        }
        [if outputs(request).is_empty() { effect.clone() } else { say("done") }].into()
    });
    let first = start(&service, &project, &["run", "--thread", "t", "go"]);
    arrival.recv().unwrap();
    drop(arrival);
    wait_until(|| project.run(&["threads", "--json"]).json()[0]["title"] == "go");
    kill_process(Pid::from_child(&first), Signal::STOP).unwrap();
    go.send(()).unwrap();

    wait_until(|| project.run(&["threads", "--json"]).json()[0]["status"] == "interrupted");
    service.run(&project, &["resume", "t"]).exits(0).says("done");
    kill_process(Pid::from_child(&first), Signal::CONT).unwrap();
    Ran::from(first.wait_with_output().unwrap()).exits(1).says("lost its claim");
    assert_eq!(web.seen().len(), 1);
}
