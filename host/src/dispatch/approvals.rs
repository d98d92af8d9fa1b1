//! Gets a person's answer for a call: from the record, from the approver, or by parking it.

use anyhow::Result;
use serde_json::value::RawValue;

use super::{Halt, Session, memory::Answer};
use crate::{
    approval::{ApprovalRequest, Verdict},
    digest,
    journal::Entry,
    tool::Place,
};

/// All that an approval covers.
#[derive(serde::Serialize)]
pub(super) struct Subject<'a> {
    pub place: Place,
    pub tool: &'a str,
    pub digest: &'a str,
    pub arguments: &'a str,
    pub grants: Vec<String>,
    pub env: &'a [(String, String)],
}

impl Session {
    /// The calls that are parked, in the order of the thread.
    pub fn pending(&self) -> Vec<ApprovalRequest> {
        self.shared.present.lock().pending.values().cloned().collect()
    }

    /// Whether a call is waiting for the approver right now.
    pub fn is_asking(&self) -> bool {
        self.asking.try_lock().is_err()
    }

    /// Refuses the parked calls of a program that has ended without them.
    pub async fn withdraw(&self, item: u64) -> Result<()> {
        let places = Place::of_item(item)..Place::of_item(item + 1);
        let parked: Vec<_> =
            self.shared.present.lock().pending.range(places).map(|(_, r)| r.id.clone()).collect();
        for id in parked {
            self.answer(&id, false, "the program's end").await?;
        }
        Ok(())
    }

    /// Answers a parked call. An approval holds only if the call is still exactly the same.
    pub async fn answer(&self, id: &str, approved: bool, by: &str) -> Result<()> {
        self.thread()
            .append(Entry::ApprovalAnswered { id: id.into(), approved, by: by.into() })
            .await?;
        self.shared.present.lock().answer(id, &Answer { approved, by: by.into() });
        Ok(())
    }

    /// None if there is nobody to ask, and the thread cannot wait.
    pub(super) async fn seek_approval(
        &self,
        subject: Subject<'_>,
        reason: &str,
    ) -> Result<Option<Answer>, Halt> {
        let covered =
            serde_json::to_vec(&(self.thread().name(), &subject)).map_err(anyhow::Error::from)?;
        let id = digest::hex(covered)[..12].to_owned();
        if let Some(answer) = self.shared.present.lock().answer_to(subject.place, &id) {
            return Ok(Some(answer));
        }
        let redactor = self.shared.dispatcher.secrets.redactor();
        let arguments =
            redactor.map_or(subject.arguments.into(), |r| r.json(subject.arguments).into_owned());
        // The service's own tools may have arguments that are not JSON.
        let arguments = RawValue::from_string(arguments.clone())
            .or_else(|_| serde_json::value::to_raw_value(&arguments))
            .map_err(anyhow::Error::from)?;
        let (tool, grants, reason) = (subject.tool.into(), subject.grants, reason.into());
        let request = ApprovalRequest { id, tool, arguments, grants, reason };
        match self.ask_approver(subject.place, &request).await {
            None if self.thread().keeps_values() => self.park(subject.place, request).await,
            answer => Ok(answer),
        }
    }

    async fn ask_approver(&self, place: Place, request: &ApprovalRequest) -> Option<Answer> {
        let approver = self.approver()?;
        let _turn = self.asking.lock().await;
        let standing = (request.tool.clone(), request.reason.clone());
        let stands = self.shared.present.lock().standing_approvals.contains(&standing);
        let verdict = if stands { Verdict::Once } else { approver.decide(request).await };
        let mut present = self.shared.present.lock();
        match verdict {
            Verdict::Unanswered => return None,
            Verdict::ForRun => _ = present.standing_approvals.insert(standing),
            Verdict::Once | Verdict::No => {}
        }
        present.pending.remove(&place);
        Some(Answer { approved: verdict != Verdict::No, by: approver.name().into() })
    }

    async fn park<T>(&self, place: Place, request: ApprovalRequest) -> Result<T, Halt> {
        let earlier = self.shared.present.lock().park(place, request.clone());
        if earlier.is_none_or(|earlier| earlier.id != request.id) {
            self.thread().append(Entry::ApprovalAsked { place, request }).await?;
        }
        Err(Halt::Waiting)
    }
}
