//! What the journal asks of a database.
//!
//! A store keeps a row for each thread and a row for each batch, and looks inside neither a batch
//! nor a summary. Every method blocks.

use anyhow::Result;
use jiff::Timestamp;

use super::{Summary, ThreadError};

/// A page of batches ends with the one that reaches this size.
pub(super) const PAGE_BYTES: usize = 4 << 20;
pub(super) const PAGE_BATCHES: u32 = 256;

pub(super) trait Store: Send + Sync {
    /// Makes `claim` the thread's only valid one, adding the thread if it is new.
    fn claim(&self, claim: &Claim, user: Option<&str>) -> Result<ThreadInfo>;

    /// Commits every update whose claim holds, all at once, and returns those claims' tokens.
    /// `durable` asks that the commit survive a power cut.
    fn write(&self, updates: &[&Update<'_>], durable: bool) -> Result<Vec<i64>>;

    /// Keeps claims alive, and returns those that still hold.
    fn renew(&self, claims: &[&Claim]) -> Result<Vec<Held>>;

    /// Gives up claims. A thread that was never written to goes with its claim.
    fn release(&self, claims: &[&Claim]) -> Result<()>;

    /// The most recently written first.
    fn threads(&self, select: &Select) -> Result<Vec<ThreadInfo>>;

    /// The next page, in the order of writing. It is empty at the end.
    fn batches(&self, range: &Range) -> Result<Vec<Batch>>;

    /// Returns whether the thread had a background run to cancel.
    fn request_cancel(&self, name: &str) -> Result<bool>;

    /// Deletes those that nobody drives or has written since `idle_since`, and returns their names.
    fn delete(&self, names: &[String], idle_since: Timestamp) -> Result<Vec<String>>;

    /// Leaves no trace of what was deleted, as far as the database allows.
    fn scrub(&self) -> Result<()>;

    /// Upkeep at a quiet moment. Nothing is lost if it fails.
    fn tidy(&self) {}
}

/// The right to write to a thread. A later claim has another token, which fences this one out.
#[derive(Debug)]
pub(super) struct Claim {
    pub name: String,
    pub token: i64,
}

impl Claim {
    pub fn new(name: String) -> Self {
        Self { name, token: random().cast_signed() }
    }
}

/// From the operating system, since no two processes may draw the same number.
pub(super) fn random() -> u64 {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    high ^ low
}

pub(super) struct Held {
    pub token: i64,
    pub cancel_requested: bool,
}

pub(super) struct Update<'a> {
    pub claim: &'a Claim,
    /// Counts the thread's writes, so that one which is sent twice is stored once.
    pub number: i64,
    pub user: Option<&'a str>,
    /// Set for an audit-only thread, which its first write adds.
    pub door: Option<&'a str>,
    pub background: bool,
    pub summary: Vec<u8>,
    pub entries: Option<Vec<u8>>,
}

/// Which threads to list.
#[derive(Debug)]
pub(crate) enum Select {
    Named(String),
    /// All but the audit-only ones.
    Resumable,
    /// Those with a background run that has not finished.
    Background,
    /// Those last written before this time.
    IdleSince(Timestamp),
}

#[derive(Clone)]
pub(super) struct Range {
    pub thread: Option<String>,
    pub written_since: Timestamp,
    /// The id of the last batch already read.
    pub after: i64,
}

pub(super) struct Batch {
    pub id: i64,
    pub thread: String,
    pub user: Option<String>,
    pub entries: Vec<u8>,
}

/// What is known of a thread without reading its entries.
#[derive(Debug, Clone)]
pub(crate) struct ThreadInfo {
    pub name: String,
    /// Its owner.
    pub user: Option<String>,
    /// The door that an audit-only thread's calls came through.
    pub door: Option<String>,
    pub created: Timestamp,
    pub updated: Timestamp,
    pub summary: Summary,
    /// A live process holds its claim.
    pub driven: bool,
    pub background: bool,
    pub(super) cancel_requested: bool,
    pub(super) writes: i64,
}

impl ThreadInfo {
    /// Nobody claims an audit-only thread, so nothing tells when its process has died.
    pub fn may_be_running(&self) -> bool {
        self.driven || self.door.is_some()
    }

    /// No user means the operator, who sees every thread.
    pub(super) fn is_visible_to(&self, user: Option<&str>) -> bool {
        user.is_none() || user == self.user.as_deref()
    }

    /// Why `user` may not take over from whoever drove it last.
    pub(super) fn refusal(&self, user: Option<&str>) -> Option<ThreadError> {
        let name = self.name.clone();
        if !self.is_visible_to(user) {
            Some(ThreadError::NotFound(name))
        } else if self.door.is_some() {
            Some(ThreadError::AuditOnly(name))
        } else {
            self.driven.then_some(ThreadError::Busy(name))
        }
    }
}

/// The error for a database that a later version has migrated.
pub(super) fn too_new(what: &str, found: i64, known: usize) -> anyhow::Error {
    crate::error::usage(
        format!("{what} is from a newer version of ptc-host (format {found}; this reads {known})"),
        "upgrade ptc-host, or pass another --state; nothing was changed",
    )
}
