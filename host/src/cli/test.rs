//! `ptc-host test`: runs prompts, and checks the answers and the calls behind them.

mod assertions;
mod runner;
mod suite;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::json;

use self::{runner::Runner, suite::Test};
use super::{
    Global, print,
    progress::Progress,
    run::{ModelArgs, SettingArgs},
};
use crate::{
    Host, Reply, State,
    error::usage,
    program, search,
    text::{did_you_mean, one_line, shorten},
};

const SHOWN_ANSWER_BYTES: usize = 500;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The JSON test file
    file: PathBuf,
    /// Run only this test, and those that it follows (repeatable)
    #[arg(long, value_name = "ID")]
    only: Vec<String>,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    settings: SettingArgs,
}

#[derive(Serialize)]
struct Verdict<'a> {
    id: &'a str,
    description: Option<&'a str>,
    passed: bool,
    failures: Vec<String>,
    #[serde(flatten)]
    reply: Option<Reply>,
}

pub(super) async fn main(args: Args, global: &Global) -> Result<ExitCode> {
    let tests = suite::read(&args.file)?;
    let chosen = suite::select(&tests, &args.only)?;
    let is_filled = |file: &PathBuf| file.metadata().is_ok_and(|file| file.len() > 0);
    ensure!(
        chosen.len() == tests.len() || !args.model.record.as_ref().is_some_and(is_filled),
        usage(
            "`--record` with `--only` would erase the other tests' recordings",
            "record all the tests, or these to a new file"
        )
    );
    let (model, settings) = (args.model.open()?, args.settings.read()?);
    let host = global.builder()?.build().await?;
    chosen.iter().try_for_each(|position| check_tool_names(&host, &tests[*position]))?;

    let mut runner = Runner::new(&host, model, settings, &tests);
    let mut verdicts = Vec::new();
    for position in chosen {
        let test = &tests[position];
        let progress = Progress::new(format!("Running {}", test.id), None);
        let verdict = Verdict::new(test, progress.during(runner.run(position)).await?);
        if !global.json {
            let lines = verdict.lines(!matches!(global.state(), State::None));
            lines.iter().for_each(|line| print(&one_line(line)));
        }
        verdicts.push(verdict);
    }
    let passed = verdicts.iter().filter(|verdict| verdict.passed).count();
    let failed = verdicts.len() - passed;
    if global.json {
        let report = json!({"passed": passed, "failed": failed, "tests": verdicts});
        print(&one_line(&report.to_string()));
    } else {
        print(&format!("\n{passed} passed, {failed} failed"));
    }
    Ok(ExitCode::from(u8::from(failed > 0)))
}

/// A misspelt name in `tools_not_called` would pass for ever.
fn check_tool_names(host: &Host, test: &Test) -> Result<()> {
    let model = &host.config.model;
    let loaded = || host.dispatcher.catalog.all().map(|listed| listed.tool.spec.name.as_str());
    let is_known = |name: &str| {
        host.dispatcher.catalog.get(name).is_some()
            || [program::TOOL_NAME, search::TOOL_NAME].contains(&name)
            || model.tools.iter().any(|tool| logged_name(&tool.kind) == name)
            // What a stored agent or the service's MCP servers offer cannot be seen from here.
            || model.agent.is_some()
            || name.contains('.') && !model.tools.is_empty()
    };
    let Some(name) = test.assertions.tools().find(|name| !is_known(name)) else { return Ok(()) };
    let cure = did_you_mean(name, loaded())
        .unwrap_or_else(|| "load its plugin with --tools or --config".into());
    Err(usage(format!("test `{}` names `{name}`, and there is no such tool", test.id), cure))
}

/// The calls of `web_search_preview_2025_03_11` are those of `web_search`.
fn logged_name(kind: &str) -> &str {
    let undated = kind.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    undated.trim_end_matches("_preview").trim_end_matches("_use")
}

impl<'a> Verdict<'a> {
    fn new(test: &'a Test, ran: Result<Reply, String>) -> Self {
        let (failures, reply) = match ran {
            Ok(reply) => (test.assertions.check(&reply), Some(reply)),
            Err(why) => (vec![why], None),
        };
        let (id, description) = (&test.id, test.description.as_deref());
        Self { id, description, passed: failures.is_empty(), failures, reply }
    }

    fn lines(&self, thread_is_kept: bool) -> Vec<String> {
        if self.passed {
            return vec![format!("PASS  {}", self.id)];
        }
        let failures = self.failures.iter().flat_map(|failure| failure.lines());
        let mut details: Vec<_> = failures.map(String::from).collect();
        if let Some(Reply { answer, thread, .. }) = &self.reply {
            let answer = answer.as_deref().map(|answer| shorten(answer, SHOWN_ANSWER_BYTES));
            details.extend(answer.map(|answer| format!("answer: {answer}")));
            details.extend(thread_is_kept.then(|| format!("see: ptc-host threads show {thread}")));
        }
        let details = details.iter().map(|line| format!("      {line}"));
        [format!("FAIL  {}", self.id)].into_iter().chain(details).collect()
    }
}
