//! The Responses loop, as the library offers it.

use anyhow::Result;

use super::Host;
use crate::{
    agent::Parts,
    journal::{Entry, Thread},
};
pub use crate::{
    agent::{
        CallSummary, Citation, Conversation, Model, ModelOptions, ModelSummary, Probe, Reply, Run,
    },
    config::{ExtraFields, ProgramMode, Settings},
};

impl Host {
    /// Runs the loop once, in a new thread. See [`Conversation::run`].
    pub async fn run(&self, run: impl Into<Run>) -> Result<Reply> {
        self.conversation(None, None).await?.run(run).await
    }

    /// Claims the thread of this name, new or old, or a new one with a name of its own.
    ///
    /// `user` is whom it belongs to. None is the operator, who may open anybody's.
    pub async fn conversation(
        &self,
        thread: Option<&str>,
        user: Option<&str>,
    ) -> Result<Conversation> {
        let name = thread.map_or_else(new_thread_name, str::to_owned);
        let (thread, entries) = self.journal.claim(&name, user).await?;
        Ok(self.conversation_in(thread, entries))
    }

    pub(crate) fn conversation_in(&self, thread: Thread, entries: Vec<Entry>) -> Conversation {
        Conversation::new(self.parts(), self.session(thread, &entries), entries)
    }

    /// What a run against `model` would talk to. It sends nothing.
    pub fn describe_model(&self, model: &Model) -> Result<ModelSummary> {
        model.describe(&self.parts())
    }

    /// None for a replay, and for a stored agent that brings its own.
    pub(crate) fn model_name(&self, model: &Model) -> Result<Option<String>> {
        model.name(&self.parts())
    }

    /// Sends one or two small requests, and fails if the service does not answer them.
    pub async fn probe(&self, model: &Model) -> Result<Probe> {
        model.probe(&self.parts()).await
    }

    fn parts(&self) -> Parts {
        Parts {
            config: self.config.clone(),
            programs: self.programs.clone(),
            network: self.network.clone(),
            secrets: self.secrets.clone(),
            listener: self.listener.clone(),
            model: self.model.clone(),
        }
    }
}

/// Short enough to type. The last 60 bits of a version 4 UUID are all random.
fn new_thread_name() -> String {
    uuid::Uuid::new_v4().simple().to_string().split_off(17)
}
