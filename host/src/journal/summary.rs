//! What a listing shows of a thread. It is kept up with each entry, so listing reads none.

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::{Entry, TurnEntry};
use crate::event::Status;

const TITLE_CHARACTERS: usize = 80;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Summary {
    /// How the latest run ended. None while it goes on, or if it was cut short.
    pub ended: Option<Status>,
    /// The start of the first prompt.
    pub title: Option<String>,
    /// Calls that ended, refusals included.
    pub calls: u64,
    pub tokens: u64,
}

impl Summary {
    pub(super) fn note(&mut self, entry: &Entry) {
        match entry {
            Entry::CallEnded(..) => self.calls += 1,
            Entry::Turn(TurnEntry::Began(_)) => self.ended = None,
            Entry::Turn(TurnEntry::Ended { status, .. }) => self.ended = Some(*status),
            Entry::Turn(TurnEntry::Input { items, .. }) if self.title.is_none() => {
                self.title = items.iter().rev().find_map(|item| title(item));
            }
            Entry::Turn(TurnEntry::Response(response)) => {
                self.tokens = self.tokens.saturating_add(response.usage.total_tokens);
            }
            _ => {}
        }
    }

    pub(super) fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    /// A thread that was never written to has none.
    pub(super) fn from_json(json: &[u8]) -> Self {
        serde_json::from_slice(json).unwrap_or_default()
    }
}

fn title(message: &RawValue) -> Option<String> {
    let message: Value = serde_json::from_str(message.get()).ok()?;
    let content = &message["content"];
    let text = content.as_str().or(content[0]["text"].as_str())?;
    Some(text.trim().lines().next()?.chars().take(TITLE_CHARACTERS).collect())
}
