//! One thread, as its driver holds it.
//!
//! What is stored is always a prefix of what was appended: after one write fails, all later ones
//! are refused, so a thread never has a gap.

use std::{mem, sync::Arc};

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{
    Entry, Summary, ThreadError, ThreadInfo,
    batch::Encoder,
    store::{Claim, Update},
    writer::Writer,
};

/// The claim on it lasts until the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Thread(Arc<Driver>);

struct Driver {
    log: Arc<Log>,
    /// None when no state is kept.
    writer: Option<Arc<Writer>>,
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let (Some(writer), None) = (&self.writer, &self.log.door) {
            writer.release(self.log.clone());
        }
    }
}

impl Thread {
    pub(super) fn new(log: Log, writer: Option<Arc<Writer>>) -> Self {
        let log = Arc::new(log);
        if let (Some(writer), None) = (&writer, &log.door) {
            writer.hold(log.clone());
        }
        Self(Arc::new(Driver { log, writer }))
    }

    pub fn name(&self) -> &str {
        &self.0.log.claim.name
    }

    /// Its owner.
    pub fn user(&self) -> Option<&str> {
        self.0.log.user.as_deref()
    }

    /// Whether it holds arguments and results, and so can wait and be resumed.
    pub fn keeps_values(&self) -> bool {
        self.0.writer.is_some() && self.0.log.door.is_none()
    }

    /// Adds to the next batch. It waits only if the backlog is full, and fails once a write has.
    pub async fn append(&self, entry: Entry) -> Result<()> {
        if let Some(writer) = &self.0.writer {
            writer.room().await;
        }
        self.push(entry)
    }

    /// As [`Self::append`], even past a full backlog, for a caller that cannot wait.
    pub fn push(&self, entry: Entry) -> Result<()> {
        self.change(|pending, writer| {
            let before = pending.encoder.size();
            if let Err(error) = pending.encoder.push(&entry) {
                pending.failure = Some(ThreadError::Unwritten(error.to_string()));
            }
            writer.add_to_backlog(pending.encoder.size() - before);
            pending.summary.note(&entry);
        })
    }

    /// Returns once everything appended so far would survive the death of this process.
    pub async fn flush(&self) -> Result<()> {
        self.written(false).await
    }

    /// Returns once everything appended so far is on disk, and the claim still holds.
    pub async fn sync(&self) -> Result<()> {
        self.written(true).await
    }

    /// Marks, with the next batch, whether another process should take over if this one dies.
    /// Taking the mark off also forgets a request to cancel.
    pub fn set_background(&self, background: bool) -> Result<()> {
        self.change(|pending, _| pending.background = background)
    }

    /// Returns once any process has asked that the background run be cancelled.
    pub async fn cancelled(&self) {
        self.0.log.cancel.cancelled().await;
    }

    async fn written(&self, durable: bool) -> Result<()> {
        let Some(writer) = &self.0.writer else { return Ok(()) };
        let (waiter, answer) = oneshot::channel();
        self.change(|pending, _| {
            pending.durable |= durable;
            pending.waiters.push(waiter);
        })?;
        writer.hurry();
        Ok(answer.await??)
    }

    fn change(&self, change: impl FnOnce(&mut Pending, &Writer)) -> Result<()> {
        let Driver { log, writer: Some(writer) } = &*self.0 else { return Ok(()) };
        let mut pending = log.pending.lock();
        if let Some(failure) = &pending.failure {
            return Err(failure.clone().into());
        }
        if !mem::replace(&mut pending.queued, true) {
            writer.enqueue(log.clone());
        }
        change(&mut pending, writer);
        Ok(())
    }
}

/// The part of a thread that its driver shares with the writer.
pub(super) struct Log {
    pub claim: Claim,
    pub cancel: CancellationToken,
    user: Option<String>,
    door: Option<String>,
    pending: Mutex<Pending>,
}

#[derive(Default)]
struct Pending {
    encoder: Encoder,
    summary: Summary,
    background: bool,
    writes: i64,
    queued: bool,
    durable: bool,
    waiters: Vec<Waiter>,
    failure: Option<ThreadError>,
}

pub(super) type Waiter = oneshot::Sender<Result<(), ThreadError>>;

/// One thread's share of a commit.
pub(super) struct Taken<'a> {
    pub update: Result<Update<'a>, ThreadError>,
    pub bytes: usize,
    pub durable: bool,
    pub waiters: Vec<Waiter>,
}

impl Log {
    pub fn new(name: String, user: Option<String>, door: Option<String>) -> Self {
        let (cancel, pending) = Default::default();
        Self { claim: Claim::new(name), cancel, user, door, pending }
    }

    pub fn continuing(claim: Claim, info: ThreadInfo) -> Self {
        let ThreadInfo { user, summary, background, writes, .. } = info;
        let pending = Mutex::new(Pending { summary, background, writes, ..Pending::default() });
        let cancel = CancellationToken::new();
        if info.cancel_requested {
            cancel.cancel();
        }
        Self { claim, cancel, user, door: None, pending }
    }

    pub fn take(&self) -> Taken<'_> {
        let mut pending = self.pending.lock();
        pending.queued = false;
        pending.writes += 1;
        let bytes = pending.encoder.size();
        let update = Update {
            claim: &self.claim,
            number: pending.writes,
            user: self.user.as_deref(),
            door: self.door.as_deref(),
            background: pending.background,
            summary: pending.summary.to_json(),
            entries: pending.encoder.take(),
        };
        Taken {
            update: pending.failure.clone().map_or(Ok(update), Err),
            bytes,
            durable: mem::take(&mut pending.durable),
            waiters: mem::take(&mut pending.waiters),
        }
    }

    /// Refuses every later write.
    pub fn fail(&self, failure: ThreadError) {
        self.pending.lock().failure.get_or_insert(failure);
    }
}
