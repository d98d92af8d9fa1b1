//! Remembers threads. The audit log is a view of them.
//!
//! A thread has one driver at a time, who appends entries in memory. A background thread commits
//! them in batches to SQLite or Postgres, and only [`Thread::sync`] waits for the disk.

mod audit;
mod batch;
mod entry;
mod postgres;
mod program_entry;
mod served_entry;
mod sqlite;
mod state;
mod store;
mod summary;
#[cfg(test)]
mod tests;
mod thread;
mod turn_entry;
mod writer;

use std::sync::Arc;

use anyhow::{Context, Result};
pub(crate) use audit::{AuditFilter, AuditOutcome, AuditRecord};
pub(crate) use entry::*;
use jiff::Timestamp;
pub(crate) use program_entry::*;
pub(crate) use served_entry::*;
pub use state::State;
pub(crate) use store::{Select, ThreadInfo};
pub(crate) use summary::Summary;
pub(crate) use thread::Thread;
use tokio::sync::Semaphore;
pub(crate) use turn_entry::*;

use self::{
    batch::Decoder,
    postgres::Postgres,
    sqlite::Sqlite,
    store::{Batch, Claim, Range, Store},
    thread::Log,
    writer::Writer,
};
use crate::{error::usage, net::Network, text};

const MAX_NAME_BYTES: usize = 200;
/// Queries under way at once, each on a blocking thread, beside the writer's own.
const MAX_QUERIES: usize = 8;
/// Threads deleted in one transaction, which makes other writers wait.
const DELETED_AT_ONCE: usize = 500;

/// Why a thread cannot be had, or cannot go on.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum ThreadError {
    /// Also the answer for another user's thread.
    #[error("there is no thread `{0}`")]
    NotFound(String),
    #[error(
        "thread `{0}` is in use: another process is already driving it\n\
         hint: wait for that process to finish, or stop it; a dead one's claim lapses by itself"
    )]
    Busy(String),
    #[error("thread `{0}` holds only audit records\nhint: choose another name")]
    AuditOnly(String),
    #[error("this process has lost its claim on thread `{0}`, so it stops here")]
    Lost(String),
    #[error("{0}")]
    Unwritten(String),
}

#[derive(Clone)]
pub(crate) struct Journal {
    /// None when no state is kept.
    writer: Option<Arc<Writer>>,
    queries: Arc<Semaphore>,
}

impl Journal {
    /// Creates or migrates the store as needed.
    pub async fn open(state: &State, network: &Network) -> Result<Self> {
        let store: Option<Box<dyn Store>> = match (state, state.file()?) {
            (State::Postgres(url), _) => Some(Box::new(Postgres::open(url, network).await?)),
            (_, Some(path)) => Some(Box::new(Sqlite::open(&path)?)),
            (_, None) => None,
        };
        let writer = store.map(Writer::start).transpose()?.map(Arc::new);
        Ok(Self { writer, queries: Arc::new(Semaphore::new(MAX_QUERIES)) })
    }

    pub fn keeps_state(&self) -> bool {
        self.writer.is_some()
    }

    /// Starts or continues a thread, as its only driver until the last clone is dropped.
    ///
    /// A new thread belongs to `user`. No user means the operator, who may claim anyone's. Only
    /// the calls that a resume could recall come with their values.
    pub async fn claim(&self, name: &str, user: Option<&str>) -> Result<(Thread, Vec<Entry>)> {
        if !is_valid_name(name) {
            return Err(usage(
                format!("`{}` cannot name a thread", text::one_line(&text::shorten(name, 80))),
                format!("use 1 to {MAX_NAME_BYTES} bytes, with no control characters"),
            ));
        }
        let Some(writer) = &self.writer else {
            let log = Log::new(name.into(), owner(user), None);
            return Ok((Thread::new(log, None), Vec::new()));
        };
        let (thread, is_new) = match self.try_claim(writer, name, owner(user)).await {
            Err(error) if matches!(error.downcast_ref(), Some(ThreadError::Busy(_))) => {
                self.settle().await?;
                self.try_claim(writer, name, owner(user)).await
            }
            claimed => claimed,
        }?;
        Ok((thread, if is_new { Vec::new() } else { self.resumable(name).await? }))
    }

    /// A new thread for calls that no model drives. It cannot be resumed, and drops every entry
    /// but a call's. Nothing is written until it has one.
    pub fn audit_only(&self, door: &str, user: Option<&str>) -> Thread {
        self.audit_only_named(format!("{door}-{:016x}", store::random()), door, user)
    }

    /// The same, under a name that no thread has.
    pub fn audit_only_named(&self, name: String, door: &str, user: Option<&str>) -> Thread {
        Thread::new(Log::new(name, owner(user), Some(door.into())), self.writer.clone())
    }

    /// Writes what is still batched, and reports any write that failed.
    pub async fn flush(&self) -> Result<()> {
        let Some(writer) = &self.writer else { return Ok(()) };
        Ok(writer.flush().await??)
    }

    /// None if there is no such thread, or it is another user's.
    pub async fn find(&self, name: &str, user: Option<&str>) -> Result<Option<ThreadInfo>> {
        if !is_valid_name(name) {
            return Ok(None);
        }
        let found = self.threads(Select::Named(name.into())).await?.pop();
        Ok(found.filter(|info| info.is_visible_to(owner(user).as_deref())))
    }

    /// What has been written of a thread so far, whoever drives it.
    pub async fn read(&self, name: &str, user: Option<&str>) -> Result<(ThreadInfo, Vec<Entry>)> {
        Ok((self.existing(name, user).await?, self.entries(name, 0).await?))
    }

    /// The same, without the values of its calls.
    pub async fn outline(
        &self,
        name: &str,
        user: Option<&str>,
    ) -> Result<(ThreadInfo, Vec<Entry>)> {
        Ok((self.existing(name, user).await?, self.entries(name, usize::MAX).await?))
    }

    /// Every user's threads, the most recently written first.
    pub async fn threads(&self, select: Select) -> Result<Vec<ThreadInfo>> {
        self.query(move |store| store.threads(&select)).await
    }

    /// The threads whose background run is unfinished and has no live driver.
    pub async fn abandoned(&self) -> Result<Vec<ThreadInfo>> {
        let mut threads = self.threads(Select::Background).await?;
        threads.retain(|info| !info.driven);
        Ok(threads)
    }

    /// Asks whoever drives a background run, now or later, to stop. False if there is no such run.
    pub async fn request_cancel(&self, name: &str, user: Option<&str>) -> Result<bool> {
        let owned = self.existing(name, user).await?.name;
        let requested = self.query(move |store| store.request_cancel(&owned)).await?;
        if requested && let Some(log) = self.writer.as_ref().and_then(|writer| writer.held(name)) {
            log.cancel.cancel();
        }
        Ok(requested)
    }

    /// Deletes a thread with its audit records, unless it is being driven.
    pub async fn delete(&self, name: &str, user: Option<&str>) -> Result<()> {
        self.settle().await?;
        let name = self.existing(name, user).await?.name;
        let deleted = self.delete_idle(std::slice::from_ref(&name), Timestamp::MAX).await?;
        if deleted.is_empty() { Err(ThreadError::Busy(name).into()) } else { Ok(()) }
    }

    /// Deletes those of `names` that nobody drives or has written `since`, and returns them.
    pub async fn delete_idle(&self, names: &[String], since: Timestamp) -> Result<Vec<String>> {
        let mut deleted = Vec::new();
        for some in names.chunks(DELETED_AT_ONCE).map(<[_]>::to_vec) {
            deleted.extend(self.query(move |store| store.delete(&some, since)).await?);
        }
        Ok(deleted)
    }

    /// Removes the last traces of deleted threads. It takes time in proportion to the whole store.
    pub async fn scrub(&self) -> Result<()> {
        self.query(|store| store.scrub()).await
    }

    /// Also returns whether the thread has never been written to.
    async fn try_claim(
        &self,
        writer: &Arc<Writer>,
        name: &str,
        user: Option<String>,
    ) -> Result<(Thread, bool)> {
        // Its lease may have lapsed, but taking over from ourselves would only interrupt calls.
        if writer.held(name).is_some() {
            self.existing(name, user.as_deref()).await?;
            return Err(ThreadError::Busy(name.into()).into());
        }
        let (claim, writer) = (Claim::new(name.into()), writer.clone());
        // The thread is made inside, so that the claim is released even if this future is dropped.
        let claimed = self.query(move |store| {
            let info = store.claim(&claim, user.as_deref())?;
            let is_new = info.writes == 0;
            Ok(Some((Thread::new(Log::continuing(claim, info), Some(writer)), is_new)))
        });
        claimed.await?.context("no state is kept")
    }

    /// Lets claims that this process has dropped be released. A failed write is its thread's news.
    pub async fn settle(&self) -> Result<()> {
        if let Some(writer) = &self.writer {
            _ = writer.flush().await?;
        }
        Ok(())
    }

    async fn existing(&self, name: &str, user: Option<&str>) -> Result<ThreadInfo> {
        let missing = || ThreadError::NotFound(text::one_line(name).into()).into();
        self.find(name, user).await?.ok_or_else(missing)
    }

    /// A program's results can be far larger than the conversation, and are of no use once it is
    /// answered. That is known only after them, so a thread that stopped among its calls is read twice.
    async fn resumable(&self, name: &str) -> Result<Vec<Entry>> {
        let outline = self.entries(name, usize::MAX).await?;
        let answered =
            outline.iter().rposition(|it| matches!(it, Entry::Turn(TurnEntry::Outputs { .. })));
        let answered = answered.unwrap_or(0);
        if !outline[answered..].iter().any(Entry::is_call) {
            return Ok(outline);
        }
        drop(outline);
        self.entries(name, answered).await
    }

    /// Calls keep their values only from the entry at `values_from` on.
    async fn entries(&self, name: &str, values_from: usize) -> Result<Vec<Entry>> {
        let mut range =
            Range { thread: Some(name.into()), written_since: Timestamp::MIN, after: 0 };
        let (mut decoder, mut entries) = (Decoder::default(), Vec::new());
        while let Some(page) = self.next_page(&mut range).await? {
            for batch in page {
                let read = decoder.read(&batch.entries, |entry| {
                    let is_whole = entries.len() >= values_from;
                    entries.push(if is_whole { entry } else { entry.without_values() });
                });
                read.with_context(|| damaged(name))?;
            }
        }
        Ok(entries)
    }

    async fn next_page(&self, range: &mut Range) -> Result<Option<Vec<Batch>>> {
        let asked = range.clone();
        let page = self.query(move |store| store.batches(&asked)).await?;
        let Some(last) = page.last() else { return Ok(None) };
        range.after = last.id;
        Ok(Some(page))
    }

    /// With no state, the answer is empty.
    async fn query<T: Default + Send + 'static>(
        &self,
        query: impl FnOnce(&dyn Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Some(writer) = self.writer.clone() else { return Ok(T::default()) };
        let permit = self.queries.clone().acquire_owned().await?;
        tokio::task::spawn_blocking(move || {
            let _permit = permit;
            query(writer.store())
        })
        .await?
    }
}

fn is_valid_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && text::one_line(name) == name
}

/// Postgres cannot store a NUL, and one such name would fail every write in its commit.
fn owner(user: Option<&str>) -> Option<String> {
    user.map(|user| user.replace('\0', "\u{2400}"))
}

fn damaged(name: &str) -> String {
    format!("the record of thread `{name}` is damaged (`ptc-host threads delete` removes it)")
}
