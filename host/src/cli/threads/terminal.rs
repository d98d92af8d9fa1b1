//! A timeline as text: messages and programs in full, and a line for each call.

use super::{
    Heading,
    step::{Kind, Step},
    timeline::Run,
};
use crate::{cli::records::format, text};

const MAX_VALUE_BYTES: usize = 160;

pub(super) fn render(thread: &Heading, runs: &[Run]) -> String {
    let mut lines = Lines::default();
    let (calls, tokens) =
        (format::count(thread.calls, "call"), format::count(thread.tokens, "token"));
    lines.add(0, &format!("{}: {}, {calls}, {tokens}", thread.name, thread.status));
    for run in runs {
        lines.add(0, "");
        run.model.iter().for_each(|model| lines.add(0, &format!("Run with {model}")));
        run.steps.iter().for_each(|step| lines.step(2, step));
        run.status.iter().for_each(|status| lines.add(0, &format!("Ended: {status}")));
        run.message.iter().for_each(|message| lines.quote(2, message));
    }
    lines.0.pop();
    lines.0
}

#[derive(Default)]
struct Lines(String);

impl Lines {
    fn add(&mut self, indent: usize, line: &str) {
        self.0.extend(std::iter::repeat_n(' ', indent));
        self.0.push_str(&text::one_line(line));
        self.0.push('\n');
    }

    /// The bar keeps a quoted line from passing for one of ours.
    fn quote(&mut self, indent: usize, quoted: &str) {
        for line in quoted.lines() {
            self.add(indent, &format!("│ {}", line.replace('\t', "    ")));
        }
    }

    fn step(&mut self, indent: usize, step: &Step) {
        let is_brief = matches!(step.kind, Kind::Call | Kind::Approval);
        let value = |text: &str| text::shorten(text, MAX_VALUE_BYTES).into_owned();
        let parts = [
            step.at.filter(|_| indent == 2).map(format::time),
            (step.kind == Kind::Approval).then(|| "approval".into()),
            step.place.as_ref().map(|place| format!("#{place}")),
            Some(step.name.clone()),
            step.status.clone(),
            step.duration_ms.map(format::milliseconds),
            (!step.notes.is_empty()).then(|| format!("({})", step.notes.join("; "))),
            step.input.as_deref().filter(|_| is_brief).map(value),
            step.output.as_deref().filter(|_| is_brief).map(|it| format!("→ {}", value(it))),
        ];
        self.add(indent, &parts.into_iter().flatten().collect::<Vec<_>>().join("  "));
        if !is_brief {
            step.input.iter().for_each(|input| self.quote(indent + 2, input));
            step.calls.iter().for_each(|call| self.step(indent + 2, call));
            step.output.iter().for_each(|output| self.quote(indent + 2, output));
        }
    }
}
