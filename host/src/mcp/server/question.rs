//! One request for approval, as a form for a client to show.

use std::time::Duration;

use async_trait::async_trait;
use rmcp::{
    Peer, RoleServer,
    model::{
        CancelledNotificationParam, ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult,
        ElicitationAction, ElicitationSchema, RequestId, ServerRequest,
    },
    service::PeerRequestOptions,
};
use tokio::sync::{mpsc, oneshot};

use crate::{
    approval::{ApprovalRequest, Approver, Verdict},
    text::one_line,
};

/// How long a person has to answer.
pub(super) const PATIENCE: Duration = Duration::from_secs(600);

/// Dropping it leaves it unanswered.
pub(super) struct Question {
    request: ApprovalRequest,
    verdict: oneshot::Sender<Verdict>,
}

impl Question {
    /// A form with no fields: the person accepts or declines.
    pub fn form(&self) -> ElicitRequest {
        let ApprovalRequest { tool, arguments, grants, reason, .. } = &self.request;
        let mut lines = vec![format!("Allow `{tool}`?"), format!("Arguments: {}", arguments.get())];
        lines.extend(grants.iter().map(|grant| format!("It can touch: {grant}")));
        lines.push(format!("Asked because: {reason}"));
        ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: lines.iter().map(|line| one_line(line)).collect::<Vec<_>>().join("\n"),
            requested_schema: ElicitationSchema::new(Default::default()),
        })
    }

    pub fn answer(self, reply: &ElicitResult) {
        let accepted = reply.action == ElicitationAction::Accept;
        _ = self.verdict.send(if accepted { Verdict::Once } else { Verdict::No });
    }

    /// Asks in a request of the server's own. Dropping the future takes the form away.
    pub async fn put_to(self, client: &Peer<RoleServer>) {
        let (form, options) = (self.form(), PeerRequestOptions::with_timeout(PATIENCE));
        let sent = client.send_cancellable_request(ServerRequest::ElicitRequest(form), options);
        let Ok(request) = sent.await else { return };
        let mut shown = Shown { client: client.clone(), request: Some(request.id.clone()) };
        let reply = request.await_response().await;
        shown.request = None;
        if let Ok(ClientResult::ElicitResult(reply)) = reply {
            self.answer(&reply);
        }
    }
}

struct Shown {
    client: Peer<RoleServer>,
    /// None once it has ended.
    request: Option<RequestId>,
}

impl Drop for Shown {
    fn drop(&mut self) {
        if let Some(id) = self.request.take() {
            let (client, why) = (self.client.clone(), "the call has ended".into());
            let cancelled = CancelledNotificationParam::new(Some(id), Some(why));
            tokio::spawn(async move { client.notify_cancelled(cancelled).await });
        }
    }
}

pub(super) struct Asker {
    pub name: String,
    pub sender: mpsc::UnboundedSender<Question>,
}

#[async_trait]
impl Approver for Asker {
    fn name(&self) -> &str {
        &self.name
    }

    async fn decide(&self, request: &ApprovalRequest) -> Verdict {
        let (verdict, given) = oneshot::channel();
        _ = self.sender.send(Question { request: request.clone(), verdict });
        given.await.unwrap_or(Verdict::Unanswered)
    }
}
