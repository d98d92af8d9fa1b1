//! A thread that this process has claimed.

mod checks;

use std::{collections::HashSet, sync::Arc};

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::{
    Model, Parts, Reply, Run,
    driver::{Driver, Spent},
    history::{History, Role},
    input,
    model::Link,
    offer::Offer,
    reply::CallLog,
    running::Running,
    settings,
};
use crate::{
    config::Settings,
    dispatch::Session,
    error::usage,
    journal::{Entry, Setup, TurnEntry},
    responses::Object,
};

/// A thread, which nobody else can drive until this is dropped.
pub struct Conversation {
    parts: Parts,
    session: Session,
    history: History,
    /// The entries since the latest response.
    earlier: Vec<Entry>,
    calls: CallLog,
    /// A run stopped among its calls, and only the journal knows how far they got.
    stale: bool,
}

impl Conversation {
    pub(crate) fn new(parts: Parts, session: Session, mut entries: Vec<Entry>) -> Self {
        let (mut history, calls) = (History::default(), CallLog::default());
        let (mut input, mut response) = (0, 0);
        for (index, entry) in entries.iter().enumerate() {
            let Entry::Turn(turn) = entry else { continue };
            history.apply(turn);
            match turn {
                TurnEntry::Input { .. } => input = index,
                TurnEntry::Response(_) => response = index,
                _ => {}
            }
        }
        entries[input..].iter().for_each(|entry| calls.remember(entry));
        entries.drain(..response);
        Self { parts, session, history, earlier: entries, calls, stale: false }
    }

    /// The thread's name.
    pub fn thread(&self) -> &str {
        self.session.thread().name()
    }

    /// What the user has said in it, as far as the model still sees.
    pub fn prompts(&self) -> impl Iterator<Item = String> {
        let prompts = self.history.input().iter().filter(|held| held.role == Role::Prompt);
        prompts.map(|held| Object::of(&held.item).message_text())
    }

    /// Fails as new input would, if no endpoint, model or key is to be found.
    pub(crate) fn check_model(&self, model: &Model) -> Result<()> {
        model.link(&self.parts, self.history.setup.as_deref(), false).map(drop)
    }

    /// Runs the loop until it has an answer, or cannot go on.
    ///
    /// A service that fails, a refusal and a spent budget each give a [`Reply`] that says so. `Err`
    /// is for bad usage, or a journal that cannot be written. Dropping the future stops the run.
    /// After that, or after [`Status::Waiting`](crate::Status::Waiting), open the thread again to go on with it.
    pub async fn run(&mut self, run: impl Into<Run>) -> Result<Reply> {
        let mut running = self.prepare(run.into())?;
        running.begin().await?;
        running.finish().await
    }

    /// Checks a run, and puts nothing on record.
    pub(crate) fn prepare(&mut self, run: Run) -> Result<Running<'_>> {
        let Run { input, model, settings, listener, approver, verdicts, is_served } = run;
        let cure = "drop this conversation, and open the thread again";
        ensure!(!self.stale, usage("the last run stopped among its calls", cure));
        let earlier = self.history.setup.clone();
        let (answered, own) = match &input {
            Some(items) => (input::check_items(items, &self.history)?, settings),
            None => (HashSet::new(), settings.or(self.resumable()?.settings.clone())),
        };
        self.check_verdicts(&verdicts)?;
        self.check_private_data()?;
        settings::check(&own, self.session.tools())?;
        let settings = settings::configured(own.clone(), &self.parts.config.model)?;
        let schema = settings::answer_schema(&settings)?;
        let truncation = settings.extra.0.get("truncation");
        let may_forget = truncation.map_or(!is_served, |asked| asked == "auto");
        let model = model.unwrap_or_else(|| self.parts.model.clone());
        let earlier = match earlier {
            Some(setup) if is_served && input.is_none() => {
                Some(Arc::new(Setup { endpoint: None, ..Setup::clone(&setup) }))
            }
            earlier => earlier,
        };
        let link = model.link(&self.parts, earlier.as_deref(), input.is_none())?;
        if input.is_none() {
            self.check_open_calls(&link, &verdicts)?;
        }

        let setup = Arc::new(self.setup(&link, own));
        let listener = self.calls.watching(listener.unwrap_or_else(|| self.parts.listener.clone()));
        let approver = approver.or_else(|| self.session.approver().cloned());
        self.stale = true;
        let driver = Driver {
            parts: &self.parts,
            history: &mut self.history,
            earlier: std::mem::take(&mut self.earlier),
            session: self.session.with_listener(listener.clone()).with_approver(approver),
            listener,
            calls: self.calls.clone(),
            offer: Offer::new(&self.parts, &link, self.session.tools()),
            link,
            settings,
            may_forget,
            head: None,
            spent: Spent::default(),
        };
        Ok(Running { driver, setup, verdicts, input, answered, schema, stale: &mut self.stale })
    }

    /// The model of the latest run.
    pub(crate) fn model_name(&self) -> Option<String> {
        self.history.setup.as_ref()?.model.clone()
    }

    fn setup(&self, link: &Link, settings: Settings) -> Setup {
        Setup {
            at: Timestamp::now(),
            endpoint: link.endpoint(),
            model: link.name().map(str::to_owned),
            programs: link.programs,
            tools: self.session.tools().len(),
            settings,
        }
    }
}
