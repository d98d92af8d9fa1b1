//! Drives one JavaScript program.
//!
//! The program runs in steps, and every call that it asks for goes through dispatch. What its
//! code and its calls' results do not decide is put on record, so that it can be replayed.

mod calls;
mod ledger;
mod offer;
mod record;
mod report;
mod run;
mod timers;
mod typescript;

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
pub(crate) use offer::{TOOL_NAME, code_of};
pub(crate) use record::{abandoned, is_under_way};
pub use report::ProgramReport;
pub(crate) use typescript::declaration;

use self::{record::Recorded, run::Run};
use crate::{
    config::ProgramsConfig,
    dispatch::{Halt, Session},
    event::Event,
    journal::{Entry, ProgramEntry},
    sandbox::{
        Sandbox,
        script::{Interpreter, ToolNames},
    },
    tool::{Outcome, Place, Tool, ToolSpec},
};

/// Runs local programs. Making one does no work.
pub(crate) struct Programs {
    interpreter: Interpreter,
    limits: ProgramsConfig,
}

impl Programs {
    pub fn new(sandbox: Arc<Sandbox>, limits: ProgramsConfig) -> Self {
        Self { interpreter: Interpreter::new(sandbox, limits), limits }
    }

    /// The spec of `run_program`, declaring those of `tools` that a program may call.
    pub fn spec(&self, tools: &[Arc<Tool>]) -> ToolSpec {
        offer::spec(&self.limits, tools, None)
    }

    /// As [`Self::spec`], saying that the tool named `search` declares them.
    pub fn spec_with_search(&self, search: &str) -> ToolSpec {
        offer::spec(&self.limits, &[], Some(search))
    }

    /// Runs the program in `item`, first replaying what `history` holds of it.
    pub async fn run(
        &self,
        session: &Session,
        item: u64,
        code: &str,
        history: &[Entry],
    ) -> Result<Outcome, Halt> {
        let recorded = Recorded::of(item, history);
        if let Some(outcome) = recorded.outcome {
            return Ok(outcome.clone());
        }
        let outcome = self.drive(session, item, code, recorded).await?.outcome();
        let ended = || ProgramEntry::Ended { item, at: Timestamp::now(), outcome: outcome.clone() };
        record::keep(session, ended).await?;
        Ok(outcome)
    }

    /// Runs a program for a caller that is no model, in a thread that cannot wait.
    pub async fn exec(&self, session: &Session, code: &str) -> Result<ProgramReport> {
        let report = self.drive(session, session.next_item(), code, Recorded::default()).await;
        report.map_err(Halt::into_error)
    }

    async fn drive(
        &self,
        session: &Session,
        item: u64,
        code: &str,
        recorded: Recorded<'_>,
    ) -> Result<ProgramReport, Halt> {
        let place = Place::of_item(item);
        let script =
            self.interpreter.script(tool_names(session.clone()), session.thread().user()).await?;
        session.emit(&Event::ProgramStarted { place, code, hosted: false });
        let seed = recorded.seed.unwrap_or_else(|| fastrand::u64(..));
        if recorded.seed.is_none() {
            let started =
                || ProgramEntry::Started { item, at: Timestamp::now(), code: code.into(), seed };
            record::keep(session, started).await?;
        }
        let run = Run::new(session, item, &self.limits, script);
        let report = run.finish(code, seed, &recorded.steps).await?;
        let output = report.failure.as_ref().map_or(&report.output, |failure| &failure.error);
        session.emit(&Event::ProgramEnded { place, output, failed: report.failure.is_some() });
        Ok(report)
    }
}

/// Few programs list their tools, and there may be thousands.
fn tool_names(session: Session) -> ToolNames {
    Box::new(move || callable(session.tools()).map(|spec| spec.name.clone()).collect())
}

fn callable(tools: &[Arc<Tool>]) -> impl Iterator<Item = &ToolSpec> {
    tools.iter().map(|tool| &tool.spec).filter(|spec| spec.callers.programmatic)
}
