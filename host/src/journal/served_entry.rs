//! What the server puts on record about the responses that it gives out.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::tool::Source;

/// A thread's responses are numbered from 0, in the order that they were accepted.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ServedEntry {
    /// The turns so far are copied from another thread, which had read these private sources.
    Branched {
        private_sources: Vec<Arc<Source>>,
    },
    /// The response object as its run began.
    Accepted {
        response: Arc<RawValue>,
    },
    /// The fields of the latest response that changed when its run ended.
    Ended {
        changes: Arc<RawValue>,
    },
    Deleted {
        number: usize,
    },
}
