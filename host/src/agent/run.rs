//! What a caller asks of one run.

use std::sync::Arc;

use serde_json::{json, value::RawValue};

use super::Model;
use crate::{
    approval::Approver,
    config::Settings,
    event::Listener,
    responses::{Item, item},
};

/// One run of the loop: from new input, or from where the thread stopped, to an answer.
#[derive(Default)]
#[must_use]
pub struct Run {
    /// None resumes.
    pub(super) input: Option<Vec<Item>>,
    pub(super) model: Option<Model>,
    pub(super) settings: Settings,
    pub(super) listener: Option<Listener>,
    pub(super) approver: Option<Arc<dyn Approver>>,
    pub(super) verdicts: Vec<Verdict>,
    pub(super) is_served: bool,
}

/// An answer to an approval that an earlier run left waiting.
pub(super) struct Verdict {
    pub id: String,
    pub approved: bool,
    pub by: String,
}

impl Run {
    /// A run that starts with a message from the user.
    pub fn new(prompt: &str) -> Self {
        Self::items([item(&json!({"type": "message", "role": "user", "content": prompt}))])
    }

    /// A run that starts with these Responses API input items.
    pub fn items(items: impl IntoIterator<Item = Arc<RawValue>>) -> Self {
        Self { input: Some(items.into_iter().collect()), ..Self::default() }
    }

    /// Carries on from where the thread stopped, with its own model and settings.
    pub fn resume() -> Self {
        Self::default()
    }

    /// Talks to this model, rather than the configured one.
    pub fn model(self, model: Model) -> Self {
        Self { model: Some(model), ..self }
    }

    /// For a caller of the server, who would see no note of turns left out, and whose thread
    /// follows the server to a new endpoint.
    pub(crate) fn served(self) -> Self {
        Self { is_served: true, ..self }
    }

    /// Sets these over the configuration.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Sends this run's events here, rather than to the host's listener.
    pub fn listener(self, listener: Listener) -> Self {
        Self { listener: Some(listener), ..self }
    }

    /// Asks this approver, rather than the host's.
    pub fn approver(self, approver: Arc<dyn Approver>) -> Self {
        Self { approver: Some(approver), ..self }
    }

    /// Answers a waiting approval before resuming. `by` goes in the audit log.
    pub fn answering(mut self, id: &str, approved: bool, by: &str) -> Self {
        self.verdicts.push(Verdict { id: id.into(), approved, by: by.into() });
        self
    }
}

impl From<&str> for Run {
    fn from(prompt: &str) -> Self {
        Self::new(prompt)
    }
}
