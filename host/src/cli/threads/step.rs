//! One row of a timeline.
//!
//! Its text is untrusted and whole. Each view shortens and escapes it in its own way.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::{
    cli::records::format,
    event::Usage,
    journal::{AuditOutcome, CallEnd, CallRecord, Decision, ResponseRecord},
    responses::Object,
    tool::Outcome,
};

#[derive(Serialize)]
pub(super) struct Step {
    pub kind: Kind,
    pub name: String,
    /// Its place in the thread, as `audit` spells it.
    pub place: Option<String>,
    pub at: Option<Timestamp>,
    pub duration_ms: Option<f64>,
    pub status: Option<String>,
    pub notes: Vec<String>,
    /// A prompt, a program's code, or a call's arguments.
    pub input: Option<Arc<str>>,
    pub output: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Step>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Prompt,
    Model,
    Program,
    Call,
    Approval,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Step {
    pub fn new(kind: Kind, name: impl Into<String>, at: Option<Timestamp>) -> Self {
        let (place, duration_ms, status, notes, input, output, calls) = Default::default();
        Self {
            kind,
            name: name.into(),
            place,
            at,
            duration_ms,
            status,
            notes,
            input,
            output,
            calls,
        }
    }

    pub fn is_trouble(&self) -> bool {
        self.status.as_deref().is_some_and(|it| !matches!(it, "ok" | "completed" | "approved"))
    }

    fn took(&mut self, elapsed: Duration) {
        self.duration_ms = Some(elapsed.as_micros() as f64 / 1e3);
    }

    pub fn lasted_until(&mut self, end: Timestamp) {
        if let Some(Ok(elapsed)) = self.at.map(|at| end.duration_since(at).try_into()) {
            self.took(elapsed);
        }
    }

    pub fn gave(&mut self, outcome: &Outcome) {
        self.output = Some(match outcome {
            Ok(output) => {
                let (text, images) = output.split_images();
                if !images.is_empty() {
                    self.notes.push(format::count(images.len() as u64, "image"));
                }
                text.into()
            }
            Err(failure) => failure.error.clone(),
        });
    }

    pub fn of_call(call: &CallRecord, end: Option<&CallEnd>) -> Self {
        let mut step = Self::new(Kind::Call, &call.tool, Some(call.at));
        step.place = Some(format::place(call.place.item, call.place.step));
        step.status = Some(AuditOutcome::of(end).to_string());
        step.input = call.arguments.clone();
        let notes = [
            (call.decision != Decision::Allowed).then(|| call.decision.to_string()),
            call.approver.as_ref().map(|approver| format!("by {approver}")),
            call.rule.clone(),
            call.effectful.then(|| "effectful".into()),
        ];
        step.notes.extend(notes.into_iter().flatten());
        if let Some(end) = end {
            step.took(end.elapsed);
            step.notes.extend(end.origins.iter().cloned());
            end.outcome.iter().for_each(|outcome| step.gave(outcome));
        }
        step
    }

    pub fn of_prompt(item: &RawValue, at: Timestamp) -> Self {
        let object = Object::of(item);
        let mut step =
            Self::new(Kind::Prompt, object.text("role").unwrap_or_else(|| object.kind()), Some(at));
        step.input = Some(match object.kind().as_str() {
            "message" => object.message_text().into(),
            _ => item.get().into(),
        });
        step
    }

    pub fn of_turn(response: &ResponseRecord, items: &[Object<'_>]) -> Self {
        let mut step = Self::new(Kind::Model, "model", Some(response.at));
        step.took(response.elapsed);
        step.status = (!response.whole).then(|| "incomplete".into());
        let Usage { input_tokens, output_tokens, .. } = response.usage;
        step.notes.push(format!("{input_tokens} tokens in, {output_tokens} out"));
        let messages = items.iter().filter(|item| item.kind() == "message");
        let said: Vec<_> = messages.map(Object::message_text).collect();
        step.output = (!said.is_empty()).then(|| said.join("\n\n"));
        step
    }
}
