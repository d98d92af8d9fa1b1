//! The one path that every call takes, whichever door it came through.
//!
//! A failed tool is a value for the model. [`Halt`] means that the caller cannot go on.

mod approvals;
mod catalog;
mod memory;
mod path;
mod records;
mod session;
mod values;

use std::sync::Arc;

pub(crate) use catalog::{Backend, Catalog, Listed, Standing};
pub(crate) use memory::private_sources;
pub(crate) use session::Session;

use crate::{permits::Permits, sandbox::Sandbox, secret::Secrets, tool::Tool};

/// What all sessions share.
pub(crate) struct Dispatcher {
    pub catalog: Catalog,
    sandbox: Arc<Sandbox>,
    secrets: Arc<Secrets>,
    permits: Permits,
    calls_at_once: usize,
}

/// Why a call has no outcome.
#[derive(Debug)]
pub(crate) enum Halt {
    /// It is parked until a person answers. Let other calls in flight end, then stop.
    Waiting,
    /// The host cannot go on.
    Broken(anyhow::Error),
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Broken(error)
    }
}

impl Halt {
    /// For a caller whose thread keeps no values, and so never waits.
    pub fn into_error(self) -> anyhow::Error {
        match self {
            Self::Waiting => anyhow::anyhow!("the call is waiting for approval"),
            Self::Broken(error) => error,
        }
    }
}

impl Dispatcher {
    pub fn new(
        catalog: Catalog,
        sandbox: Arc<Sandbox>,
        secrets: Arc<Secrets>,
        calls_at_once: usize,
    ) -> Self {
        Self { catalog, sandbox, secrets, permits: Permits::new(calls_at_once), calls_at_once }
    }

    /// The tools that are offered, in a stable order.
    pub fn tools(&self) -> &[Arc<Tool>] {
        self.catalog.offered()
    }
}
