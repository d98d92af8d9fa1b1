//! Live progress on standard error. Away from a terminal, only notices and retries are printed.

use std::{
    io::{IsTerminal, Write, stderr},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use console::style;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

use crate::{
    ApprovalRequest, Approver, Event, Listener, Verdict,
    cli::approve,
    text::{harmless, one_line, shorten},
};

/// A program may make 100,000 calls. Past this many lines of each kind, they are only counted.
const MOST_CALL_LINES: usize = 25;
const MOST_CODE_LINES: usize = 40;

/// How much of the streaming text fits beside the spinner.
const TEXT_TAIL: usize = 60;

/// Dropping it clears the spinner.
pub(in crate::cli) struct Progress(Arc<Display>);

struct Display {
    /// Only on a terminal.
    spinner: Option<ProgressBar>,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    calls: u64,
    tokens: u64,
    /// Since the latest program began: for calls that worked, and for calls that failed.
    lines: [usize; 2],
    text: String,
}

impl Progress {
    pub fn new() -> Self {
        let spinner = stderr().is_terminal().then(|| {
            let look =
                ProgressStyle::with_template("{spinner} {elapsed:.dim} {prefix:.dim} {wide_msg}");
            let bar = ProgressBar::new_spinner().with_style(look.expect("the template is valid"));
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        Self(Arc::new(Display { spinner, counts: Mutex::default() }))
    }

    pub fn listener(&self) -> Listener {
        let display = self.0.clone();
        Arc::new(move |event| display.show(event))
    }

    /// The person at the terminal, if there is one. The spinner keeps out of their way.
    pub fn approver(&self) -> Option<Arc<dyn Approver>> {
        let (person, display) = (approve::terminal()?, self.0.clone());
        Some(Arc::new(Asking { person, display, turn: tokio::sync::Mutex::default() }))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.spinner.iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Display {
    fn show(&self, event: &Event) {
        match *event {
            Event::Notice(text) => self.say(format!("note: {}", harmless(text))),
            Event::Retrying { reason, wait } => {
                self.say(format!("note: {}; trying again in {wait:.1?}", one_line(reason)));
            }
            _ => self.spinner.iter().for_each(|spinner| self.draw(spinner, event)),
        }
    }

    fn draw(&self, spinner: &ProgressBar, event: &Event) {
        let mut counts = self.counts.lock();
        let dim = |line: String| self.say(style(line).for_stderr().dim());
        match *event {
            Event::Requesting { resumes_program } => {
                counts.text.clear();
                spinner.set_message(if resumes_program {
                    "running the program"
                } else {
                    "thinking"
                });
            }
            Event::Text { delta, .. } => {
                counts.text.push_str(&delta.replace('\n', " "));
                let old =
                    counts.text.floor_char_boundary(counts.text.len().saturating_sub(TEXT_TAIL));
                counts.text.drain(..old);
                spinner.set_message(one_line(&counts.text).into_owned());
            }
            Event::Responded { usage, .. } => {
                counts.tokens = counts.tokens.saturating_add(usage.total_tokens);
            }
            Event::Commentary(text) => dim(harmless(&shorten(text, 2000)).into()),
            Event::ProgramStarted { code, hosted, .. } => {
                counts.lines = [0, 0];
                self.say(format!("program ({})", if hosted { "hosted" } else { "local" }));
                for line in code.lines().take(MOST_CODE_LINES) {
                    dim(format!("│ {}", harmless(&shorten(line, 300))));
                }
                if let more @ 1.. = code.lines().skip(MOST_CODE_LINES).count() {
                    dim(format!("│ … {more} more lines"));
                }
            }
            Event::ProgramEnded { output, failed, .. } => {
                counts.lines = [0, 0];
                self.say(format!("{} program: {}", mark(failed), one_line(&shorten(output, 200))));
            }
            Event::CallStarted { tool, arguments, .. } => {
                spinner.set_message(format!("{tool} {}", one_line(&shorten(arguments, 200))));
            }
            Event::CallEnded { tool, elapsed, outcome, .. } => {
                counts.calls += 1;
                let lines = &mut counts.lines[usize::from(outcome.is_err())];
                *lines += 1;
                if *lines <= MOST_CALL_LINES {
                    let why = outcome.as_ref().err().map(|failure| format!(": {failure}"));
                    let line = format!("{tool} {elapsed:.1?}{}", why.unwrap_or_default());
                    self.say(format!(
                        "{} {}",
                        mark(outcome.is_err()),
                        one_line(&shorten(&line, 300))
                    ));
                }
            }
            Event::ServiceCall { tool, failed, .. } => {
                self.say(format!("{} {} (at the service)", mark(failed), one_line(tool)));
            }
            _ => {}
        }
        if matches!(event, Event::CallEnded { .. } | Event::Responded { .. }) {
            spinner.set_prefix(format!("calls: {}, tokens: {}", counts.calls, counts.tokens));
        }
    }

    fn say(&self, line: impl std::fmt::Display) {
        match self.spinner.as_ref() {
            Some(spinner) => spinner.suspend(|| print_styled(line)),
            None => print_styled(line),
        }
    }
}

/// A line on stderr whose untrusted parts are already harmless.
pub(super) fn print_styled(line: impl std::fmt::Display) {
    _ = stderr().write_all(format!("{line}\n").as_bytes());
}

fn mark(failed: bool) -> console::StyledObject<&'static str> {
    if failed { style("✗").for_stderr().red() } else { style("✓").for_stderr().green() }
}

struct Asking {
    person: Arc<dyn Approver>,
    display: Arc<Display>,
    turn: tokio::sync::Mutex<()>,
}

#[async_trait]
impl Approver for Asking {
    fn name(&self) -> &str {
        self.person.name()
    }

    async fn decide(&self, request: &ApprovalRequest) -> Verdict {
        let _turn = self.turn.lock().await;
        let spinner = self.display.spinner.as_ref();
        if let Some(spinner) = spinner {
            spinner.set_draw_target(ProgressDrawTarget::hidden());
            console::Term::stderr().clear_line().ok();
        }
        let verdict = self.person.decide(request).await;
        spinner.iter().for_each(|spinner| spinner.set_draw_target(ProgressDrawTarget::stderr()));
        verdict
    }
}
