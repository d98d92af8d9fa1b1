//! One response's run, from being accepted to the record of its end.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{
    Gateway,
    chain::ResponseId,
    error::{ApiError, ApiResult},
    limits::Place,
    response,
    stream::Stream,
    traces::Span,
};
use crate::{
    agent::{Conversation, Reply, Run, Running},
    event::{Event, Usage},
    journal::{Entry, ServedEntry, Thread, ThreadError},
    responses::item,
};

pub(super) struct Job {
    pub id: ResponseId,
    pub thread: Thread,
    pub conversation: Conversation,
    pub run: Run,
    /// The response object as it was accepted.
    pub response: Value,
    /// What a replica that died had already used, if this is its run.
    pub inherited: Option<Usage>,
    pub stream: Option<Stream>,
    pub span: Span,
    pub place: Place,
}

/// The finished response, and the error if it is a failure.
pub(super) type Finished = (Value, Option<ApiError>);

enum End {
    Replied(Box<Reply>),
    Cancelled,
    Broken(anyhow::Error),
    /// This process stops driving it, and another may go on.
    Left,
}

impl Job {
    /// Returns once its input is on record. A foreground run stops when its client is `gone`.
    pub async fn start(
        self,
        gateway: &Arc<Gateway>,
        gone: CancellationToken,
    ) -> ApiResult<oneshot::Receiver<Finished>> {
        let ((accept, accepted), (finish, finished)) = (oneshot::channel(), oneshot::channel());
        let job = self.drive(gateway.clone(), gone, accept);
        gateway.jobs.spawn(async move { job.await.map(|finished| _ = finish.send(finished)) });
        accepted.await.map_err(|_| response::interrupted())??;
        Ok(finished)
    }

    async fn drive(
        self,
        gateway: Arc<Gateway>,
        gone: CancellationToken,
        accept: oneshot::Sender<Result<()>>,
    ) -> Option<Finished> {
        let Self { id, thread, mut conversation, run, mut response, inherited, .. } = self;
        let (stream, span, _place) =
            (self.stream.map(Mutex::new).map(Arc::new), self.span, self.place);
        let (live, watcher) = (stream.clone(), gateway.telemetry.listener(span.clone()));
        let run = run.served().listener(Arc::new(move |event: &Event<'_>| {
            live.iter().for_each(|stream| stream.lock().observe(event));
            watcher(event);
        }));
        let begun = begin(&mut conversation, run, &thread, &response, inherited.is_none());
        let running = match begun.await {
            Ok(running) => running,
            Err(error) => return accept.send(Err(error)).ok().and(None),
        };
        _ = accept.send(Ok(()));
        let (background, structured) = (response["background"] == true, running.is_structured());
        stream.iter().for_each(|stream| stream.lock().begin(&response, structured));

        let _counted = gateway.telemetry.metrics.running();
        let end = tokio::select! {
            biased;
            () = thread.cancelled(), if background => End::Cancelled,
            () = gone.cancelled(), if !background => End::Cancelled,
            () = gateway.stop.cancelled() => End::Left,
            replied = running.finish() => End::of(replied, &id),
        };
        let is_over = !matches!(end, End::Left);
        let (mut changes, mut error) = match end {
            End::Replied(mut reply) => {
                reply.usage += inherited.unwrap_or_default();
                response::ended(&reply, &id, structured)
            }
            End::Cancelled => (response::cancelled(), None),
            End::Broken(error) => failure(host_error(&error)),
            // It has not failed: another replica goes on with it.
            End::Left if background => return None,
            End::Left => failure(response::interrupted()),
        };
        stream.iter().for_each(|stream| stream.lock().name_answer(&mut changes));
        let recorded = if is_over { record_end(&thread, &changes).await } else { Ok(()) };
        response::update(&mut response, changes);
        if let Err(unrecorded) = recorded {
            (changes, error) = failure(host_error(&unrecorded));
            response::update(&mut response, changes);
        }
        // The claim goes first, so that the client's next request finds the thread free, on any replica.
        let is_claimed = thread.keeps_values();
        drop((conversation, thread));
        if is_claimed {
            _ = gateway.host.journal.settle().await;
        }
        gateway.telemetry.run_ended(&span, &response);
        stream.iter().for_each(|stream| stream.lock().end(&response));
        Some((response, error))
    }
}

impl End {
    fn of(replied: Result<Reply>, id: &ResponseId) -> Self {
        match replied {
            Ok(reply) => Self::Replied(reply.into()),
            Err(error) if error.is::<ThreadError>() => {
                tracing::warn!(response = %id, error = format!("{error:#}"), "a run was lost");
                Self::Left
            }
            Err(error) => Self::Broken(error),
        }
    }
}

/// Checks the run, and puts it on record with its input.
async fn begin<'a>(
    conversation: &'a mut Conversation,
    run: Run,
    thread: &Thread,
    response: &Value,
    is_new: bool,
) -> Result<Running<'a>> {
    let mut running = conversation.prepare(run)?;
    if is_new {
        thread.append(Entry::Served(ServedEntry::Accepted { response: item(response) })).await?;
    }
    running.begin().await?;
    // Only now, so that a run which another replica picks up always has its input.
    let background = response["background"] == true;
    thread.set_background(background)?;
    if background { thread.sync().await } else { thread.flush().await }?;
    Ok(running)
}

pub(super) async fn record_end(thread: &Thread, changes: &Value) -> Result<()> {
    thread.append(Entry::Served(ServedEntry::Ended { changes: item(changes) })).await?;
    thread.set_background(false)?;
    thread.flush().await
}

fn failure(error: ApiError) -> (Value, Option<ApiError>) {
    (response::failed(&error), Some(error))
}

/// Once a run has begun, even a usage error is the operator's to read.
fn host_error(error: &anyhow::Error) -> ApiError {
    anyhow::anyhow!("{error:#}").into()
}
