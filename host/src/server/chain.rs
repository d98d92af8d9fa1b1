//! The responses of one thread, as its entries tell of them.

use std::{fmt, sync::Arc};

use anyhow::Result;
use serde_json::{Value, value::RawValue};

use super::response;
use crate::{
    dispatch::private_sources,
    event::{Status, Usage},
    journal::{Entry, ServedEntry, TurnEntry},
};

const PREFIX: &str = "resp_";

/// A response is known by its thread and its number there, so any replica can find it.
#[derive(Clone, PartialEq)]
pub(super) struct ResponseId {
    pub thread: String,
    pub number: usize,
}

impl ResponseId {
    /// The first response of a new thread.
    pub fn new() -> Self {
        Self { thread: format!("{PREFIX}{}", uuid::Uuid::new_v4().simple()), number: 0 }
    }

    pub fn parse(id: &str) -> Option<Self> {
        let (thread, number) = id.rsplit_once('_').filter(|_| id.starts_with(PREFIX))?;
        Some(Self { thread: thread.into(), number: number.parse().ok()? })
    }

    /// An id for one of this response's messages.
    pub fn message(&self, index: usize) -> String {
        self.item("msg", index)
    }

    /// An id for one of its calls of the client's functions.
    pub fn call(&self, index: usize) -> String {
        self.item("fc", index)
    }

    /// The response that made the call with this id.
    pub fn of_call(id: &str) -> Option<Self> {
        Self::parse(&format!("{PREFIX}{}", id.strip_prefix("fc_")?.rsplit_once('_')?.0))
    }

    fn item(&self, kind: &str, index: usize) -> String {
        format!("{kind}_{}_{}_{index}", self.thread.trim_start_matches(PREFIX), self.number)
    }
}

impl fmt::Display for ResponseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.thread, self.number)
    }
}

/// One response.
pub(super) struct Link {
    accepted: Arc<RawValue>,
    changes: Option<Arc<RawValue>>,
    deleted: bool,
    /// How many entries the thread had when the next response was accepted.
    end: usize,
    /// How the loop last ended.
    pub status: Option<Status>,
    pub usage: Usage,
    /// How many times its run was started.
    pub attempts: usize,
}

impl Link {
    pub fn has_ended(&self) -> bool {
        self.changes.is_some()
    }

    /// The response object. One that has not ended is `running`, or else was cut short.
    pub fn object(&self, running: bool) -> Result<Value> {
        let mut object = serde_json::from_str(self.accepted.get())?;
        match &self.changes {
            Some(changes) => response::update(&mut object, serde_json::from_str(changes.get())?),
            None if running => {}
            None => response::update(&mut object, response::failed(&response::interrupted())),
        }
        Ok(object)
    }
}

pub(super) struct Chain(Vec<Link>);

impl Chain {
    pub fn of(entries: &[Entry]) -> Self {
        let mut links: Vec<Link> = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            match (entry, links.last_mut()) {
                (Entry::Served(ServedEntry::Accepted { response }), last) => {
                    last.into_iter().for_each(|last| last.end = index);
                    links.push(Link {
                        accepted: response.clone(),
                        changes: None,
                        deleted: false,
                        end: entries.len(),
                        status: None,
                        usage: Usage::default(),
                        attempts: 0,
                    });
                }
                (Entry::Served(ServedEntry::Deleted { number }), _) => {
                    links.get_mut(*number).into_iter().for_each(|link| link.deleted = true);
                }
                (Entry::Served(ServedEntry::Ended { changes }), Some(last)) => {
                    last.changes = Some(changes.clone());
                }
                (Entry::Turn(turn), Some(last)) => match turn {
                    TurnEntry::Began(_) => (last.attempts, last.status) = (last.attempts + 1, None),
                    TurnEntry::Response(response) => last.usage += response.usage,
                    TurnEntry::Ended { status, .. } => last.status = Some(*status),
                    _ => {}
                },
                _ => {}
            }
        }
        Self(links)
    }

    /// How many responses the thread has had, which is the number of its next.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn get(&self, number: usize) -> Option<&Link> {
        self.0.get(number).filter(|link| !link.deleted)
    }
}

/// What a new thread starts with, to go on from `link` as if nothing had followed it.
///
/// Calls are left behind, since the audit log must hold each once.
pub(super) fn branch(entries: &[Entry], link: &Link) -> Vec<Entry> {
    let entries = &entries[..link.end];
    let turns = entries.iter().filter(|entry| matches!(entry, Entry::Turn(_))).cloned();
    let private_sources = private_sources(entries);
    turns.chain([Entry::Served(ServedEntry::Branched { private_sources })]).collect()
}
