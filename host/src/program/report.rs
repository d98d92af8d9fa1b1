//! What a program leaves behind, for a person and for a model.

use serde::Serialize;
use serde_json::json;

use super::ledger::Ledger;
use crate::{
    config::ProgramsConfig,
    sandbox::script::Stop,
    text::shorten,
    tool::{FailureCode, Outcome, Output, ToolFailure},
};

const SOURCE_LINE_BYTES: usize = 300;

/// How much of each end of a failed program's output goes back to the model.
const OUTPUT_END_BYTES: usize = 12 << 10;

const NO_OUTPUT: &str = "The program gave no output. Use `text(value)`, or return a value.";

/// How a program ended. It serialises as `exec --json` prints it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ProgramReport {
    /// What it printed and then its value, a line each. If it failed, its output so far.
    pub output: String,
    /// Why it failed, with the line at fault and the calls that it had made.
    #[serde(flatten)]
    pub failure: Option<ToolFailure>,
    /// The line at fault, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// What a program that succeeded left undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl ProgramReport {
    pub(super) fn finished(output: String, timers_left: usize) -> Self {
        let note = (timers_left > 0).then(|| {
            format!(
                "Timers that were still set when the program ended, and never fired: \
                 {timers_left}. Await a timer to wait for it."
            )
        });
        Self { note, ..Self::of(output) }
    }

    pub(super) fn stopped(
        output: String,
        stop: &Stop,
        limits: &ProgramsConfig,
        code: &str,
        ledger: &Ledger,
    ) -> Self {
        let ToolFailure { mut error, code: kind } = stop.failure(limits);
        let source = |line: u32| Some((line, code.lines().nth(line.checked_sub(1)? as usize)?));
        if let Some((line, source)) = stop.line().and_then(source) {
            error += &format!("\n  at line {line}: {}", shorten(source.trim(), SOURCE_LINE_BYTES));
        }
        let failure = Some(kind.because(format!("{error}\n{ledger}")));
        Self { failure, line: stop.line(), ..Self::of(output) }
    }

    fn of(mut output: String) -> Self {
        if output.ends_with('\n') {
            output.pop();
        }
        Self { output, failure: None, line: None, note: None }
    }

    /// As a model gets it.
    pub(super) fn outcome(self) -> Outcome {
        let Self { output, failure, note, .. } = self;
        if let Some(mut failure) = failure {
            if !output.is_empty() {
                failure.error += &format!("\nOutput so far:\n{}", both_ends(&output));
            }
            return Err(failure);
        }
        let result = match note.as_deref().or(output.is_empty().then_some(NO_OUTPUT)) {
            Some(note) => json!({ "note": note, "output": output }),
            None => json!({ "output": output }),
        };
        Output::from_json(result.to_string())
            .map_err(|error| FailureCode::InvalidOutput.because(error.to_string()))
    }
}

fn both_ends(text: &str) -> String {
    if text.len() <= 2 * OUTPUT_END_BYTES {
        return text.into();
    }
    let head = text.floor_char_boundary(OUTPUT_END_BYTES);
    let tail = text.ceil_char_boundary(text.len() - OUTPUT_END_BYTES);
    format!("{}\n[… {} bytes left out …]\n{}", &text[..head], tail - head, &text[tail..])
}
