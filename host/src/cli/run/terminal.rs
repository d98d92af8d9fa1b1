//! Drives a conversation from the command line, and prints how each run ends.

use std::{
    io::{IsTerminal, stderr},
    process::ExitCode,
};

use anyhow::Result;
use indexmap::IndexMap;

use super::{
    ModelArgs, SettingArgs,
    progress::{Progress, print_styled},
};
use crate::{
    Conversation, Model, Reply, Run, Settings, State, Status,
    cli::{Global, print, print_error},
    text::{harmless, one_line, shorten},
};

const MOST_FAILURES_SHOWN: usize = 5;

pub(in crate::cli) struct Terminal {
    pub conversation: Conversation,
    pub model: Model,
    settings: Settings,
    json: bool,
    /// The command that resumes the thread, if it is kept.
    resume: Option<String>,
}

impl Terminal {
    pub async fn open(
        global: &Global,
        thread: Option<&str>,
        flags: &ModelArgs,
        settings: SettingArgs,
    ) -> Result<Self> {
        let (model, settings) = (flags.open()?, settings.read()?);
        let conversation = global.builder()?.build().await?.conversation(thread, None).await?;
        let kept = !matches!(global.state(), State::None);
        let resume = kept.then(|| resume_command(conversation.thread()));
        Ok(Self { conversation, model, settings, json: global.json, resume })
    }

    pub async fn run(&mut self, run: Run) -> Result<Status> {
        let mut interruption = Interruption(self.resume.as_deref());
        let progress = Progress::showing_text(!self.json);
        let run = run.model(self.model.clone()).settings(self.settings.clone());
        let run =
            progress.approver().into_iter().fold(run.listener(progress.listener()), Run::approver);
        let reply = self.conversation.run(run).await;
        interruption.0.take();
        let reply = reply?;
        let unseen = reply.answer.as_deref().filter(|answer| !progress.has_shown(answer));
        drop(progress);
        if self.json {
            print(&one_line(&serde_json::to_string(&reply)?));
        } else {
            unseen.into_iter().for_each(print_answer);
            print_sources(&reply);
        }
        report_failures(&reply);
        self.report_end(&reply);
        Ok(reply.status)
    }

    fn report_end(&self, reply: &Reply) {
        if stderr().is_terminal() {
            let (calls, tokens) = (reply.calls.len(), reply.usage.total_tokens);
            let line =
                format!("calls: {calls}, tokens: {tokens}, thread: {}", one_line(&reply.thread));
            print_styled(console::style(line).for_stderr().dim());
        }
        if let Some(error) = &reply.error {
            let label = if reply.status == Status::Waiting { "" } else { "error: " };
            print_error(&format!("{label}{error}"));
        }
        for request in &reply.pending {
            let (tool, arguments) = (one_line(&request.tool), one_line(request.arguments.get()));
            print_error(&format!("  {}  {tool} {arguments}", request.id));
            for line in request.grants.iter().chain([&request.reason]) {
                print_error(&format!("      {}", one_line(line)));
            }
        }
        let Some(resume) = &self.resume else { return };
        match (reply.status, reply.pending.first()) {
            (_, Some(first)) => {
                print_error(&format!("hint: {resume} --approve {} (or --deny)", first.id))
            }
            (Status::Failed | Status::Incomplete | Status::OutOfBudget, _) => {
                print_error(&format!("hint: to go on from here: {resume}"));
            }
            _ => {}
        }
    }
}

/// Says how to go on if the run's future is dropped, as Ctrl-C does.
struct Interruption<'a>(Option<&'a str>);

impl Drop for Interruption<'_> {
    fn drop(&mut self) {
        if let Some(resume) = self.0 {
            print_error(&format!("hint: to go on from here: {resume}"));
        }
    }
}

pub(in crate::cli) fn exit_code(status: Status) -> ExitCode {
    ExitCode::from(match status {
        Status::Completed => 0,
        Status::Failed => 1,
        Status::Refused => 3,
        Status::Waiting => 4,
        Status::Incomplete => 5,
        Status::Filtered => 6,
        Status::OutOfBudget => 7,
    })
}

/// A pipe may end at a terminal too, so the answer is always made harmless. `--json` is exact.
fn print_answer(answer: &str) {
    print(&harmless(answer.replace("\r\n", "\n").trim_end()));
}

fn print_sources(reply: &Reply) {
    let Some(answer) = &reply.answer else { return };
    let sources = (1..).zip(&reply.citations).map(|(number, cited)| {
        let title = cited.title.as_ref().map(|title| format!("{title}: ")).unwrap_or_default();
        format!("\n[{number}] {}{}", one_line(&title), one_line(&cited.source))
    });
    match sources.collect::<String>() {
        sources if sources.is_empty() => {}
        // Whatever reads a JSON answer must find nothing after it.
        sources if answer.starts_with('{') => print_error(&sources),
        sources => print(&sources),
    }
}

/// A model, or its program, may have answered as if a failed call had worked.
fn report_failures(reply: &Reply) {
    let mut kinds = IndexMap::<_, (usize, &str)>::new();
    for call in &reply.calls {
        if let (Some(code), Some(error)) = (call.code, &call.error) {
            kinds.entry((&call.tool, code.to_string())).or_insert((0, error)).0 += 1;
        }
    }
    let failed: usize = kinds.values().map(|(count, _)| count).sum();
    if failed > 0 {
        print_error(&format!("warning: {failed} of {} calls failed:", reply.calls.len()));
    }
    for ((tool, code), (count, error)) in kinds.iter().take(MOST_FAILURES_SHOWN) {
        let times = if *count > 1 { format!(", {count} times") } else { String::new() };
        print_error(&format!(
            "  {} ({code}{times}): {}",
            one_line(tool),
            one_line(&shorten(error, 400))
        ));
    }
}

/// Tools and grants are never kept in a thread, so the flags that give them are repeated.
fn resume_command(thread: &str) -> String {
    let repeated = ["--tools", "--config", "--state", "--replay", "--record"];
    let mut words = vec!["ptc-host".to_owned(), "resume".into(), quoted(thread)];
    let mut given = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    while let Some(word) = given.next() {
        let (flag, attached) = word.split_once('=').map_or((&*word, None), |(f, v)| (f, Some(v)));
        if repeated.contains(&flag) {
            let value = attached.map(str::to_owned).or_else(|| given.next()).unwrap_or_default();
            // A database's URL may hold its password.
            words.extend([
                flag.into(),
                if value.contains("://") { "URL".into() } else { quoted(&value) },
            ]);
        }
    }
    words.join(" ")
}

fn quoted(word: &str) -> String {
    let plain = word.chars().all(|c| c.is_alphanumeric() || "-_./:".contains(c));
    if plain { word.into() } else { format!("'{}'", one_line(word).replace('\'', r"'\''")) }
}
