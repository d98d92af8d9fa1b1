//! Asking a person whether a call may run.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// A call that runs only if a person agrees.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ApprovalRequest {
    /// Stands for this call alone: its place, plugin digest, arguments and grants.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// The exact arguments. They are the model's, so escape them before showing them.
    pub arguments: Box<RawValue>,
    /// What the call could touch, a line each.
    pub grants: Vec<String>,
    /// The rule that asks.
    pub reason: String,
}

/// A person's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// This call may run.
    Once,
    /// So may the tool's later calls in this run, when the same rules ask.
    ForRun,
    /// It may not run.
    No,
    /// Nobody answered, so it goes as it would with no approver.
    Unanswered,
}

/// Decides on calls that need approval. The call holds no sandbox while it thinks.
#[async_trait]
pub trait Approver: Send + Sync {
    /// Who answers, for the audit log.
    fn name(&self) -> &str;

    /// Answers one request.
    async fn decide(&self, request: &ApprovalRequest) -> Verdict;
}
