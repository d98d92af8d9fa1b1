//! One program, from its first step to its last.

use std::{
    mem,
    pin::pin,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};

use super::{ProgramReport, calls::Calls, record, timers::Timers};
use crate::{
    config::ProgramsConfig,
    dispatch::{Halt, Session},
    journal::{ProgramEntry, ProgramStep, Wake},
    sandbox::script::{Allowance, Asked, Clock, Input, Progress, Request, Script, Stop},
    tool::Caller,
};

/// How long a program that has returned waits for a timer. One that is due later is most likely
/// the deadline of a `Promise.race` that is long over.
const TIMER_GRACE: Duration = Duration::from_secs(2);

/// How often a waiting program looks whether the wait has become one for a person.
const GLANCE: Duration = Duration::from_millis(20);

pub(super) struct Run<'a> {
    session: &'a Session,
    item: u64,
    limits: &'a ProgramsConfig,
    script: Script,
    calls: Calls<'a>,
    timers: Timers,
    time: Stopwatch,
    /// When the program was last unfinished, or was given a call's result.
    last_busy: Duration,
    output: String,
}

/// The time that counts towards the limit.
struct Stopwatch {
    before: Duration,
    since: Instant,
}

impl Stopwatch {
    fn starting_at(before: Duration) -> Self {
        Self { before, since: Instant::now() }
    }

    fn used(&self) -> Duration {
        self.before + self.since.elapsed()
    }
}

/// What ends a run early.
enum Early {
    Stopped(Stop),
    Halted(Halt),
}

impl From<Stop> for Early {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

impl From<anyhow::Error> for Early {
    fn from(error: anyhow::Error) -> Self {
        Self::Halted(error.into())
    }
}

impl<'a> Run<'a> {
    pub fn new(
        session: &'a Session,
        item: u64,
        limits: &'a ProgramsConfig,
        script: Script,
    ) -> Self {
        let (calls, time) = (Calls::new(session, item), Stopwatch::starting_at(Duration::ZERO));
        let (timers, last_busy, output) = Default::default();
        Self { session, item, limits, script, calls, timers, time, last_busy, output }
    }

    /// Replays the `recorded` steps, and runs the rest.
    pub async fn finish(
        mut self,
        code: &str,
        seed: u64,
        recorded: &[&ProgramStep],
    ) -> Result<ProgramReport, Halt> {
        let stop = match self.drive(Input::Start { code: code.into(), seed }, recorded).await {
            Ok(()) => return Ok(ProgramReport::finished(self.output, self.timers.len())),
            Err(Early::Halted(halt)) => return Err(halt),
            Err(Early::Stopped(stop)) => stop,
        };
        // An effect is not cut off, or a question left open, just because the program failed.
        while self.time.used() < self.limits.timeout
            && (self.calls.any_effectful_running() || self.waits_for_person())
        {
            self.idle(self.limits.timeout).await?;
        }
        self.session.withdraw(self.item, Caller::Program(self.item), "the program's end").await?;
        Ok(ProgramReport::stopped(self.output, &stop, self.limits, code, &self.calls.close()))
    }

    async fn drive(&mut self, start: Input, recorded: &[&ProgramStep]) -> Result<(), Early> {
        let mut progress = match recorded {
            [] => self.step(vec![start]).await?,
            _ => self.replay(start, recorded).await?,
        };
        while let Some(inputs) = self.next_inputs(progress).await? {
            progress = self.step(inputs).await?;
        }
        self.run_script(vec![Input::End], Clock::Real).await?;
        match progress {
            Progress::Returned => Ok(()),
            Progress::Unfinished => Err(Stop::Stuck.into()),
        }
    }

    /// Waits for something to wake the program with. None if nothing more will come.
    async fn next_inputs(&mut self, progress: Progress) -> Result<Option<Vec<Input>>, Early> {
        // A chain of calls that never wait would otherwise hold this thread.
        tokio::task::coop::consume_budget().await;
        loop {
            if self.time.used() >= self.limits.timeout {
                return Err(Stop::Time.into());
            }
            let (mut inputs, now) = (self.calls.advance().await?, self.time.used());
            if progress == Progress::Unfinished || !inputs.is_empty() {
                self.last_busy = now;
            }
            // Time stands still for a program that has a parked call.
            let next_due = self.timers.next_due().filter(|_| self.calls.parked == 0);
            inputs.extend(next_due.and_then(|_| self.timers.take_due(now)).map(Input::Timer));
            if !inputs.is_empty() {
                return Ok(Some(inputs));
            }
            if !self.calls.any_running() {
                match next_due {
                    None if self.calls.parked > 0 => return Err(Early::Halted(Halt::Waiting)),
                    None => return Ok(None),
                    Some(due)
                        if progress == Progress::Returned && due > self.last_busy + TIMER_GRACE =>
                    {
                        return Ok(None);
                    }
                    Some(due) if due >= self.limits.timeout => return Err(Stop::Time.into()),
                    Some(_) => {}
                }
            }
            self.idle(next_due.unwrap_or(Duration::MAX).min(self.limits.timeout)).await?;
        }
    }

    /// Waits until a call stops, and at most until the program's time reaches `until`.
    async fn idle(&mut self, until: Duration) -> Result<()> {
        let (used, waits_for_person) = (self.time.used(), self.waits_for_person());
        let longest =
            if waits_for_person { GLANCE } else { until.saturating_sub(used).min(GLANCE) };
        tokio::time::timeout(longest, self.calls.wait()).await.unwrap_or(Ok(()))?;
        if waits_for_person {
            self.time = Stopwatch::starting_at(used);
        }
        Ok(())
    }

    fn waits_for_person(&self) -> bool {
        self.calls.any_running() && self.session.is_asking()
    }

    /// A step that stops the program is not recorded: none of its calls starts.
    async fn step(&mut self, inputs: Vec<Input>) -> Result<Progress, Early> {
        let wakes = inputs.iter().filter_map(wake).collect();
        let (progress, Asked { requests, readings, .. }) =
            self.run_script(inputs, Clock::Real).await?;
        let used = self.time.used();
        record::keep(self.session, || {
            let step = ProgramStep { wakes, readings, digest: record::digest(&requests), used };
            ProgramEntry::Stepped { item: self.item, step }
        })
        .await?;
        self.accept(requests, used);
        Ok(progress)
    }

    async fn replay(&mut self, start: Input, steps: &[&ProgramStep]) -> Result<Progress, Early> {
        let (mut inputs, mut progress) = (vec![start], Progress::Unfinished);
        for (number, step) in (1..).zip(steps) {
            tokio::task::coop::consume_budget().await;
            for wake in &step.wakes {
                let input = self.recall(*wake);
                inputs.push(input.ok_or_else(|| diverged(number, "a call's result is missing"))?);
            }
            // A slower machine must not fail a step that once ran in time.
            self.time = Stopwatch::starting_at(Duration::ZERO);
            let clock = Clock::replaying(&step.readings);
            let asked;
            (progress, asked) = match self.run_script(mem::take(&mut inputs), clock).await {
                Err(Early::Stopped(stop)) => {
                    Err(diverged(number, &stop.failure(self.limits).error))
                }
                ran => ran,
            }?;
            if record::digest(&asked.requests) != step.digest {
                return Err(diverged(number, "it asked for other calls or timers than before"));
            }
            self.accept(asked.requests, step.used);
            (self.time, self.last_busy) = (Stopwatch::starting_at(step.used), step.used);
        }
        Ok(progress)
    }

    fn recall(&mut self, wake: Wake) -> Option<Input> {
        match wake {
            Wake::Call(number) => self.calls.recall(number),
            Wake::Timer(id) => {
                self.timers.clear(id);
                Some(Input::Timer(id))
            }
        }
    }

    async fn run_script(
        &mut self,
        inputs: Vec<Input>,
        clock: Clock,
    ) -> Result<(Progress, Asked), Early> {
        let time = self.limits.timeout.saturating_sub(self.time.used());
        let allowance = Allowance { time, clock, held_bytes: self.calls.held_bytes };
        let mut step = pin!(self.script.step(inputs, allowance));
        let (progress, asked) = loop {
            // Calls go on while the program computes, since others may need their permits.
            tokio::select! {
                biased;
                stepped = &mut step => break stepped,
                filed = self.calls.wait() => filed?,
            }
        };
        self.output.push_str(&asked.output);
        if progress.is_err() {
            let calls = asked.requests.iter().filter(|it| matches!(it, Request::Call { .. }));
            self.calls.ledger.unstarted += calls.count();
        }
        Ok((progress?, asked))
    }

    fn accept(&mut self, requests: Vec<Request>, now: Duration) {
        for request in requests {
            let held_bytes = request.held_bytes();
            match request {
                Request::Call { tool, arguments } => self.calls.ask(tool, arguments, held_bytes),
                Request::SetTimer { id, milliseconds } => {
                    self.timers.set(id, now + Duration::from_millis(milliseconds.into()));
                }
                Request::ClearTimer { id } => self.timers.clear(id),
            }
        }
    }
}

fn wake(input: &Input) -> Option<Wake> {
    match input {
        Input::CallEnded(number, _) => Some(Wake::Call(*number)),
        Input::Timer(id) => Some(Wake::Timer(*id)),
        Input::Start { .. } | Input::End => None,
    }
}

fn diverged(step: u64, how: &str) -> Early {
    Early::from(anyhow!(
        "the program's replay diverged from its record at step {step}, so nothing more was run: \
         {how}\nhint: resume with the version, tools and limits that it started with, or give \
         the thread a new prompt"
    ))
}
