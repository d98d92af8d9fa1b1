//! One run or connection: the thread that its calls belong to, and who watches and approves them.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use parking_lot::Mutex;

use super::{
    Dispatcher,
    memory::{self, Past, Present},
};
use crate::{
    approval::Approver,
    event::{Event, Listener},
    journal::{Entry, Thread},
    tool::{Outcome, Place, Source, SourceKind, Tool},
};

/// It knows the results in the history that it was made from. To replay calls that it made
/// itself, make a new one from the longer history.
#[derive(Clone)]
pub(crate) struct Session {
    pub(super) shared: Arc<Shared>,
    approver: Option<Arc<dyn Approver>>,
    /// An approver is asked one thing at a time, so that "for this run" covers the calls behind it.
    pub(super) asking: Arc<tokio::sync::Mutex<()>>,
    listener: Listener,
}

pub(super) struct Shared {
    pub dispatcher: Arc<Dispatcher>,
    pub thread: Thread,
    pub past: Past,
    pub present: Mutex<Present>,
    items: AtomicU64,
}

impl Session {
    pub fn new(
        dispatcher: Arc<Dispatcher>,
        thread: Thread,
        history: &[Entry],
        listener: Listener,
    ) -> Self {
        let (past, present) = memory::recall(history);
        let (present, items) = (present.into(), 0.into());
        let shared = Shared { dispatcher, thread, past, present, items }.into();
        Self { shared, approver: None, asking: Arc::default(), listener }
    }

    /// The same session, with another approver for the calls made through the copy.
    pub fn with_approver(&self, approver: Option<Arc<dyn Approver>>) -> Self {
        Self { approver, asking: Arc::default(), ..self.clone() }
    }

    /// The same session, with another listener for the calls made through the copy.
    pub fn with_listener(&self, listener: Listener) -> Self {
        Self { listener, ..self.clone() }
    }

    pub fn approver(&self) -> Option<&Arc<dyn Approver>> {
        self.approver.as_ref()
    }

    pub fn thread(&self) -> &Thread {
        &self.shared.thread
    }

    pub fn tools(&self) -> &[Arc<Tool>] {
        self.shared.dispatcher.tools()
    }

    /// How many calls run at once, before the rest queue.
    pub fn concurrency(&self) -> usize {
        self.shared.dispatcher.calls_at_once
    }

    pub fn emit(&self, event: &Event<'_>) {
        (self.listener)(event);
    }

    /// A new position, in a thread whose items no model numbers.
    pub fn next_item(&self) -> u64 {
        self.shared.items.fetch_add(1, Ordering::Relaxed)
    }

    /// The recorded result, or `interrupted` for an effectful call that started and never ended.
    pub fn settled(&self, place: Place) -> Option<Outcome> {
        self.shared.past.outcome(place)
    }

    /// A plugin or server whose private data the thread holds. The service has its own already.
    pub fn private_source(&self) -> Option<Arc<Source>> {
        let present = self.shared.present.lock();
        present.private_sources.iter().find(|source| source.kind != SourceKind::Service).cloned()
    }

    /// Starts the counts and approvals that last for one run afresh. It goes with new input.
    pub fn begin_run(&self) {
        self.shared.present.lock().begin_run();
    }
}
