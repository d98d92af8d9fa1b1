//! A program's calls, from being asked for until it is given their results.

use std::{collections::BTreeMap, mem, task::Poll};

use anyhow::Result;
use futures::{StreamExt, future::BoxFuture, poll, stream::FuturesUnordered};

use super::ledger::{Brief, Ledger};
use crate::{
    dispatch::{Halt, Session},
    sandbox::script::Input,
    tool::{Call, Caller, FailureCode, Outcome, Place},
};

/// Each is known by its number, which counts from 1 in the order in which they were asked for.
pub(super) struct Calls<'a> {
    session: &'a Session,
    item: u64,
    asked: u64,
    /// All that have not ended, whether queued or running.
    open: BTreeMap<u64, Open>,
    queued: BTreeMap<u64, Call>,
    running: FuturesUnordered<BoxFuture<'a, (u64, Result<Outcome, Halt>)>>,
    /// Results that the program has not had yet.
    ended: Vec<Input>,
    /// How many wait for an approval that a later run may bring.
    pub parked: usize,
    pub held_bytes: u64,
    pub ledger: Ledger,
}

struct Open {
    brief: Brief,
    held_bytes: u64,
}

impl<'a> Calls<'a> {
    pub fn new(session: &'a Session, item: u64) -> Self {
        let (open, queued, running, ended, ledger) = Default::default();
        Self {
            session,
            item,
            asked: 0,
            open,
            queued,
            running,
            ended,
            parked: 0,
            held_bytes: 0,
            ledger,
        }
    }

    pub fn ask(&mut self, tool: String, arguments: String, held_bytes: u64) {
        self.asked += 1;
        self.held_bytes += held_bytes;
        self.open.insert(self.asked, Open { brief: Brief::new(&tool, &arguments), held_bytes });
        let place = Place { item: self.item, step: self.asked };
        self.queued.insert(
            self.asked,
            Call { place, caller: Caller::Program(self.item), tool, arguments },
        );
    }

    /// Ends a queued call with the result that the thread holds for it.
    pub fn recall(&mut self, number: u64) -> Option<Input> {
        let outcome = self.session.settled(self.queued.get(&number)?.place)?;
        self.queued.remove(&number);
        Some(self.end(number, outcome))
    }

    /// Starts as many calls as may run at once, and gives the results that need no waiting for.
    pub async fn advance(&mut self) -> Result<Vec<Input>> {
        loop {
            while self.running.len() + self.ended.len() < self.session.concurrency()
                && let Some((number, call)) = self.queued.pop_first()
            {
                let session = self.session;
                self.running.push(Box::pin(async move { (number, session.call(call).await) }));
            }
            match poll!(self.running.next()) {
                Poll::Ready(Some(stopped)) => self.file(stopped)?,
                _ => return Ok(mem::take(&mut self.ended)),
            }
        }
    }

    /// Waits until a running call stops, which is for ever if none runs. It starts no other.
    pub async fn wait(&mut self) -> Result<()> {
        match self.running.next().await {
            Some(stopped) => self.file(stopped),
            None => std::future::pending().await,
        }
    }

    pub fn any_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// Whether a call is running that could change something.
    pub fn any_effectful_running(&self) -> bool {
        let effectful = || self.session.tools().iter().filter(|tool| tool.effectful);
        // Calls start in order, so the running ones come first.
        let mut running = self.open.values().take(self.running.len());
        running.any(|open| effectful().any(|tool| tool.spec.name == open.brief.tool))
    }

    /// Stops the calls that still run, and drops those that have not started.
    pub fn close(mut self) -> Ledger {
        for number in self.queued.keys().copied().collect::<Vec<_>>() {
            self.recall(number);
        }
        self.ledger.unstarted += self.queued.len() + self.parked;
        for open in self.open.into_values().take(self.running.len()) {
            self.ledger.note(open.brief, Some(FailureCode::Interrupted));
        }
        self.ledger
    }

    fn file(&mut self, (number, result): (u64, Result<Outcome, Halt>)) -> Result<()> {
        match result {
            Ok(outcome) => {
                let input = self.end(number, outcome);
                self.ended.push(input);
            }
            Err(Halt::Waiting) => {
                // Its arguments stay held, in the request for approval.
                self.open.remove(&number);
                self.parked += 1;
            }
            Err(Halt::Broken(error)) => return Err(error),
        }
        Ok(())
    }

    fn end(&mut self, number: u64, outcome: Outcome) -> Input {
        if let Some(Open { brief, held_bytes }) = self.open.remove(&number) {
            self.held_bytes -= held_bytes;
            self.ledger.note(brief, outcome.as_ref().err().map(|failure| failure.code));
        }
        Input::CallEnded(number, outcome)
    }
}
