//! Arranges a thread's entries for reading: runs, their steps, and each program's calls.
//!
//! The text in a step is untrusted and whole. Each view shortens and escapes it in its own way.

use std::{collections::HashMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::{
    cli::audit::format,
    event::Usage,
    journal::{
        AuditOutcome, CallEnd, CallRecord, Decision, Entry, ProgramEntry, ResponseRecord, Setup,
        TurnEntry,
    },
    responses::Object,
    tool::{Outcome, Place},
};

/// What one process did to the thread, from a prompt or a resume until it stopped.
#[derive(Default, Serialize)]
pub(super) struct Run {
    pub model: Option<String>,
    pub status: Option<String>,
    pub message: Option<String>,
    pub usage: Usage,
    pub steps: Vec<Step>,
}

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
    fn new(kind: Kind, name: impl Into<String>, at: Option<Timestamp>) -> Self {
        let (place, duration_ms, status, notes, input, output, calls) = Default::default();
        Self { kind, name: name.into(), place, at, duration_ms, status, notes, input, output, calls }
    }

    pub fn is_trouble(&self) -> bool {
        self.status.as_deref().is_some_and(|it| !matches!(it, "ok" | "completed" | "approved"))
    }

    fn took(&mut self, elapsed: Duration) {
        self.duration_ms = Some(elapsed.as_micros() as f64 / 1e3);
    }

    fn lasted_until(&mut self, end: Timestamp) {
        if let Some(Ok(elapsed)) = self.at.map(|at| end.duration_since(at).try_into()) {
            self.took(elapsed);
        }
    }

    fn gave(&mut self, outcome: &Outcome) {
        self.output = Some(match outcome {
            Ok(output) => output.split_images().0.into(),
            Err(failure) => failure.error.clone(),
        });
    }

    fn of_call(call: &CallRecord, end: Option<&CallEnd>) -> Self {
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
}

pub(super) fn of(entries: Vec<Entry>) -> Vec<Run> {
    let mut timeline = Timeline::default();
    entries.into_iter().for_each(|entry| timeline.add(entry));
    timeline.close_run();
    timeline.runs
}

#[derive(Default)]
struct Timeline {
    runs: Vec<Run>,
    run: Run,
    /// The steps of this run that are programs, by item.
    programs: HashMap<u64, usize>,
    /// The items of hosted programs, by call id.
    hosted: HashMap<String, u64>,
    /// The calls of this run that have not ended: the program's step, if any, and their own.
    running: HashMap<Place, (Option<usize>, usize)>,
    /// What each approval that was asked for is about, by id.
    asked: HashMap<String, String>,
}

impl Timeline {
    fn add(&mut self, entry: Entry) {
        let begins_again = matches!(entry, Entry::Turn(TurnEntry::Began(_))) && self.run.model.is_some();
        if begins_again || self.run.status.is_some() {
            self.close_run();
        }
        match entry {
            Entry::Turn(turn) => self.turn(turn),
            Entry::Program(program) => self.local_program(program),
            Entry::CallStarted(call) => {
                let program = call.program().map(|item| self.program(item, call.at));
                let steps = self.steps(program);
                steps.push(Step::of_call(&call, None));
                let index = steps.len() - 1;
                self.running.insert(call.place, (program, index));
            }
            Entry::CallEnded(call, end) => {
                let step = Step::of_call(&call, Some(&end));
                if let Some((program, index)) = self.running.remove(&call.place) {
                    self.steps(program)[index] = step;
                } else {
                    let program = call.program().map(|item| self.program(item, call.at));
                    self.steps(program).push(step);
                }
            }
            Entry::ApprovalAsked { place, request } => {
                let mut step = Step::new(Kind::Approval, &request.tool, None);
                step.place = Some(format::place(place.item, place.step));
                step.status = Some("asked".into());
                step.input = Some(request.arguments.get().into());
                step.notes = vec![format!("id {}", request.id), request.reason];
                step.notes.extend(request.grants);
                self.run.steps.push(step);
                self.asked.insert(request.id, request.tool);
            }
            Entry::ApprovalAnswered { id, approved, by } => {
                let tool = self.asked.remove(&id).unwrap_or_default();
                let mut step = Step::new(Kind::Approval, tool, None);
                step.status = Some(if approved { "approved" } else { "denied" }.into());
                step.notes = vec![format!("id {id}"), format!("by {by}")];
                self.run.steps.push(step);
            }
        }
    }

    fn close_run(&mut self) {
        let run = std::mem::take(&mut self.run);
        if !run.steps.is_empty() || run.status.is_some() {
            self.runs.push(run);
        }
        (self.programs, self.running) = Default::default();
    }

    fn steps(&mut self, program: Option<usize>) -> &mut Vec<Step> {
        match program {
            Some(index) => &mut self.run.steps[index].calls,
            None => &mut self.run.steps,
        }
    }

    /// The index of a program's step. One that began in an earlier run gets a new step in this one.
    fn program(&mut self, item: u64, at: Timestamp) -> usize {
        *self.programs.entry(item).or_insert_with(|| {
            let mut step = Step::new(Kind::Program, "program", Some(at));
            step.place = Some(item.to_string());
            step.status = Some(AuditOutcome::Unfinished.to_string());
            step.notes = vec!["continued".into()];
            self.run.steps.push(step);
            self.run.steps.len() - 1
        })
    }

    fn program_step(&mut self, item: u64, at: Timestamp) -> &mut Step {
        let index = self.program(item, at);
        &mut self.run.steps[index]
    }

    fn start_program(&mut self, item: u64, at: Timestamp, place: &str, code: String) {
        let step = self.program_step(item, at);
        step.notes = vec![place.into()];
        step.input = Some(code.into());
    }

    fn local_program(&mut self, entry: ProgramEntry) {
        match entry {
            ProgramEntry::Started { item, at, code, .. } => self.start_program(item, at, "local", code),
            ProgramEntry::Stepped { .. } => {}
            ProgramEntry::Ended { item, at, outcome } => {
                let step = self.program_step(item, at);
                step.lasted_until(at);
                step.status = Some(outcome.as_ref().map_or_else(|e| e.code.to_string(), |_| "ok".into()));
                step.gave(&outcome);
            }
        }
    }

    fn turn(&mut self, entry: TurnEntry) {
        match entry {
            TurnEntry::Began(setup) => self.run.model = Some(describe(&setup)),
            TurnEntry::Input { at, items, .. } => {
                self.run.steps.extend(items.iter().map(|item| prompt(item, at)));
            }
            TurnEntry::Response(response) => self.response(&response),
            TurnEntry::Ended { status, message, .. } => {
                (self.run.status, self.run.message) = (Some(status.to_string()), message);
            }
            _ => {}
        }
    }

    fn response(&mut self, response: &ResponseRecord) {
        let ResponseRecord { at, elapsed, usage, .. } = *response;
        let arrived = at.checked_add(elapsed).unwrap_or(at);
        self.run.usage += usage;
        let items: Vec<_> = response.items.iter().map(|item| Object::of(item)).collect();
        // A hosted program's pauses are not the model's turns, and there can be thousands.
        let is_pause = !items.is_empty() && items.iter().all(|item| item.object("caller").is("type", "program"));
        let mut turn = (!is_pause).then(|| model_turn(response, &items));
        for (number, item) in (response.first..).zip(&items).filter(|_| response.whole) {
            let call_id = || item.text("call_id").unwrap_or_default();
            match item.kind().as_str() {
                "program" => {
                    self.run.steps.extend(turn.take());
                    self.hosted.insert(call_id(), number);
                    self.start_program(number, arrived, "hosted", item.text("code").unwrap_or_default());
                }
                "program_output" => {
                    let Some(program) = self.hosted.remove(&call_id()) else { continue };
                    let step = self.program_step(program, at);
                    step.lasted_until(at);
                    step.status = Some(item.text("status").unwrap_or_else(|| "ok".into()));
                    step.output = item.text_or_json("result");
                }
                _ => {}
            }
        }
        self.run.steps.extend(turn);
    }
}

fn describe(setup: &Setup) -> String {
    match (&setup.model, &setup.endpoint) {
        (Some(model), Some(endpoint)) => format!("{model} at {endpoint}"),
        _ => "a replay".into(),
    }
}

fn prompt(item: &RawValue, at: Timestamp) -> Step {
    let object = Object::of(item);
    let mut step = Step::new(Kind::Prompt, object.text("role").unwrap_or_else(|| object.kind()), Some(at));
    step.input = Some(match object.kind().as_str() {
        "message" => object.message_text().into(),
        _ => item.get().into(),
    });
    step
}

fn model_turn(response: &ResponseRecord, items: &[Object<'_>]) -> Step {
    let mut step = Step::new(Kind::Model, "model", Some(response.at));
    step.took(response.elapsed);
    step.status = (!response.whole).then(|| "incomplete".into());
    let Usage { input_tokens, output_tokens, .. } = response.usage;
    step.notes.push(format!("{input_tokens} tokens in, {output_tokens} out"));
    let messages = items.iter().filter(|item| item.kind() == "message");
    let said: Vec<_> = messages.map(Object::message_text).collect();
    step.output = (!said.is_empty()).then(|| said.join("\n\n"));
    step
}
