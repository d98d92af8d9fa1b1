//! Refuses a run that would lose or leak something, because what is loaded has changed.

use std::{collections::HashSet, sync::LazyLock};

use anyhow::{Result, ensure};
use regex::Regex;

use super::Conversation;
use crate::{
    agent::{calls::call_of, model::Link, open::CallKind, run::Verdict},
    config::ProgramMode,
    error::usage,
    journal::Setup,
    program, search,
    text::shorten,
    tool::{MAX_NAME_LENGTH, is_valid_name},
};

const SAME_FLAGS: &str = "give the same --tools and --config as when it began";

impl Conversation {
    /// The run to resume. Without its tools, every open call would fail for good.
    pub(super) fn resumable(&self) -> Result<&Setup> {
        let name = self.thread();
        let setup = self.history.setup.as_deref().filter(|_| self.history.next > 0);
        let setup = setup.ok_or_else(|| {
            usage(format!("there is no thread `{name}` to resume"), "`ptc-host threads` lists them")
        })?;
        let (had, has) = (setup.tools, self.session.tools().len());
        if had > 0 && has == 0 && (self.history.answer.is_empty() || self.history.answer_misfits())
        {
            return Err(usage(
                format!("thread `{name}` had tools, and none is loaded now"),
                SAME_FLAGS,
            ));
        }
        Ok(setup)
    }

    /// Without its tool or its mode, an open call would fail for good.
    pub(super) fn check_open_calls(&self, link: &Link, verdicts: &[Verdict]) -> Result<()> {
        let has_fewer = self.resumable()?.tools > self.session.tools().len();
        let denied = verdicts.iter().filter(|verdict| !verdict.approved);
        let denied: HashSet<_> = denied.map(|verdict| &verdict.id).collect();
        let (refused, waiting): (Vec<_>, Vec<_>) =
            self.session.pending().into_iter().partition(|request| denied.contains(&request.id));
        let refused: HashSet<_> = refused.into_iter().map(|request| request.tool).collect();
        let mut needed = Vec::from_iter(waiting.into_iter().map(|request| request.tool));
        let mut is_in_program = false;
        for open in self.history.open.iter().filter(|open| open.kind == CallKind::Function) {
            let call = call_of(open);
            let is_program = call.tool == program::TOOL_NAME;
            is_in_program |= is_program && program::is_under_way(open.position, &self.earlier);
            // Only then, since a model may also name a tool that never was.
            if has_fewer {
                let named = if is_program { tools_in(&call.arguments) } else { vec![call.tool] };
                needed.extend(
                    named.into_iter().filter(|it| is_valid_name(it) && !refused.contains(it)),
                );
            }
        }
        let cure = "resume it with `--programs local`, or send a new message";
        let fits = !is_in_program || link.programs == ProgramMode::Local;
        ensure!(fits, usage("the thread stopped inside a local program", cure));

        let loaded = self.session.tools().iter().map(|tool| tool.spec.name.as_str());
        let loaded: HashSet<_> = loaded.chain([search::TOOL_NAME]).collect();
        let model = &self.parts.config.model;
        // A tool of the service's has a dot in its name. An agent's and a replay's are not known.
        let is_there = |tool: &str| match is_valid_name(tool) {
            true => loaded.contains(tool),
            false => {
                model.service_server(tool).is_some()
                    || model.agent.is_some()
                    || link.client.is_none()
            }
        };
        let Some(tool) = needed.iter().find(|tool| !is_there(tool)) else { return Ok(()) };
        let tool = shorten(tool, 2 * MAX_NAME_LENGTH);
        let cause = format!("an unfinished call needs `{tool}`, which is not offered now");
        Err(usage(cause, format!("{SAME_FLAGS}, deny the call, or send a new message")))
    }

    /// Loading refuses the two together, but a thread outlives the configuration that it began with.
    pub(super) fn check_private_data(&self) -> Result<()> {
        let tool = self.parts.config.model.ungated_web_tool();
        let Some((tool, source)) = tool.zip(self.session.private_source()) else { return Ok(()) };
        Err(usage(
            format!(
                "the service's `{tool}` could send this thread's data from `{}` to any host",
                source.name
            ),
            format!("start a new thread, or set `trust_with_private_data = true` for `{tool}`"),
        ))
    }

    pub(super) fn check_verdicts(&self, verdicts: &[Verdict]) -> Result<()> {
        let pending = self.session.pending();
        let ids: Vec<_> = pending.iter().map(|request| request.id.as_str()).collect();
        let mut waiting: HashSet<_> = ids.iter().copied().collect();
        let Some(Verdict { id, .. }) = verdicts.iter().find(|it| !waiting.remove(&*it.id)) else {
            return Ok(());
        };
        let cure = match ids.as_slice() {
            [] => "nothing in this thread is waiting".into(),
            ids => format!("answer any of these, once each: {}", ids.join(", ")),
        };
        Err(usage(format!("no call waits as `{id}`"), cure))
    }
}

/// Those that a program spells out.
fn tools_in(code: &str) -> Vec<String> {
    static CALL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"tools\.([A-Za-z0-9_]+)\(").expect("it is a constant"));
    CALL.captures_iter(code).map(|found| found[1].into()).collect()
}
