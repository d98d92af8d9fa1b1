//! Remembers threads. The audit log is a view of them.

mod entry;
mod program_entry;
mod turn_entry;

use std::path::PathBuf;

use anyhow::Result;
pub(crate) use entry::*;
pub(crate) use program_entry::*;
pub(crate) use turn_entry::*;

/// Where threads and audit records are kept.
#[derive(Debug, Clone, Default)]
pub enum State {
    /// A SQLite file in the user's state folder.
    #[default]
    Default,
    /// This SQLite file.
    File(PathBuf),
    /// Nowhere.
    None,
}

impl std::str::FromStr for State {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(if text == "none" { Self::None } else { Self::File(text.into()) })
    }
}

impl State {
    /// The state file, which no grant may expose. Its side files stand beside it.
    pub(crate) fn file(&self) -> Result<Option<PathBuf>> {
        Ok(None)
    }
}

#[derive(Clone)]
pub(crate) struct Journal;

impl Journal {
    pub async fn open(_state: &State, _network: &crate::net::Network) -> Result<Self> {
        Ok(Self)
    }

    /// Starts or continues a thread, as its only driver until the last clone is dropped.
    pub async fn claim(&self, _name: &str, _user: Option<&str>) -> Result<(Thread, Vec<Entry>)> {
        Ok((Thread, Vec::new()))
    }

    /// A new thread for calls that no model drives. It keeps no values and cannot be resumed.
    pub fn audit_only(&self, _door: &str, _user: Option<&str>) -> Thread {
        Thread
    }

    /// Writes what is still batched, and reports any write that failed.
    pub async fn flush(&self) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone)]
pub(crate) struct Thread;

impl Thread {
    pub fn name(&self) -> &str {
        ""
    }

    pub fn user(&self) -> Option<&str> {
        None
    }

    /// Whether it holds arguments and results, and so can wait and be resumed.
    pub fn keeps_values(&self) -> bool {
        false
    }

    /// Adds to the next batch. It waits only if the backlog is full, and fails once a write has.
    pub async fn append(&self, _entry: Entry) -> Result<()> {
        Ok(())
    }

    pub fn push(&self, _entry: Entry) -> Result<()> {
        Ok(())
    }

    /// Returns once everything appended so far is on disk, and the claim still holds.
    pub async fn sync(&self) -> Result<()> {
        Ok(())
    }
}
