//! The audit log: every call and refusal in every thread, without its values.

use std::{collections::HashMap, str::FromStr};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::IntoDeserializer};

use super::{CallEnd, CallRecord, Decision, Decoder, Entry, Journal, Range, damaged};
use crate::tool::FailureCode;

/// One call. It has no field that could hold an argument or a result.
#[derive(Debug, Serialize)]
pub(crate) struct AuditRecord {
    pub time: Timestamp,
    pub thread: String,
    pub user: Option<String>,
    pub item: u64,
    pub step: u64,
    /// The item that holds the program which made the call.
    pub program: Option<u64>,
    pub tool: String,
    pub plugin: Option<String>,
    pub digest: Option<String>,
    pub effectful: bool,
    pub decision: Decision,
    pub rule: Option<String>,
    pub approver: Option<String>,
    pub origins: Vec<String>,
    pub argument_bytes: u64,
    pub output_bytes: Option<u64>,
    pub duration_ms: Option<f64>,
    pub outcome: AuditOutcome,
}

impl AuditRecord {
    fn new(thread: &str, user: Option<&str>, call: &CallRecord, end: Option<&CallEnd>) -> Self {
        Self {
            time: call.at,
            thread: thread.into(),
            user: user.map(String::from),
            item: call.place.item,
            step: call.place.step,
            program: call.program(),
            tool: call.tool.clone(),
            plugin: call.source.as_ref().map(|source| source.name.clone()),
            digest: call.source.as_ref().map(|source| source.digest.clone()),
            effectful: call.effectful,
            decision: call.decision,
            rule: call.rule.clone(),
            approver: call.approver.clone(),
            origins: end.map(|end| end.origins.clone()).unwrap_or_default(),
            argument_bytes: call.argument_bytes,
            output_bytes: end.map(|end| end.output_bytes),
            duration_ms: end.map(|end| end.elapsed.as_micros() as f64 / 1e3),
            outcome: AuditOutcome::of(end),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AuditOutcome {
    Ok,
    /// It has no end on record, and may still be running.
    Unfinished,
    #[serde(untagged)]
    Failure(FailureCode),
}

impl AuditOutcome {
    pub fn without_end(may_be_running: bool) -> Self {
        if may_be_running { Self::Unfinished } else { Self::Failure(FailureCode::Interrupted) }
    }

    pub fn of(end: Option<&CallEnd>) -> Self {
        end.map_or(Self::Unfinished, |end| end.failure.map_or(Self::Ok, Self::Failure))
    }
}

impl FromStr for AuditOutcome {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(text.into_deserializer())
    }
}

impl std::fmt::Display for AuditOutcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Which threads and times to read. Times are those at which calls started.
pub(crate) struct AuditFilter {
    pub thread: Option<String>,
    pub since: Timestamp,
    pub until: Timestamp,
}

impl Journal {
    /// Hands over calls in the order they ended, then the unfinished ones. It holds only a page.
    pub async fn audit(
        &self,
        filter: AuditFilter,
        mut each: impl FnMut(AuditRecord),
    ) -> Result<()> {
        let AuditFilter { thread, since, until } = filter;
        let mut offer = |record: AuditRecord| {
            if (since..until).contains(&record.time) {
                each(record);
            }
        };
        let mut range = Range { thread, written_since: since, after: 0 };
        let mut unfinished = HashMap::<String, Decoder>::new();
        while let Some(page) = self.next_page(&mut range).await? {
            for batch in page {
                let mut decoder = unfinished.remove(&batch.thread).unwrap_or_default();
                let read = decoder.read(&batch.entries, |entry| {
                    if let Entry::CallEnded(call, end) = entry {
                        offer(AuditRecord::new(
                            &batch.thread,
                            batch.user.as_deref(),
                            &call,
                            Some(&end),
                        ));
                    }
                });
                read.with_context(|| damaged(&batch.thread))?;
                if decoder.unfinished().next().is_some() {
                    unfinished.insert(batch.thread, decoder);
                }
            }
        }
        for (name, decoder) in &unfinished {
            let Some(thread) = self.find(name, None).await? else { continue };
            let outcome = AuditOutcome::without_end(thread.may_be_running());
            for call in decoder.unfinished() {
                let record = AuditRecord::new(name, thread.user.as_deref(), call, None);
                offer(AuditRecord { outcome, ..record });
            }
        }
        Ok(())
    }
}
