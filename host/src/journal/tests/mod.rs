//! What the journal promises, on both stores. `.ci/steps/postgres` runs the ignored tests.

mod contract;
mod outage;

use std::{path::PathBuf, process::Command, sync::Arc, time::Duration};

use jiff::Timestamp;
use tempfile::TempDir;

use super::*;
use crate::tool::{Caller, Output, Place, Source, SourceKind};

/// A store that no other test uses. Each journal opened on it stands for a process.
struct Scratch {
    state: State,
    _folder: Option<TempDir>,
}

impl Scratch {
    fn sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        Self { state: State::File(folder.path().join("new/state")), _folder: Some(folder) }
    }

    fn postgres() -> Self {
        Self::at(postgres_url())
    }

    fn at(url: String) -> Self {
        Self { state: State::Postgres(url), _folder: None }
    }

    async fn open(&self) -> Journal {
        Journal::open(&self.state, &Network::default()).await.unwrap()
    }
}

/// The folder of the server that `.ci/postgres` started.
fn postgres_folder() -> PathBuf {
    std::env::var_os("PTC_POSTGRES").expect("PTC_POSTGRES names a server's folder").into()
}

/// Leads to a new, empty schema.
pub(super) fn postgres_url() -> String {
    let url = std::fs::read_to_string(postgres_folder().join("url")).unwrap();
    let schema = format!("s{:x}", store::random());
    let create = format!("CREATE SCHEMA {schema}");
    assert!(Command::new("psql").args([url.trim(), "-qc", &create]).status().unwrap().success());
    format!("{}&options=-csearch_path%3D{schema}", url.trim())
}

fn call(step: u64) -> Arc<CallRecord> {
    let source = Source { kind: SourceKind::Plugin, name: "crm".into(), digest: "sha256:1".into() };
    Arc::new(CallRecord {
        place: Place { item: 3, step },
        caller: Caller::Program(3),
        at: Timestamp::from_microsecond(Timestamp::now().as_microsecond()).unwrap(),
        tool: "refund".into(),
        source: Some(Arc::new(source)),
        effectful: step % 2 == 1,
        decision: Decision::Approved,
        rule: Some("ask_if".into()),
        approver: Some("terminal".into()),
        argument_bytes: 9,
        arguments: Some("{\"a\":\"\\u0000\"}\0".into()),
    })
}

fn end(call: &Arc<CallRecord>) -> Entry {
    let output = Output::from_json("{\n\"id\": 9007199254740993000, \"s\": \"\\ud800\"}".into());
    let end = CallEnd {
        elapsed: Duration::from_nanos(31_007),
        failure: None,
        output_bytes: 40,
        origins: vec!["https://api.example.com".into()],
        private: true,
        outcome: Some(Ok(output.unwrap())),
    };
    Entry::CallEnded(call.clone(), end)
}

/// The smallest entry that can be told from others.
fn mark(number: usize) -> Entry {
    Entry::ApprovalAnswered { id: number.to_string(), approved: true, by: String::new() }
}

#[track_caller]
fn assert_same(found: &[Entry], expected: &[Entry]) {
    let json = |entries| serde_json::to_string(entries).unwrap();
    assert_eq!(json(found), json(expected));
}

#[track_caller]
fn refusal<T>(result: Result<T>) -> ThreadError {
    result.err().expect("it was not refused").downcast().unwrap()
}
