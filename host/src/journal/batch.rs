//! The stored form of entries: a JSON array for each write to a thread.
//!
//! A row for each entry would cost more than the call it records. Calls are also stored briefly:
//! an end names its start, a batch spells out each plugin once, and a call with nothing unusual is
//! an array of its first fields, whose order is therefore part of the format.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    mem,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};

use super::{CallEnd, CallRecord, Decision, Entry};
use crate::tool::{Caller, FailureCode, Outcome, Place, Source};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stored<'a> {
    /// What this number means, for the rest of the batch or until it is given again.
    Source(usize, Cow<'a, Source>),
    Start(#[serde(serialize_with = "Call::briefly")] Call<'a>),
    /// The end of the call last started at this item and step, perhaps in an earlier batch.
    End(u64, u64, #[serde(serialize_with = "End::briefly")] End<'a>),
    /// An end with no start to refer to.
    Whole(Call<'a>, End<'a>),
    Entry(Cow<'a, Entry>),
}

#[derive(Serialize, Deserialize)]
struct Call<'a> {
    place: (u64, u64),
    /// Microseconds since 1970.
    at: i64,
    tool: Cow<'a, str>,
    source: Option<usize>,
    bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    program: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "is_false")]
    effectful: bool,
    #[serde(default = "allowed")]
    decision: Decision,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rule: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    approver: Option<Cow<'a, str>>,
}

#[derive(Serialize, Deserialize)]
struct End<'a> {
    nanos: u64,
    bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<Cow<'a, Outcome>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failure: Option<FailureCode>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    origins: Cow<'a, [String]>,
    #[serde(default, skip_serializing_if = "is_false")]
    private: bool,
}

fn allowed() -> Decision {
    Decision::Allowed
}

fn is_false(flag: &bool) -> bool {
    !flag
}

impl<'a> Call<'a> {
    fn new(call: &'a CallRecord, source: Option<usize>) -> Self {
        Self {
            place: (call.place.item, call.place.step),
            program: call.program(),
            at: call.at.as_microsecond(),
            tool: call.tool.as_str().into(),
            source,
            effectful: call.effectful,
            decision: call.decision,
            rule: call.rule.as_deref().map(Cow::from),
            approver: call.approver.as_deref().map(Cow::from),
            bytes: call.argument_bytes,
            arguments: call.arguments.clone(),
        }
    }

    fn briefly<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self {
                place,
                at,
                tool,
                source,
                bytes,
                program,
                arguments,
                effectful: false,
                decision: Decision::Allowed,
                rule: None,
                approver: None,
            } => (place, at, tool, source, bytes, program, arguments).serialize(out),
            _ => self.serialize(out),
        }
    }

    fn restore(self, sources: &HashMap<usize, Arc<Source>>) -> Result<Arc<CallRecord>> {
        let source = self.source.map(|n| sources.get(&n).context("a call's plugin is missing"));
        Ok(Arc::new(CallRecord {
            place: Place { item: self.place.0, step: self.place.1 },
            caller: self.program.map_or(Caller::Direct, Caller::Program),
            at: Timestamp::from_microsecond(self.at)?,
            tool: self.tool.into(),
            source: source.transpose()?.cloned(),
            effectful: self.effectful,
            decision: self.decision,
            rule: self.rule.map(String::from),
            approver: self.approver.map(String::from),
            argument_bytes: self.bytes,
            arguments: self.arguments,
        }))
    }
}

impl<'a> End<'a> {
    fn new(end: &'a CallEnd) -> Self {
        Self {
            nanos: end.elapsed.as_nanos().try_into().unwrap_or(u64::MAX),
            failure: end.failure,
            bytes: end.output_bytes,
            origins: end.origins.as_slice().into(),
            private: end.private,
            outcome: end.outcome.as_ref().map(Cow::Borrowed),
        }
    }

    fn briefly<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self { nanos, bytes, outcome, failure: None, origins, private: false }
                if origins.is_empty() =>
            {
                (nanos, bytes, outcome).serialize(out)
            }
            _ => self.serialize(out),
        }
    }

    fn restore(self) -> CallEnd {
        CallEnd {
            elapsed: Duration::from_nanos(self.nanos),
            failure: self.failure,
            output_bytes: self.bytes,
            origins: self.origins.into(),
            private: self.private,
            outcome: self.outcome.map(Cow::into_owned),
        }
    }
}

/// Builds the batches of one thread.
#[derive(Default)]
pub(super) struct Encoder {
    json: Vec<u8>,
    sources: Vec<Arc<Source>>,
    started: BTreeMap<Place, Arc<CallRecord>>,
}

impl Encoder {
    /// Returns how many bytes it added.
    pub fn push(&mut self, entry: &Entry) -> usize {
        let before = self.json.len();
        let stored = match entry {
            Entry::CallStarted(call) => {
                self.started.insert(call.place, call.clone());
                Stored::Start(self.call(call))
            }
            Entry::CallEnded(call, end) => match self.started.remove(&call.place) {
                Some(started) if Arc::ptr_eq(&started, call) => {
                    Stored::End(call.place.item, call.place.step, End::new(end))
                }
                _ => Stored::Whole(self.call(call), End::new(end)),
            },
            other => Stored::Entry(Cow::Borrowed(other)),
        };
        self.write(&stored);
        self.json.len() - before
    }

    /// The batch so far, unless it is empty.
    pub fn take(&mut self) -> Option<Vec<u8>> {
        self.sources.clear();
        // A call that was abandoned never ends, and nobody else holds its record.
        self.started.retain(|_, call| Arc::strong_count(call) > 1);
        *self.json.last_mut()? = b']';
        Some(mem::take(&mut self.json))
    }

    /// Makes later ends whole, for a thread whose batches so far can be deleted under it.
    pub fn forget_starts(&mut self) {
        self.started.clear();
    }

    /// Puts a batch that was taken back in front of what has come since.
    pub fn put_back(&mut self, mut batch: Vec<u8>) {
        batch.pop();
        batch.push(b',');
        batch.extend(self.json.drain(..).skip(1));
        self.json = batch;
    }

    fn call<'a>(&mut self, call: &'a CallRecord) -> Call<'a> {
        Call::new(call, call.source.as_ref().map(|source| self.number(source)))
    }

    fn number(&mut self, source: &Arc<Source>) -> usize {
        self.sources.iter().rposition(|known| Arc::ptr_eq(known, source)).unwrap_or_else(|| {
            let number = self.sources.len();
            self.write(&Stored::Source(number, Cow::Borrowed(source)));
            self.sources.push(source.clone());
            number
        })
    }

    fn write(&mut self, stored: &Stored<'_>) {
        if self.json.is_empty() {
            self.json.push(b'[');
        }
        serde_json::to_writer(&mut self.json, stored).expect("entries have only text for keys");
        self.json.push(b',');
    }
}

/// Reads the batches of one thread, in order.
#[derive(Default)]
pub(super) struct Decoder {
    started: HashMap<Place, Arc<CallRecord>>,
    /// Starts that a resumed thread repeated.
    superseded: Vec<Arc<CallRecord>>,
}

impl Decoder {
    /// Skips the end of a call whose start was in a batch that it was not shown.
    pub fn read(&mut self, batch: &[u8], mut each: impl FnMut(Entry)) -> Result<()> {
        let mut sources = HashMap::new();
        for stored in serde_json::from_slice::<Vec<Stored<'_>>>(batch)? {
            match stored {
                Stored::Source(number, source) => {
                    _ = sources.insert(number, source.into_owned().into())
                }
                Stored::Start(call) => {
                    let call = call.restore(&sources)?;
                    self.superseded.extend(self.started.insert(call.place, call.clone()));
                    each(Entry::CallStarted(call));
                }
                Stored::End(item, step, end) => {
                    if let Some(call) = self.started.remove(&Place { item, step }) {
                        each(Entry::CallEnded(call, end.restore()));
                    }
                }
                Stored::Whole(call, end) => {
                    let call = call.restore(&sources)?;
                    let earlier = self.started.remove(&call.place);
                    self.superseded.extend(earlier.filter(|earlier| earlier.at != call.at));
                    each(Entry::CallEnded(call, end.restore()));
                }
                Stored::Entry(entry) => each(entry.into_owned()),
            }
        }
        Ok(())
    }

    /// The calls that have a start and, so far, no end.
    pub fn unfinished(&self) -> impl Iterator<Item = &Arc<CallRecord>> {
        self.superseded.iter().chain(self.started.values())
    }
}
