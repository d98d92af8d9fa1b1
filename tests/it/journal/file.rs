//! The SQLite file: who can read it, who can share it, and what happens when it cannot be used.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use rusqlite::Connection;
use serde_json::json;

use super::{audit, on_sqlite, reaching, with_probe};
use crate::support::{Project, Ran, Web, service::*};

fn everything_in(folder: &Path) -> Vec<PathBuf> {
    let inside = fs::read_dir(folder).into_iter().flatten();
    inside.flat_map(|entry| everything_in(&entry.unwrap().path())).chain([folder.into()]).collect()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

fn state_holds(project: &Project, text: &str) -> bool {
    let holds = |bytes: Vec<u8>| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
    everything_in(&project.path("state")).iter().any(|path| fs::read(path).is_ok_and(holds))
}

/// As on a disk where no file can grow past `bytes`.
fn run_with_room_for(bytes: u64, command: Command) -> Ran {
    let mut limited = Command::new("sh");
    limited.args(["-c", &format!("ulimit -f {}; exec \"$@\"", bytes / 512), "sh"]);
    limited.arg(command.get_program()).args(command.get_args()).env_clear();
    limited.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    limited.current_dir(command.get_current_dir().unwrap()).output().unwrap().into()
}

#[test]
fn the_default_state_is_private_and_in_wal_mode() {
    let project = with_probe("");
    Service::script([[say("hello")].into()]).run(&project, &["run", "hi"]).exits(0);

    let home = everything_in(&project.path("../home"));
    let file = home.iter().find(|path| path.ends_with("ptc-host/state.sqlite")).unwrap();
    let ours = everything_in(file.parent().unwrap());
    assert_eq!(ours.len(), 6, "{ours:?}");
    assert!(ours.iter().all(|path| mode(path) & 0o077 == 0));
    let mode = Connection::open(file).unwrap().query_one("PRAGMA journal_mode", [], |r| r.get(0));
    assert_eq!(mode, Ok("wal".to_owned()));
}

#[test]
fn an_empty_file_made_beforehand_becomes_private() {
    let project = on_sqlite().file("state/db", "");
    fs::set_permissions(project.path("state/db"), fs::Permissions::from_mode(0o666)).unwrap();
    project.call("counter", json!({}));
    assert_eq!(["state/db", "state/db-wal"].map(|name| mode(&project.path(name))), [0o600; 2]);
}

#[test]
fn no_state_and_mere_looking_create_nothing() {
    let project = with_probe("");
    Service::script([[say("hello")].into()])
        .run(&project, &["run", "--state", "none", "hi"])
        .exits(0);
    project.run(&["threads"]).exits(0).says("No threads");
    project.run(&["audit", "--state", "typo"]).exits(0).says("no state file");
    assert!(!project.path("../home").exists());
    assert_eq!(everything_in(&project.path("")).len(), 2);
}

#[test]
fn many_processes_can_create_one_file_together() {
    let project = on_sqlite();
    project.run(&["tools", "--state", "none"]).exits(0);
    let calls: Vec<_> = (0..16).map(|_| project.command(&["call", "counter"]).spawn()).collect();
    for call in calls {
        Ran::from(call.unwrap().wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(audit(&project, &[]).len(), 16);
}

#[test]
fn the_log_stays_small_over_many_short_processes() {
    let project = on_sqlite();
    for _ in 0..120 {
        project.call("counter", json!({}));
        assert!(project.path("state/db-wal").metadata().unwrap().len() <= 1 << 20);
    }
    assert_eq!(audit(&project, &[]).len(), 120);
}

#[test]
fn a_newer_or_foreign_file_is_refused_and_left_alone() {
    let project = on_sqlite().file("notes.txt", "words ".repeat(200)).file("tiny", "x");
    project.call("counter", json!({}));
    let change = |name, sql| Connection::open(project.path(name)).unwrap().execute_batch(sql);
    change("state/db", "PRAGMA user_version = 99").unwrap();
    change("sales.db", "CREATE TABLE threads (colour)").unwrap();

    let everything = || -> Vec<_> {
        let read = |path: PathBuf| (fs::read(&path).ok(), mode(&path), path);
        everything_in(&project.path("")).into_iter().map(read).collect()
    };
    let before = everything();
    let foreign = "is not a ptc-host state file";
    for (state, reason) in [
        ("state/db", "newer version of ptc-host (format 99"),
        ("sales.db", foreign),
        ("notes.txt", foreign),
        ("tiny", foreign),
        ("state", foreign),
    ] {
        project.run(&["call", "counter", "--state", state]).exits(2).says(reason);
        project.run(&["threads", "--state", state]).exits(2).says(reason);
    }
    assert!(everything() == before);
}

#[test]
fn an_effectful_call_that_cannot_be_recorded_does_not_run() {
    let web = Web::ok();
    let project = reaching(on_sqlite(), &web, "");
    while project.path("state/db-wal").metadata().map_or(0, |log| log.len()) < 64 << 10 {
        project.call("counter", json!({}));
    }
    let call = ["call", "http", &json!({"url": web.url("/")}).to_string()];

    run_with_room_for(64 << 10, project.command(&call)).exits(1).says("disk is full");
    assert_eq!(web.seen().len(), 0);
    project.run(&call).exits(0);
    assert_eq!((web.seen().len(), audit(&project, &["--tool", "http"]).len()), (1, 1));
}

#[test]
fn a_thread_goes_on_after_the_disk_fills_halfway_through_a_record() {
    let project = on_sqlite();
    let service = Service::script([
        [say("first answer")].into(),
        [call("a", "flood", json!({"bytes": 1 << 20}))].into(),
        [say("second answer")].into(),
        [say("third answer")].into(),
    ]);
    service.run(&project, &["run", "--thread", "t", "one"]).exits(0);
    let mut second = project.command(&["run", "--thread", "t", "two", "--model", "scripted"]);
    second.args(["--endpoint", &service.endpoint()]);
    run_with_room_for(512 << 10, second).exits(1).says("disk is full");

    service.run(&project, &["run", "--thread", "t", "three"]).exits(0);
    service.run(&project, &["run", "--thread", "t", "four"]).exits(0).says("third answer");
    let history = service.requests().pop().unwrap()["input"].to_string();
    assert!(["one", "first answer", "two", "three"].iter().all(|text| history.contains(text)));
    let check = Connection::open(project.path("state/db")).unwrap();
    assert_eq!(check.query_one("PRAGMA integrity_check", [], |r| r.get(0)), Ok("ok".to_owned()));
}

#[test]
fn deleted_values_are_gone_from_every_file() {
    let project = on_sqlite();
    let service = Service::answering(|_| [say("noted")].into());
    let names = ["apricot", "bilberry", "cherry", "damson"];
    for turn in 0..16 {
        let name = names[turn % names.len()];
        let prompt = format!("{name}-jam ").repeat(1 + turn * turn * 3);
        service.run(&project, &["run", "--thread", name, &prompt]).exits(0);
    }
    for name in names {
        assert!(state_holds(&project, &format!("{name}-jam")));
        project.run(&["threads", "delete", name]).exits(0);
        assert!(!state_holds(&project, name));
    }
}
