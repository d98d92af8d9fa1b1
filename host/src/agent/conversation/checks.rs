//! Refuses a run that would lose or leak something, because what is loaded has changed.

use std::{collections::HashSet, sync::LazyLock};

use anyhow::{Result, ensure};
use regex::Regex;

use super::Conversation;
use crate::{
    agent::{calls::call_of, model::Link, open::CallKind, run::Verdict},
    config::ProgramMode,
    error::usage,
    journal::{Entry, Setup},
    program, search,
    tool::{Call, is_valid_name},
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
        let mut programs = self.open_calls().filter(|call| call.tool == program::TOOL_NAME);
        let is_under_way = |call: Call| program::is_under_way(call.place.item, &self.earlier);
        let cure = "resume it with `--programs local`, or send a new message";
        let fits = link.programs == ProgramMode::Local || !programs.any(is_under_way);
        ensure!(fits, usage("the thread stopped inside a local program", cure));

        let denied = verdicts.iter().filter(|verdict| !verdict.approved);
        let denied: HashSet<_> = denied.map(|verdict| &verdict.id).collect();
        let waiting = self.session.pending().into_iter().filter(|it| !denied.contains(&it.id));
        let mut needed = Vec::from_iter(waiting.map(|request| request.tool).chain(self.cut_off()));
        // Only with fewer tools, since a model may also name one that never was.
        if denied.is_empty() && self.resumable()?.tools > self.session.tools().len() {
            needed.extend(self.yet_to_be_called());
        }
        let loaded = self.session.tools().iter().map(|tool| tool.spec.name.as_str());
        let loaded: HashSet<_> = loaded.chain([search::TOOL_NAME]).collect();
        // A tool of the service's has a dot in its name, and its approval is bound to its server.
        let is_missing = |tool: &&String| is_valid_name(tool) && !loaded.contains(tool.as_str());
        let Some(tool) = needed.iter().find(is_missing) else { return Ok(()) };
        let cause = format!("an unfinished call needs `{tool}`, which is not offered now");
        Err(usage(cause, format!("{SAME_FLAGS}, deny the call, or send a new message")))
    }

    /// The calls of the host's functions that have no result.
    fn open_calls(&self) -> impl Iterator<Item = Call> {
        let functions = self.history.open.iter().filter(|open| open.kind == CallKind::Function);
        functions.map(call_of).filter(|call| self.session.settled(call.place).is_none())
    }

    /// The tools of the calls that were in flight, and will run again.
    fn cut_off(&self) -> impl Iterator<Item = String> {
        let open: HashSet<_> = self.history.open.iter().map(|open| open.position).collect();
        self.earlier.iter().filter_map(move |entry| {
            let Entry::CallStarted(call) = entry else { return None };
            let is_open =
                open.contains(&call.place.item) && self.session.settled(call.place).is_none();
            is_open.then(|| call.tool.clone())
        })
    }

    /// The tools that open calls name, or that open programs spell out and have not used.
    fn yet_to_be_called(&self) -> Vec<String> {
        static CALL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\btools\.([A-Za-z0-9_]+)\(").expect("it is a constant"));
        let used = self.earlier.iter().filter_map(|entry| match entry {
            Entry::CallEnded(call, _) => Some(call.tool.as_str()),
            _ => None,
        });
        let used: HashSet<_> = used.collect();
        let named = self.open_calls().flat_map(|call| match call.tool == program::TOOL_NAME {
            true => {
                let code = program::code_of(&call.arguments).unwrap_or_default();
                CALL.captures_iter(&code).map(|found| found[1].to_owned()).collect()
            }
            false => vec![call.tool],
        });
        named.filter(|tool| !used.contains(tool.as_str())).collect()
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
