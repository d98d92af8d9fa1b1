//! The Responses loop.
//!
//! Its state is a fold over the thread's entries, and every step is an entry first, so a run can
//! be picked up wherever it stopped. It never prints, and never reads the terminal.

mod answer;
mod calls;
mod conversation;
mod credential;
mod driver;
mod exchange;
mod flatten;
mod history;
mod input;
mod model;
mod offer;
mod open;
mod probe;
mod reply;
mod request;
mod run;
mod running;
mod settings;
mod shown;
mod wire;

use std::sync::Arc;

pub use answer::Citation;
pub use conversation::Conversation;
pub use model::{Model, ModelOptions};
pub use probe::{ModelSummary, Probe};
pub(crate) use reply::Cause;
pub use reply::{CallSummary, Reply};
pub use run::Run;
pub(crate) use running::Running;
pub(crate) use settings::read_schema;

use crate::{config::Config, event::Listener, net::Network, program::Programs, secret::Secrets};

/// What the loop needs of its host.
#[derive(Clone)]
pub(crate) struct Parts {
    pub config: Arc<Config>,
    pub programs: Arc<Programs>,
    pub network: Network,
    pub secrets: Arc<Secrets>,
    pub listener: Listener,
    /// For a run that names none.
    pub model: Model,
}
