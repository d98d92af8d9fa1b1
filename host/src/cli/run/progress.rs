//! Live progress on standard error. Away from a terminal, only notices and retries are printed.

use std::{
    io::{IsTerminal, Write, stderr, stdout},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use console::style;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

use crate::{
    ApprovalRequest, Approver, Event, Listener, Verdict,
    cli::{approve, print},
    text::{harmless, one_line, shorten},
};

/// A program may make 100,000 calls. Past this many lines of each kind, they are only counted.
const MOST_CALL_LINES: usize = 25;
const MOST_CODE_LINES: usize = 40;

/// Dropping it clears the spinner.
pub(super) struct Progress(Arc<Display>);

struct Display {
    /// Only on a terminal.
    spinner: Option<ProgressBar>,
    counts: Mutex<Counts>,
    /// Only if messages go to stdout as they are written.
    text: Option<Mutex<LiveText>>,
}

#[derive(Default)]
struct LiveText {
    /// Of the latest response.
    written: String,
    /// The cursor is at its end, and the spinner is hidden.
    writing: bool,
}

#[derive(Default)]
struct Counts {
    calls: u64,
    tokens: u64,
    /// Since the latest program began: for calls that worked, and for calls that failed.
    lines: [usize; 2],
}

impl Progress {
    /// With `text`, messages appear as they are written, but never in a pipe: a retry may void them.
    pub fn showing_text(text: bool) -> Self {
        let text = (text && stdout().is_terminal() && stderr().is_terminal()).then(Mutex::default);
        let spinner = stderr().is_terminal().then(|| {
            let look =
                ProgressStyle::with_template("{spinner} {elapsed:.dim} {prefix:.dim} {wide_msg}");
            let bar = ProgressBar::new_spinner().with_style(look.expect("the template is valid"));
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        Self(Arc::new(Display { spinner, counts: Mutex::default(), text }))
    }

    /// Whether `message` is on the screen already.
    pub fn has_shown(&self, message: &str) -> bool {
        self.0.has_shown(message)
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
        self.0.end_text();
        self.0.spinner.iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Display {
    fn show(&self, event: &Event) {
        match (event, &self.text) {
            (Event::Text { delta, commentary: false }, Some(text)) => {
                return self.add_text(&mut text.lock(), delta);
            }
            (Event::Requesting { .. } | Event::Retrying { .. }, Some(text)) => {
                text.lock().written.clear();
            }
            _ => {}
        }
        self.end_text();
        match *event {
            Event::Notice(text) => self.say(format!("note: {}", harmless(text))),
            Event::Retrying { reason, wait } if wait.is_zero() => {
                self.say(format!("note: {}", one_line(reason)));
            }
            Event::Retrying { reason, wait } => {
                self.say(format!("note: {}; trying again in {wait:.1?}", one_line(reason)));
            }
            _ => self.spinner.iter().for_each(|spinner| self.draw(spinner, event)),
        }
    }

    fn add_text(&self, text: &mut LiveText, delta: &str) {
        if !std::mem::replace(&mut text.writing, true) {
            self.hide_spinner();
        }
        text.written.push_str(delta);
        _ = stdout().write_all(harmless(&delta.replace('\r', "")).as_bytes());
        _ = stdout().flush();
    }

    fn end_text(&self) {
        if self.text.as_ref().is_some_and(|text| std::mem::take(&mut text.lock().writing)) {
            print("");
            self.show_spinner();
        }
    }

    fn has_shown(&self, message: &str) -> bool {
        let ink = |text: &str| text.split_whitespace().collect::<String>();
        self.text.as_ref().is_some_and(|text| ink(&text.lock().written).contains(&ink(message)))
    }

    fn hide_spinner(&self) {
        if let Some(spinner) = &self.spinner {
            spinner.set_draw_target(ProgressDrawTarget::hidden());
            console::Term::stderr().clear_line().ok();
        }
    }

    fn show_spinner(&self) {
        self.spinner.iter().for_each(|bar| bar.set_draw_target(ProgressDrawTarget::stderr()));
    }

    fn draw(&self, spinner: &ProgressBar, event: &Event) {
        let mut counts = self.counts.lock();
        let dim = |line: String| self.say(style(line).for_stderr().dim());
        match *event {
            Event::Requesting { resumes_program: true } => {
                spinner.set_message("running the program")
            }
            Event::Requesting { .. } => spinner.set_message("thinking"),
            Event::Text { .. } => spinner.set_message("writing"),
            Event::Responded { usage, .. } => {
                counts.tokens = counts.tokens.saturating_add(usage.total_tokens);
            }
            Event::Commentary(text) if !self.has_shown(text) => {
                dim(harmless(&shorten(text, 2000)).into());
            }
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
        self.display.hide_spinner();
        let verdict = self.person.decide(request).await;
        self.display.show_spinner();
        verdict
    }
}
