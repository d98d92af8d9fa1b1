//! A program's timers. They go by the time that it has used, which a replay restores.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

#[derive(Default)]
pub(super) struct Timers {
    in_order: BTreeSet<(Duration, u32)>,
    due: HashMap<u32, Duration>,
}

impl Timers {
    pub fn set(&mut self, id: u32, due: Duration) {
        self.clear(id);
        self.due.insert(id, due);
        self.in_order.insert((due, id));
    }

    pub fn clear(&mut self, id: u32) {
        if let Some(due) = self.due.remove(&id) {
            self.in_order.remove(&(due, id));
        }
    }

    pub fn len(&self) -> usize {
        self.due.len()
    }

    pub fn next_due(&self) -> Option<Duration> {
        self.in_order.first().map(|(due, _)| *due)
    }

    /// One at a time, since each may set or clear the next.
    pub fn take_due(&mut self, now: Duration) -> Option<u32> {
        let &(_, id) = self.in_order.first().filter(|(due, _)| *due <= now)?;
        self.clear(id);
        Some(id)
    }
}
