//! Runs each test in a thread of its own, or in the thread of the test that it follows.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::{
    assertions::is_answered,
    suite::{self, Test},
};
use crate::{Conversation, Host, Model, Reply, Run, Settings, cli::print_error};

pub(super) struct Runner<'a> {
    host: &'a Host,
    model: Model,
    settings: Settings,
    tests: &'a [Test],
    /// The tests that got an answer, by position.
    answered: HashSet<usize>,
    /// The conversations that still stand where a test left them.
    open: HashMap<usize, Conversation>,
}

impl<'a> Runner<'a> {
    pub fn new(host: &'a Host, model: Model, settings: Settings, tests: &'a [Test]) -> Self {
        Self { host, model, settings, tests, answered: HashSet::new(), open: HashMap::new() }
    }

    /// The inner error says why the test's prompt was not sent.
    pub async fn run(&mut self, position: usize) -> Result<Result<Reply, String>> {
        let test = &self.tests[position];
        let mut conversation = match test.follows {
            None => self.host.conversation(None, None).await?,
            Some(earlier) => match self.conversation_after(earlier).await? {
                Some(conversation) => conversation,
                None => {
                    let id = &self.tests[earlier].id;
                    return Ok(Err(format!("it follows `{id}`, which got no answer")));
                }
            },
        };
        let reply = self.ask(&mut conversation, &test.prompt).await?;
        if is_answered(&reply) && test.save_response_id_as.is_some() {
            self.answered.insert(position);
            self.open.insert(position, conversation);
        }
        Ok(Ok(reply))
    }

    async fn conversation_after(&mut self, position: usize) -> Result<Option<Conversation>> {
        if !self.answered.contains(&position) || self.open.contains_key(&position) {
            return Ok(self.open.remove(&position));
        }
        // Another test has moved that thread on, and this one must not see what it said.
        let mut conversation = self.host.conversation(None, None).await?;
        for test in suite::chain(self.tests, position).into_iter().map(|at| &self.tests[at]) {
            print_error(&format!("note: running `{}` again, for a second follow-up", test.id));
            if !is_answered(&self.ask(&mut conversation, &test.prompt).await?) {
                return Ok(None);
            }
        }
        Ok(Some(conversation))
    }

    async fn ask(&self, conversation: &mut Conversation, prompt: &str) -> Result<Reply> {
        self.model.skip_replay_to(prompt);
        let run = Run::new(prompt).model(self.model.clone()).settings(self.settings.clone());
        conversation.run(run).await
    }
}
