//! Gets a person's answer for a call: from the record, from the approver, or by parking it.

use anyhow::Result;
use serde_json::value::RawValue;

use super::{Halt, Session, memory::Answer};
use crate::{
    approval::{ApprovalRequest, Verdict},
    digest,
    journal::Entry,
    tool::{Call, Caller, Place},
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

    /// Refuses the parked calls in `item`, which will never be reached. False if it has none.
    pub async fn withdraw(&self, item: u64, caller: Caller, by: &str) -> Result<bool> {
        let places = Place::of_item(item)..Place::of_item(item + 1);
        let parked: Vec<_> = {
            let present = self.shared.present.lock();
            present.pending.range(places).map(|(place, it)| (*place, it.clone())).collect()
        };
        for (place, ApprovalRequest { id, tool, arguments, reason, .. }) in &parked {
            self.answer(id, false, by).await?;
            let (tool, arguments) = (tool.clone(), arguments.get().into());
            self.record_lapse(&Call { place: *place, caller, tool, arguments }, reason, by).await?;
        }
        Ok(!parked.is_empty())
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
        if !self.thread().keeps_values() {
            return Ok(self.ask_approver(&request).await);
        }
        let has_waited = self.shared.present.lock().asked(subject.place).is_some();
        if let Some(approver) = self.approver().filter(|_| !has_waited && self.stands(&request)) {
            return Ok(Some(Answer { approved: true, by: approver.name().into() }));
        }
        // Before anyone is asked, so that the call still waits if this process is stopped.
        self.park(subject.place, &request).await?;
        let answer = self.ask_approver(&request).await.ok_or(Halt::Waiting)?;
        self.answer(&request.id, answer.approved, &answer.by).await?;
        Ok(Some(answer))
    }

    fn stands(&self, ApprovalRequest { tool, reason, .. }: &ApprovalRequest) -> bool {
        self.shared.present.lock().standing_approvals.contains(&(tool.clone(), reason.clone()))
    }

    async fn ask_approver(&self, request: &ApprovalRequest) -> Option<Answer> {
        let approver = self.approver()?;
        let _turn = self.asking.lock().await;
        let verdict =
            if self.stands(request) { Verdict::Once } else { approver.decide(request).await };
        if verdict == Verdict::ForRun {
            let standing = (request.tool.clone(), request.reason.clone());
            self.shared.present.lock().standing_approvals.insert(standing);
        }
        let answer = Answer { approved: verdict != Verdict::No, by: approver.name().into() };
        (verdict != Verdict::Unanswered).then_some(answer)
    }

    async fn park(&self, place: Place, request: &ApprovalRequest) -> Result<()> {
        let earlier = self.shared.present.lock().park(place, request.clone());
        if earlier.is_none_or(|earlier| earlier.id != request.id) {
            self.thread().append(Entry::ApprovalAsked { place, request: request.clone() }).await?;
        }
        Ok(())
    }
}
