//! The background thread that commits batches and keeps claims alive.
//!
//! Everything queued while one commit is under way goes into the next, so any number of threads
//! that wait for the disk share one flush. Lock order: a thread's own lock, then the queue's.

use std::{
    collections::{HashMap, HashSet},
    mem,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread::JoinHandle,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use parking_lot::{Condvar, Mutex};
use tokio::sync::{Notify, oneshot};

use super::{
    ThreadError,
    store::{Claim, Store},
    thread::{Log, Taken, Waiter},
};

/// How long an entry waits for company: about a hundred calls, and all that a kill can cost.
const LINGER: Duration = Duration::from_millis(5);
/// How often claims are renewed, and so how soon a request to cancel is seen.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// Appends wait while this many bytes are unwritten.
const MAX_BACKLOG: usize = 8 << 20;

/// Dropping it writes what is left.
pub(super) struct Writer {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    store: Box<dyn Store>,
    queue: Mutex<Queue>,
    wake: Condvar,
    backlog: AtomicUsize,
    drained: Notify,
}

#[derive(Default)]
struct Queue {
    round: Round,
    /// The claims of this process, by name.
    held: HashMap<String, Arc<Log>>,
}

#[derive(Default)]
struct Round {
    logs: Vec<Arc<Log>>,
    released: Vec<Arc<Log>>,
    flushes: Vec<Waiter>,
    urgent: bool,
    last: bool,
}

impl Round {
    fn is_empty(&self) -> bool {
        self.logs.is_empty() && self.released.is_empty() && !self.urgent
    }
}

impl Writer {
    pub fn start(store: Box<dyn Store>) -> Result<Self> {
        let (queue, wake, backlog, drained) = Default::default();
        let shared = Arc::new(Shared { store, queue, wake, backlog, drained });
        let worker = shared.clone();
        let thread = std::thread::Builder::new().name("journal".into()).spawn(move || worker.run());
        Ok(Self { shared, thread: Some(thread.context("cannot start the journal's thread")?) })
    }

    pub fn store(&self) -> &dyn Store {
        &*self.shared.store
    }

    pub fn hold(&self, log: Arc<Log>) {
        let mut queue = self.shared.queue.lock();
        queue.held.insert(log.claim.name.clone(), log);
        if queue.held.len() == 1 {
            self.shared.wake.notify_one();
        }
    }

    pub fn held(&self, name: &str) -> Option<Arc<Log>> {
        self.shared.queue.lock().held.get(name).cloned()
    }

    pub fn enqueue(&self, log: Arc<Log>) {
        self.plan(|round| round.logs.push(log));
    }

    pub fn release(&self, log: Arc<Log>) {
        self.plan(|round| round.released.push(log));
    }

    pub fn hurry(&self) {
        self.plan(|round| round.urgent = true);
    }

    /// Waits for all that is queued. The inner error is the first since the last such report.
    pub async fn flush(&self) -> Result<Result<(), ThreadError>> {
        let (waiter, answer) = oneshot::channel();
        self.plan(|round| {
            round.flushes.push(waiter);
            round.urgent = true;
        });
        answer.await.context("the journal's thread has stopped")
    }

    pub fn add_to_backlog(&self, bytes: usize) {
        self.shared.backlog.fetch_add(bytes, SeqCst);
    }

    pub async fn room(&self) {
        let is_full = || self.shared.backlog.load(SeqCst) >= MAX_BACKLOG;
        while is_full() {
            let drained = self.shared.drained.notified();
            self.hurry();
            if is_full() {
                drained.await;
            }
        }
    }

    fn plan(&self, change: impl FnOnce(&mut Round)) {
        let mut queue = self.shared.queue.lock();
        let was_empty = queue.round.is_empty();
        change(&mut queue.round);
        let wake = was_empty || queue.round.urgent;
        drop(queue);
        if wake {
            self.shared.wake.notify_one();
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.plan(|round| (round.last, round.urgent) = (true, true));
        if let Some(thread) = self.thread.take() {
            _ = thread.join();
        }
    }
}

impl Shared {
    fn run(&self) {
        let mut heartbeat = Instant::now() + HEARTBEAT;
        let mut unreleased = Vec::new();
        let mut unreported: Option<Arc<Log>> = None;
        loop {
            let round = self.next_round(&mut heartbeat);
            let failed = self.commit(&round.logs);
            unreported = unreported.filter(|log| log.failure().is_some()).or(failed);
            unreleased.extend(round.released);
            self.release(&mut unreleased);
            if round.last || !round.flushes.is_empty() {
                self.store.tidy();
                let report = unreported.take().and_then(|log| log.failure()).map_or(Ok(()), Err);
                for waiter in round.flushes {
                    _ = waiter.send(report.clone());
                }
            }
            if round.last {
                return;
            }
            if Instant::now() >= heartbeat {
                self.renew();
                heartbeat = Instant::now() + HEARTBEAT;
            }
        }
    }

    fn next_round(&self, heartbeat: &mut Instant) -> Round {
        let mut queue = self.queue.lock();
        while queue.round.is_empty() {
            if queue.held.is_empty() {
                self.wake.wait(&mut queue);
                *heartbeat = Instant::now() + HEARTBEAT;
            } else if self.wake.wait_until(&mut queue, *heartbeat).timed_out() {
                break;
            }
        }
        self.wake.wait_while_for(&mut queue, |queue| !queue.round.urgent, LINGER);
        mem::take(&mut queue.round)
    }

    /// Returns a thread whose entries were not written, if there is one.
    fn commit(&self, logs: &[Arc<Log>]) -> Option<Arc<Log>> {
        let shares: Vec<_> = logs.iter().map(|log| log.take()).collect();
        let updates: Vec<_> = shares.iter().filter_map(|it| it.update.as_ref().ok()).collect();
        let durable = shares.iter().any(|share| share.durable);
        let written = match updates.as_slice() {
            [] => Ok(HashSet::new()),
            updates => self.store.write(updates, durable).map(HashSet::<i64>::from_iter),
        };
        self.backlog.fetch_sub(shares.iter().map(|share| share.bytes).sum(), SeqCst);
        self.drained.notify_waiters();

        let mut failed = None;
        for (log, Taken { update, waiters, .. }) in logs.iter().zip(shares) {
            let result = match (&update, &written) {
                (Err(failure), _) => Err(failure.clone()),
                (_, Ok(tokens)) if tokens.contains(&log.claim.token) => Ok(()),
                (_, Ok(_)) => Err(ThreadError::Lost(log.claim.name.clone())),
                (_, Err(error)) => Err(ThreadError::Unwritten(format!("{error:#}"))),
            };
            if let (Err(failure), Ok(update)) = (&result, update) {
                log.fail(failure.clone(), update.entries);
                failed = Some(log.clone());
            }
            for waiter in waiters {
                _ = waiter.send(result.clone());
            }
        }
        failed
    }

    /// What cannot be released now stays in `logs` for the next round.
    fn release(&self, logs: &mut Vec<Arc<Log>>) {
        if logs.is_empty() {
            return;
        }
        let mut queue = self.queue.lock();
        for log in logs.iter() {
            if queue.held.get(&log.claim.name).is_some_and(|held| Arc::ptr_eq(held, log)) {
                queue.held.remove(&log.claim.name);
            }
        }
        drop(queue);
        if self.store.release(&claims(logs)).is_ok() {
            logs.clear();
        }
    }

    fn renew(&self) {
        let logs: Vec<_> = self.queue.lock().held.values().cloned().collect();
        if logs.is_empty() {
            return;
        }
        // Not knowing is safe: every write checks its claim again.
        let Ok(held) = self.store.renew(&claims(&logs)) else { return };
        let held: HashMap<_, _> = held.iter().map(|h| (h.token, h.cancel_requested)).collect();
        for log in logs {
            match held.get(&log.claim.token) {
                None => log.fail(ThreadError::Lost(log.claim.name.clone()), None),
                Some(true) => log.cancel.cancel(),
                Some(false) => {}
            }
        }
    }
}

fn claims(logs: &[Arc<Log>]) -> Vec<&Claim> {
    logs.iter().map(|log| &log.claim).collect()
}
