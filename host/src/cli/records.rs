//! What `audit` and `threads` share: opening the journal to look at it, and writing what it holds.

pub(super) mod format;
mod table;

use anyhow::Result;
pub(super) use table::Table;

use super::{Global, print_error};
use crate::{State, journal::Journal, net::Network};

/// Looking at a state file that does not exist finds nothing, and does not create it.
pub(super) async fn open_journal(global: &Global) -> Result<Journal> {
    let mut state = global.state();
    if let Some(file) = state.file()?.filter(|file| matches!(file.try_exists(), Ok(false))) {
        if let State::File(_) = state {
            print_error(&format!("There is no state file at `{}`.", file.display()));
        }
        state = State::None;
    }
    Journal::open(&state, &Network::new(&global.load_config()?.network)?).await
}
