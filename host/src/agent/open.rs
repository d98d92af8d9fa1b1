//! The calls of a thread that have no answer yet.

use std::collections::{BTreeMap, BTreeSet};

use crate::{responses::Item, tool::Caller};

/// An item that the service waits for an answer to.
#[derive(Clone)]
pub(super) struct OpenCall {
    pub position: u64,
    pub kind: CallKind,
    /// What its answer refers to it by.
    pub id: String,
    /// As it was received.
    pub item: Item,
    /// None if it names a program that is not running in this thread.
    pub caller: Option<Caller>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CallKind {
    Function,
    /// A function that the run's caller declared, and runs itself.
    ClientFunction,
    Custom,
    Search,
    Approval,
}

#[derive(Clone, Default)]
pub(super) struct OpenCalls {
    by_position: BTreeMap<u64, OpenCall>,
    /// Services repeat ids, so one may have several positions.
    by_id: BTreeSet<(String, u64)>,
}

impl OpenCalls {
    pub fn add(&mut self, call: OpenCall) {
        self.by_id.insert((call.id.clone(), call.position));
        self.by_position.insert(call.position, call);
    }

    /// Closes the earliest call with this id, and gives its position.
    pub fn close(&mut self, id: String) -> Option<u64> {
        let same_id = (id.clone(), 0)..(id, u64::MAX);
        let (_, position) = self.by_id.extract_if(same_id, |_| true).next()?;
        self.by_position.remove(&position).map(|call| call.position)
    }

    /// In the order of the thread.
    pub fn iter(&self) -> impl Iterator<Item = &OpenCall> {
        self.by_position.values()
    }

    pub fn is_empty(&self) -> bool {
        self.by_position.is_empty()
    }
}
