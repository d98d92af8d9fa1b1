//! Arranges a thread's entries for reading: runs, their steps, and each program's calls.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Serialize;

use super::step::{Kind, Step};
use crate::{
    cli::records::format,
    event::Usage,
    journal::{AuditOutcome, Entry, ProgramEntry, ResponseRecord, Setup, TurnEntry},
    responses::Object,
    tool::Place,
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

pub(super) fn of(entries: Vec<Entry>, may_be_running: bool) -> Vec<Run> {
    let mut timeline = Timeline::default();
    entries.into_iter().for_each(|entry| timeline.add(entry));
    timeline.close_run(may_be_running);
    timeline.runs
}

#[derive(Default)]
struct Timeline {
    runs: Vec<Run>,
    run: Run,
    /// A run that changes its program mode begins again, with the same time.
    began: Option<Timestamp>,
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
        let begins_again = matches!(&entry, Entry::Turn(TurnEntry::Began(setup))
                if self.began.replace(setup.at).is_some_and(|earlier| earlier != setup.at));
        if begins_again || self.run.status.is_some() {
            self.close_run(false);
        }
        match entry {
            Entry::Turn(turn) => self.turn(turn),
            Entry::Program(program) => self.local_program(program),
            Entry::Served(_) => {}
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

    fn close_run(&mut self, may_be_running: bool) {
        for (program, index) in std::mem::take(&mut self.running).into_values() {
            let status = AuditOutcome::without_end(may_be_running);
            self.steps(program)[index].status = Some(status.to_string());
        }
        let run = std::mem::take(&mut self.run);
        if !run.steps.is_empty() || run.status.is_some() {
            self.runs.push(run);
        }
        self.programs = HashMap::new();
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
            // An audit-only thread has no runs, and knows a program only by its calls.
            if self.run.model.is_some() {
                step.status = Some(AuditOutcome::Unfinished.to_string());
                step.notes = vec!["continued".into()];
            }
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
            ProgramEntry::Started { item, at, code, .. } => {
                self.start_program(item, at, "local", code)
            }
            ProgramEntry::Stepped { .. } => {}
            ProgramEntry::Ended { item, at, outcome } => {
                let step = self.program_step(item, at);
                step.lasted_until(at);
                step.status =
                    Some(outcome.as_ref().map_or_else(|e| e.code.to_string(), |_| "ok".into()));
                step.gave(&outcome);
            }
        }
    }

    fn turn(&mut self, entry: TurnEntry) {
        match entry {
            TurnEntry::Began(setup) => self.run.model = Some(describe(&setup)),
            TurnEntry::Input { at, items, .. } => {
                self.run.steps.extend(items.iter().map(|item| Step::of_prompt(item, at)));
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
        let is_pause = !items.is_empty()
            && items.iter().all(|item| item.object("caller").is("type", "program"));
        let mut turn = (!is_pause).then(|| Step::of_turn(response, &items));
        for (number, item) in (response.first..).zip(&items).filter(|_| response.whole) {
            let call_id = || item.text("call_id").unwrap_or_default();
            match item.kind().as_str() {
                "program" => {
                    self.run.steps.extend(turn.take());
                    self.hosted.insert(call_id(), number);
                    self.start_program(
                        number,
                        arrived,
                        "hosted",
                        item.text("code").unwrap_or_default(),
                    );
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
        (None, Some(endpoint)) => format!("the stored agent at {endpoint}"),
        (_, None) => "a replay".into(),
    }
}
