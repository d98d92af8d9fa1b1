//! A request to run a tool.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Where a call stands in its thread. This is its identity, since a service's call ids can repeat.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// The position of the item that asked for it, among all that the thread has ever held.
    pub item: u64,
    /// 0 for that item's own call, and n for the nth call of the local program in it.
    pub step: u64,
}

impl Place {
    pub(crate) fn of_item(item: u64) -> Self {
        Self { item, step: 0 }
    }
}

/// Who asks for a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Caller {
    /// The model, or a client that stands in its place.
    Direct,
    /// The hosted or local program in the item at this position.
    Program(u64),
}

/// A call as it arrives, with nothing checked.
#[derive(Debug)]
pub(crate) struct Call {
    pub place: Place,
    pub caller: Caller,
    pub tool: String,
    /// JSON text. Blank or `null` means `{}`.
    pub arguments: String,
}

/// Arguments that fit the tool's schema.
#[derive(Debug)]
pub(crate) struct Arguments {
    /// The object as text, which keeps every digit.
    pub text: Arc<str>,
    value: OnceLock<Value>,
}

impl Arguments {
    pub fn new(text: Arc<str>) -> Self {
        Self { text, value: OnceLock::new() }
    }

    /// Parsed when first asked for, which most calls never do.
    pub fn value(&self) -> &Value {
        self.value.get_or_init(|| serde_json::from_str(&self.text).unwrap_or_default())
    }
}
