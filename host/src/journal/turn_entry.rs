//! What the Responses loop puts on record.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum TurnEntry {
    Input {},
}
