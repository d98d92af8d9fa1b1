//! One thread, as its driver holds it.
//!
//! What is stored is always a prefix of what was appended: after one write fails, all later ones
//! are refused, so a thread never has a gap. An audit-only thread can last as long as its process,
//! so it keeps the batch that failed, and goes on once that has been written.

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
        let Driver { log, writer: Some(writer) } = &*self.0 else { return Ok(()) };
        writer.room().await;
        match self.encode(&entry) {
            Err(_) if log.door.is_some() => {
                log.pending.lock().failure = None;
                Box::pin(self.flush()).await?;
                self.encode(&entry)
            }
            encoded => encoded,
        }
    }

    /// As [`Self::append`], even past a full backlog, for a caller that cannot wait.
    pub fn push(&self, entry: Entry) -> Result<()> {
        self.encode(&entry)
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

    fn encode(&self, entry: &Entry) -> Result<()> {
        if self.0.log.door.is_some() && !entry.is_call() {
            return Ok(());
        }
        self.change(|pending, writer| {
            let bytes = pending.encoder.push(entry);
            pending.backlog += bytes;
            writer.add_to_backlog(bytes);
            pending.summary.note(entry);
        })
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
    /// Its share of the writer's backlog.
    backlog: usize,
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
        let update = match pending.failure.clone() {
            Some(failure) => Err(failure),
            None => Ok(Update {
                claim: &self.claim,
                number: pending.writes,
                user: self.user.as_deref(),
                door: self.door.as_deref(),
                background: pending.background,
                summary: pending.summary.to_json(),
                entries: pending.encoder.take(),
            }),
        };
        if self.door.is_some() {
            pending.encoder.forget_starts();
        }
        Taken {
            update,
            bytes: mem::take(&mut pending.backlog),
            durable: mem::take(&mut pending.durable),
            waiters: mem::take(&mut pending.waiters),
        }
    }

    /// Refuses later writes, and holds on to the entries that were not written.
    pub fn fail(&self, failure: ThreadError, unwritten: Option<Vec<u8>>) {
        let mut pending = self.pending.lock();
        pending.failure.get_or_insert(failure);
        if let Some(batch) = unwritten {
            pending.encoder.put_back(batch);
        }
    }

    pub fn failure(&self) -> Option<ThreadError> {
        self.pending.lock().failure.clone()
    }
}
