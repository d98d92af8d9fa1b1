//! Gets the next response, giving way where the service objects to something that can change.

use std::sync::Arc;

use anyhow::Result;

use super::{
    driver::Driver,
    history::History,
    offer::{Offer, is_hosted},
    request::Head,
};
use crate::{
    config::ProgramMode,
    event::Event,
    journal::{Entry, Setup, TurnEntry},
    responses::{Fault, FaultKind, Feature, Response},
};

/// Changes to the history that stand only once they have helped, so that a wrong guess loses nothing.
#[derive(Default)]
struct Trials {
    entries: Vec<TurnEntry>,
    untried: Option<History>,
}

impl Driver<'_> {
    pub async fn exchange(&mut self) -> Result<Result<Response, Fault>> {
        let mut trials = Trials::default();
        loop {
            if self.history.is_foreign_to(self.link.endpoint().as_deref(), self.link.programs) {
                self.notice(
                    "the thread has moved, so its reasoning and programs go on as plain items",
                );
                self.try_out(TurnEntry::Flattened, &mut trials);
            }
            let fault = match self.send().await? {
                Ok(response) => {
                    for entry in trials.entries {
                        self.session.thread().append(Entry::Turn(entry)).await?;
                    }
                    self.link.share_refusals();
                    return Ok(Ok(response));
                }
                Err(fault) => fault,
            };
            if !self.give_way(&fault, &mut trials).await? {
                if let Some(untried) = trials.untried {
                    *self.history = untried;
                }
                return Ok(Err(self.advise(fault)));
            }
        }
    }

    async fn send(&mut self) -> Result<Result<Response, Fault>> {
        let model = self.link.model.clone();
        let response = if let Some(replay) = &model.0.replay {
            let mut replay = replay.lock();
            replay.take_notes().iter().for_each(|note| self.notice(&format!("replay: {note}")));
            replay.next(&self.history.previous, &self.history.unanswered)
        } else {
            self.send_to_service().await?
        };
        if let (Some(recorder), Ok(response)) = (&model.0.recorder, &response) {
            let midway = !self.history.previous.is_empty();
            recorder.lock().add(&self.history.unanswered, response, midway)?;
        }
        Ok(response)
    }

    async fn send_to_service(&mut self) -> Result<Result<Response, Fault>> {
        let head = match self.head.take() {
            Some(head) => head,
            None => {
                let (functions, loaded) = (&self.settings.functions, &self.history.loaded);
                let tools = self.offer.definitions(self.parts, functions, loaded).await?;
                Head::new(&self.link, &self.parts.config.model, &self.settings, tools)
            }
        };
        let request = self.head.insert(head).request(self.history);
        // What the service has seen must survive a kill, and what lets it act, a power cut.
        let thread = self.session.thread();
        if request.effectful {
            thread.sync().await?
        } else {
            thread.flush().await?
        }
        Ok(self.link.service()?.send(&request, &self.listener).await)
    }

    /// Changes what the service objects to. False if there is nothing left to change.
    async fn give_way(&mut self, fault: &Fault, trials: &mut Trials) -> Result<bool> {
        let flattened = trials.entries.iter().any(|entry| matches!(entry, TurnEntry::Flattened));
        // Flattening ends a running program, so one of this run's is left for a resume to end.
        let spares_program = self.spent.responses == 0 || !self.history.program_is_running();
        let may_flatten = spares_program && !flattened && self.history.can_flatten();
        match fault.kind {
            FaultKind::Unsupported(Feature::HostedPrograms) => {
                if self.link.programs != ProgramMode::Auto || self.history.program_is_running() {
                    return Ok(false);
                }
                self.notice("this deployment refuses hosted programs, so they will run locally");
                self.link.programs = ProgramMode::Local;
                if let Some(setup) = self.history.setup.as_deref() {
                    let setup = Setup { programs: ProgramMode::Local, ..setup.clone() };
                    self.record(TurnEntry::Began(Arc::new(setup))).await?;
                }
                self.do_without(Feature::HostedPrograms);
            }
            FaultKind::Unsupported(feature) if self.link.takes(feature) => self.do_without(feature),
            FaultKind::BadHistory if may_flatten => {
                self.notice(&format!("{}; sending the thread as plain items", fault.message));
                self.try_out(TurnEntry::Flattened, trials);
            }
            FaultKind::ContextFull if self.may_forget => {
                let Some(before) = self.history.middle() else { return Ok(false) };
                self.notice(
                    "the thread no longer fits the model, so its oldest turns are left out",
                );
                self.try_out(TurnEntry::Forgot { before }, trials);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn try_out(&mut self, entry: TurnEntry, trials: &mut Trials) {
        trials.untried.get_or_insert_with(|| self.history.clone());
        self.history.apply(&entry);
        trials.entries.push(entry);
    }

    fn do_without(&mut self, feature: Feature) {
        self.link.refused.push(feature);
        self.offer = Offer::new(self.parts, &self.link, self.session.tools());
        self.head = None;
    }

    fn advise(&self, fault: Fault) -> Fault {
        match fault.kind {
            FaultKind::Unsupported(Feature::HostedPrograms) if is_hosted(self.link.programs) => {
                fault.hint("this deployment does not run hosted programs; use --programs local")
            }
            FaultKind::ContextFull if self.may_forget => {
                fault.hint("this turn alone is too long; a new message in the thread leaves it out")
            }
            _ => fault,
        }
    }

    pub fn notice(&self, text: &str) {
        (self.listener)(&Event::Notice(text));
    }
}
