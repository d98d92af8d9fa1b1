//! The start and the end of a run that has passed its checks.

use std::{collections::HashSet, mem, sync::Arc};

use anyhow::Result;
use jiff::Timestamp;

use super::{Reply, answer, driver::Driver, run::Verdict};
use crate::{
    config::ProgramMode,
    event::Status,
    journal::{Setup, TurnEntry},
    responses::Item,
    tool::Schema,
};

pub(crate) struct Running<'a> {
    pub(super) driver: Driver<'a>,
    pub(super) setup: Arc<Setup>,
    pub(super) verdicts: Vec<Verdict>,
    pub(super) input: Option<Vec<Item>>,
    /// The open calls that the input itself answers.
    pub(super) answered: HashSet<String>,
    pub(super) schema: Option<Schema>,
    pub(super) stale: &'a mut bool,
}

impl Running<'_> {
    /// Whether its answer will be held to a schema.
    pub fn is_structured(&self) -> bool {
        self.schema.is_some()
    }

    /// Puts the verdicts and the input on record, after which the run can be resumed.
    pub async fn begin(&mut self) -> Result<()> {
        let driver = &mut self.driver;
        driver.record(TurnEntry::Began(self.setup.clone())).await?;
        let tools = driver.session.tools().iter().map(|tool| &tool.spec);
        let idle =
            tools.filter(|spec| !spec.callers.direct && self.setup.programs == ProgramMode::Off);
        let idle = idle.map(|spec| spec.name.as_str()).collect::<Vec<_>>().join(", ");
        if !idle.is_empty() {
            driver.notice(&format!(
                "programs are off, so tools for programs are not offered: {idle}"
            ));
        }
        for Verdict { id, approved, by } in mem::take(&mut self.verdicts) {
            driver.session.answer(&id, approved, &by).await?;
        }
        if self.input.is_none() && driver.history.answer_misfits() {
            driver.record(TurnEntry::Withdrawn).await?;
        }
        let Some(items) = self.input.take() else { return Ok(()) };
        driver.calls.clear();
        driver.settle_calls(&self.answered).await?;
        driver.session.begin_run();
        let (at, first) = (Timestamp::now(), driver.history.next);
        driver.record(TurnEntry::Input { at, first, items }).await
    }

    pub async fn finish(self) -> Result<Reply> {
        let Self { mut driver, schema, stale, .. } = self;
        let mut reply = driver.drive().await?;
        schema.iter().for_each(|schema| answer::conform(&mut reply, schema));
        let (status, message) = (reply.status, reply.error.clone());
        driver.record(TurnEntry::Ended { at: Timestamp::now(), status, message }).await?;
        driver.session.thread().flush().await?;
        reply.usage = driver.spent.usage;
        driver.calls.report_in(&mut reply);
        reply.thread = driver.session.thread().name().into();
        *stale = status == Status::Waiting;
        Ok(reply)
    }
}
