//! Takes over the background runs of replicas that have died. The journal decides who gets each.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, anyhow};
use axum::http::{HeaderMap, StatusCode};
use tokio_util::sync::CancellationToken;

use super::{
    Gateway,
    chain::{Chain, ResponseId},
    job::{Job, record_end},
    response,
};
use crate::{
    agent::Run,
    auth::User,
    journal::{ThreadError, ThreadInfo},
};

const BETWEEN_LOOKS: Duration = Duration::from_secs(1);
/// A run that outlives this many of its drivers may be what kills them.
const MOST_ATTEMPTS: usize = 10;

/// Goes on until it is dropped.
pub(super) async fn watch(gateway: Arc<Gateway>) {
    loop {
        let threads = gateway.host.journal.abandoned().await.unwrap_or_else(|error| {
            tracing::warn!(error = format!("{error:#}"), "cannot look for abandoned runs");
            Vec::new()
        });
        for info in threads {
            if let Err(error) = take_over(&gateway, &info).await
                && !matches!(error.downcast_ref(), Some(ThreadError::Busy(_)))
            {
                let error = format!("{error:#}");
                tracing::warn!(thread = info.name, error, "cannot take over a run");
            }
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
}

async fn take_over(gateway: &Arc<Gateway>, info: &ThreadInfo) -> Result<()> {
    let user = User(info.user.as_deref().unwrap_or_default().into());
    // With no room here, it is left for another replica or a later look.
    let Ok(place) = gateway.limiter.admit(&user) else { return Ok(()) };
    let (thread, entries) = gateway.host.journal.claim(&info.name, None).await?;
    let chain = Chain::of(&entries);
    let id = ResponseId { thread: info.name.clone(), number: chain.len().saturating_sub(1) };
    let Some(link) = chain.get(id.number).filter(|link| !link.has_ended()) else {
        return thread.set_background(false);
    };
    if link.attempts >= MOST_ATTEMPTS {
        return record_end(&thread, &response::failed(&response::interrupted())).await;
    }
    tracing::info!(response = %id, "taking over a background run");
    let conversation = gateway.host.conversation_in(thread.clone(), entries);
    let model = gateway.model_of(&conversation);
    let job = Job {
        run: Run::resume().model(gateway.model(model.as_deref())),
        span: gateway.telemetry.traces.run_began(&HeaderMap::new(), &id, model.as_deref()),
        response: link.object(true)?,
        inherited: Some(link.usage),
        stream: None,
        id,
        thread: thread.clone(),
        conversation,
        place,
    };
    let Err(refusal) = job.start(gateway, CancellationToken::new()).await else { return Ok(()) };
    // Such as its tools being gone: another look would find the same. Its owner can resume it.
    if refusal.status == StatusCode::BAD_REQUEST {
        record_end(&thread, &response::failed(&response::interrupted())).await?;
    }
    Err(anyhow!(refusal.message))
}
