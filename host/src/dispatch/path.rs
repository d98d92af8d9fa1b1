//! The steps of a call: recall, check, approve, record, run, and record again.

use std::{borrow::Cow, sync::Arc, time::Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::{Backend, Halt, Listed, Session, approvals::Subject, records::Running, values};
use crate::{
    event::Event,
    journal::{CallEnd, CallRecord, Decision, Entry},
    policy::{Allowed, Circumstances, Question, Refusal},
    sandbox::Report,
    tool::{Call, FailureCode, Outcome, ToolFailure},
};

const REFUSED: &str = "a person refused this call; do not try it again";

enum NotAdmitted {
    Refused(ToolFailure),
    Halted(Halt),
}

impl Session {
    /// Takes a call through every check, and runs it. Dropping the future stops it.
    pub async fn call(&self, call: Call) -> Result<Outcome, Halt> {
        if let Some(outcome) = self.settled(call.place) {
            return Ok(outcome);
        }
        let mut record = self.record_of(&call);
        match self.admit(&call, &mut record).await {
            Ok((listed, allowed)) => {
                // Up to megabytes, which the call need not hold twice.
                drop(call);
                Ok(self.run(listed, allowed, record).await?)
            }
            Err(NotAdmitted::Refused(failure)) => self.record_refusal(&call, record, failure).await,
            Err(NotAdmitted::Halted(halt)) => Err(halt),
        }
    }

    async fn admit(
        &self,
        call: &Call,
        record: &mut CallRecord,
    ) -> Result<(&Listed, Allowed), NotAdmitted> {
        let asked = self.shared.present.lock().asked(call.place);
        if let Some((rule, Some(refusal))) = asked {
            record.approver = Some(refusal.by);
            return Err(self.deny(record, Refusal { for_model: REFUSED.into(), rule, cure: None }));
        }
        let listed =
            self.shared.dispatcher.catalog.find(&call.tool).map_err(NotAdmitted::Refused)?;
        let Listed { tool, grants, rules, .. } = listed;
        rules.check_caller(tool, call.caller).map_err(|refusal| self.deny(record, refusal))?;
        let arguments = values::arguments(&tool.spec, &call.arguments, &grants.limits)
            .map_err(NotAdmitted::Refused)?;
        let other = self.shared.present.lock().private_source_besides(&tool.source);
        let private_source = other.as_ref().map(|source| &*source.name);
        let circumstances = Circumstances { user: self.thread().user(), private_source };
        let decided = rules.decide(tool, grants, arguments, &circumstances);
        let (allowed, mut questions) = decided.map_err(|refusal| self.deny(record, refusal))?;
        // A call that has waited needs its answer, even if the rule is not loaded now.
        if let Some((rule, _)) = asked.filter(|_| questions.is_empty()) {
            questions.push(Question { rule, cure: "answer it with `ptc-host resume`".into() });
        }
        if !questions.is_empty() {
            // Nobody is asked about a call that could not run anyway.
            self.count(listed, 0).map_err(|refusal| self.deny(record, refusal))?;
            Box::pin(self.approve(listed, &allowed, &questions, record)).await?;
        }
        self.count(listed, 1).map_err(|refusal| self.deny(record, refusal))?;
        Ok((listed, allowed))
    }

    /// Checks the tool's cap and adds to its count in one step, since calls race for it.
    fn count(&self, listed: &Listed, calls: u64) -> Result<(), Refusal> {
        if listed.rules.counts_calls() {
            let mut present = self.shared.present.lock();
            let count = present.counts.entry(listed.tool.spec.name.clone()).or_default();
            listed.rules.check_count(*count)?;
            *count += calls;
        }
        Ok(())
    }

    async fn approve(
        &self,
        Listed { tool, grants, .. }: &Listed,
        allowed: &Allowed,
        questions: &[Question],
        record: &mut CallRecord,
    ) -> Result<(), NotAdmitted> {
        let rule = questions.iter().map(|q| &*q.rule).collect::<Vec<_>>().join("; ");
        let subject = Subject {
            place: record.place,
            tool: &tool.spec.name,
            digest: &tool.source.digest,
            arguments: &allowed.arguments().text,
            grants: allowed.describe_grants(),
            env: &grants.env,
        };
        let answer = self.seek_approval(subject, &rule).await.map_err(NotAdmitted::Halted)?;
        record.approver = answer.as_ref().map(|answer| answer.by.clone());
        let (for_model, cure) = match answer {
            Some(answer) if answer.approved => {
                (record.decision, record.rule) = (Decision::Approved, Some(rule));
                return Ok(());
            }
            Some(_) => (REFUSED.into(), None),
            None => {
                let cures = questions.iter().map(|q| &*q.cure).collect::<Vec<_>>().join(", and ");
                (
                    format!("the call needs approval ({rule}), and there is nobody to ask"),
                    Some(cures),
                )
            }
        };
        Err(self.deny(record, Refusal { for_model, rule, cure }))
    }

    fn deny(&self, record: &mut CallRecord, refusal: Refusal) -> NotAdmitted {
        if let Some(cure) = refusal.cure {
            let notice = format!("a call to `{}` was denied; to allow it, {cure}", record.tool);
            let is_news = self.shared.present.lock().notices.insert(notice.clone());
            if is_news {
                self.emit(&Event::Notice(&notice));
            }
        }
        record.rule = Some(refusal.rule);
        NotAdmitted::Refused(FailureCode::Denied.because(refusal.for_model))
    }

    async fn run(
        &self,
        listed: &Listed,
        allowed: Allowed,
        mut record: CallRecord,
    ) -> Result<Outcome> {
        let (dispatcher, thread) = (&self.shared.dispatcher, self.thread());
        let Listed { tool, grants, backend, .. } = listed;
        // First, so that a call which only ever queued is not taken for interrupted.
        let permit = dispatcher.permits.acquire(thread.user()).await?;
        let mut arguments = allowed.arguments().text.clone();
        if let Some(redactor) = dispatcher.secrets.redactor()
            && let Cow::Owned(clean) = redactor.json(&arguments)
        {
            arguments = clean.into();
        }
        (record.at, record.arguments) =
            (Timestamp::now(), thread.keeps_values().then(|| arguments.clone()));
        let (place, record) = (record.place, Arc::new(record));
        let start = async {
            thread.append(Entry::CallStarted(record.clone())).await?;
            // Only an effectful call waits for the disk.
            if tool.effectful { Box::pin(thread.sync()).await } else { Ok(()) }
        };
        let call = allowed.once_recorded(start).await?;
        self.emit(&Event::CallStarted { place, tool: &record.tool, arguments: &arguments });

        let mut running = Running { thread, record: Some(&record), since: Instant::now() };
        let Report { result, printed, origins, changed } = match backend {
            Backend::Plugin(plugin, index) => {
                dispatcher.sandbox.call(plugin, *index, call, &dispatcher.secrets, permit).await?
            }
            Backend::Mcp(server) => {
                let answer =
                    Box::pin(tokio::time::timeout(grants.limits.timeout, server.call(&call)));
                answer.await.unwrap_or_else(|_| Err(grants.limits.timed_out())).into()
            }
        };
        running.record = None;
        let elapsed = running.since.elapsed();

        let redactor = dispatcher.secrets.redactor();
        let mut outcome = values::outcome(tool, result, &grants.limits, redactor.as_deref());
        if let Err(failure) = &mut outcome
            && (changed || tool.effectful && !speaks_for_itself(failure.code))
        {
            failure.error.push_str(". The call may have taken effect");
        }
        let private = grants.is_private_source();
        if private {
            self.shared.present.lock().note_private(&tool.source);
        }
        let origins =
            origins.iter().map(|origin| values::text(origin, redactor.as_deref()).into()).collect();
        let end = CallEnd { elapsed, origins, private, ..self.end_of(&outcome) };
        thread.append(Entry::CallEnded(record.clone(), end)).await?;
        if tool.effectful {
            // No sync: an end that a power cut loses reads as `interrupted`, which is still true.
            Box::pin(thread.flush()).await?;
        }
        let log = &values::text(&printed, redactor.as_deref());
        self.emit(&Event::CallEnded { place, tool: &record.tool, elapsed, outcome: &outcome, log });
        Ok(outcome)
    }
}

/// Whether a failure with this code says how far the call got.
fn speaks_for_itself(code: FailureCode) -> bool {
    use FailureCode::{Denied, Failed, Interrupted, InvalidArguments};
    matches!(code, Failed | Denied | InvalidArguments | Interrupted)
}
