//! Drives one JavaScript program.

use std::sync::Arc;

use crate::{
    config::ProgramsConfig,
    dispatch::{Halt, Session},
    journal::Entry,
    sandbox::Sandbox,
    tool::{Outcome, Tool},
};

/// The function tool through which a model runs a program.
pub(crate) const TOOL_NAME: &str = "run_program";

/// Runs local programs. Making one does no work.
pub(crate) struct Programs;

impl Programs {
    pub fn new(_sandbox: Arc<Sandbox>, _limits: ProgramsConfig) -> Self {
        Self
    }

    /// The spec of `run_program`, declaring those of `tools` that a program may call.
    pub fn spec(&self, _tools: &[Arc<Tool>]) -> crate::tool::ToolSpec {
        crate::tool::ToolSpec { name: TOOL_NAME.into(), ..crate::search::Search::new(&[]).spec() }
    }

    /// Runs the program in `item`, first replaying what `history` holds of it.
    pub async fn run(
        &self,
        _session: &Session,
        _item: u64,
        _code: &str,
        _history: &[Entry],
    ) -> Result<Outcome, Halt> {
        unimplemented!()
    }
}
// TEMP
pub(crate) fn declaration(s: &crate::tool::ToolSpec) -> String { s.input.json().to_string() }
pub(crate) fn code_of(_: &str) -> Result<String, crate::tool::ToolFailure> { Err(crate::tool::FailureCode::InvalidArguments.because("x")) }
impl Programs { pub fn spec_with_search(&self, t: &[Arc<Tool>], _: &str) -> crate::tool::ToolSpec { self.spec(t) } }
