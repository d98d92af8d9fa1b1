//! `POST /v1/responses`: decides which thread a request goes on with, and who may see the result.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Extension, Json,
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response, Sse, sse::KeepAlive},
};
use futures::StreamExt;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{
    Gateway,
    chain::{self, Chain, ResponseId},
    error::{ApiError, ApiResult},
    input::{Input, Resent},
    job::Job,
    request::Request,
    response,
    stream::Stream,
};
use crate::{
    agent::Run,
    auth::User,
    event::Status,
    journal::{Entry, Thread, ThreadError},
};

const PREVIOUS: &str = "previous_response_id";

/// A claimed thread, and the id of the response that it is about to get.
struct Opened {
    id: ResponseId,
    thread: Thread,
    entries: Vec<Entry>,
}

pub(super) async fn create(
    State(gateway): State<Arc<Gateway>>,
    Extension(user): Extension<User>,
    headers: HeaderMap,
    body: Body,
) -> ApiResult<Response> {
    let (place, body) = gateway.limiter.admit_with_body(&user, body).await?;
    let mut request = Request::parse(body, &gateway.host.config)?;
    if !gateway.host.journal.keeps_state() {
        if request.background {
            return Err(ApiError::unsupported("background", "it runs with `--state none`"));
        }
        request.store = false;
    }
    let Opened { id, thread, entries } = open(&gateway, &user, &mut request).await?;
    // An approver who answers for another caller neither sees nor changes that caller's run.
    let is_owner = thread.user() == Some(&user.0);
    if !is_owner {
        let Request { input, store, .. } = request;
        request = Request { input, store, background: true, ..Request::default() };
    }
    let Request { input, settings, model, mut echoed, background, stream, store, .. } = request;
    let run = match input {
        Input::Items(items) => Run::items(items),
        Input::Nothing => Run::resume(),
        Input::Answers(answers) => answers
            .iter()
            .fold(Run::resume(), |run, (id, approved)| run.answering(id, *approved, &user.0)),
    };
    let conversation = gateway.host.conversation_in(thread.clone(), entries);
    echoed.extend([("background".into(), json!(background)), ("store".into(), json!(store))]);
    let model = model.or_else(|| gateway.model_of(&conversation));
    let response = response::accepted(&id, model.as_deref(), echoed);
    let (stream, events) = stream.then(|| Stream::new(id.clone())).unzip();
    let job = Job {
        run: run.settings(settings).model(gateway.model(model.as_deref())),
        span: gateway.telemetry.traces.run_began(&headers, &id, model.as_deref()),
        response: response.clone(),
        inherited: None,
        id,
        thread,
        conversation,
        stream,
        place,
    };
    let gone = CancellationToken::new();
    let connected = gone.clone().drop_guard();
    let finished = job.start(&gateway, gone).await;
    let finished = finished.map_err(|error| if is_owner { error } else { for_approver(error) })?;
    if let Some(events) = events {
        let events = events.map(move |event| {
            let _connected = &connected;
            Ok::<_, Infallible>(event)
        });
        return Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response());
    }
    if background {
        return Ok(Json(response).into_response());
    }
    match finished.await.map_err(|_| response::interrupted())? {
        (response, None) => Ok(Json(response).into_response()),
        (response, Some(mut error)) => {
            error.message +=
                &format!(" (response {})", response["id"].as_str().unwrap_or_default());
            Err(error)
        }
    }
}

/// The cause may name calls that the owner has not handed over.
fn for_approver(error: ApiError) -> ApiError {
    if error.status != StatusCode::BAD_REQUEST {
        return error;
    }
    tracing::warn!(error = error.message, "an approver's answer was refused");
    ApiError::invalid(
        "input",
        "was answered already, or its call cannot run; the log has the cause",
    )
}

async fn open(gateway: &Gateway, user: &User, request: &mut Request) -> ApiResult<Opened> {
    if let Some(previous) = &request.previous {
        return open_after(gateway, user, previous, &request.input).await;
    }
    // A client's copy of a turn lacks the host's calls, which the model would then make again.
    if let Some(Resent { response, new }) = request.resent.take().filter(|_| request.store) {
        let new = Input::Items(new);
        if let Ok(opened) = open_after(gateway, user, &response.to_string(), &new).await {
            request.input = new;
            return Ok(opened);
        }
    }
    open_new(gateway, user, request.store, Vec::new()).await
}

async fn open_after(
    gateway: &Gateway,
    user: &User,
    previous: &str,
    input: &Input,
) -> ApiResult<Opened> {
    let missing = || ApiError::no_response(previous).about(PREVIOUS);
    let journal = &gateway.host.journal;
    let id = ResponseId::parse(previous).ok_or_else(missing)?;
    let answers = matches!(input, Input::Answers(_));
    if answers && !gateway.host.config.serve.is_approver(&user.0) {
        let message = "only a caller in `approvers` under `[serve]` may answer an approval";
        return Err(ApiError::new(StatusCode::FORBIDDEN, "permission_denied", message));
    }
    let owner = Some(&*user.0).filter(|_| !answers);
    journal
        .find(&id.thread, owner)
        .await?
        .filter(|info| info.door.is_none())
        .ok_or_else(missing)?;
    let (thread, entries) = match journal.claim(&id.thread, owner).await {
        Ok((thread, entries)) => (Some(thread), entries),
        Err(error) if matches!(error.downcast_ref(), Some(ThreadError::Busy(_))) => {
            (None, journal.outline(&id.thread, owner).await?.1)
        }
        Err(error) => return Err(error.into()),
    };
    let chain = Chain::of(&entries);
    let link = chain.get(id.number).ok_or_else(missing)?;
    let is_latest = id.number + 1 == chain.len();
    if let Input::Answers(answers) = input
        && !answers.iter().all(|(id, _)| was_asked(&entries, id))
    {
        let why = "answers an approval that the previous response did not ask for";
        return Err(ApiError::invalid("input", why));
    }
    let in_background = !link.has_ended() && link.object(true)?["background"] == true;
    match thread {
        Some(thread) if is_latest && !in_background => {
            Ok(Opened { id: ResponseId { number: chain.len(), ..id }, thread, entries })
        }
        // Only an answered thread can be copied: any other has calls that must not run twice.
        _ if matches!(link.status, Some(Status::Completed | Status::Refused))
            && matches!(input, Input::Items(_)) =>
        {
            open_new(gateway, user, true, chain::branch(&entries, link)).await
        }
        _ if is_latest => Err(ApiError::conflict("that response is in progress").about(PREVIOUS)),
        _ => {
            let next = ResponseId { number: id.number + 1, ..id };
            Err(ApiError::conflict(format!("that response was continued as {next}"))
                .about(PREVIOUS))
        }
    }
}

/// The id of an approval is what shows that its thread's owner handed it over.
fn was_asked(entries: &[Entry], id: &str) -> bool {
    entries
        .iter()
        .any(|entry| matches!(entry, Entry::ApprovalAsked { request, .. } if request.id == id))
}

async fn open_new(
    gateway: &Gateway,
    User(user): &User,
    store: bool,
    entries: Vec<Entry>,
) -> ApiResult<Opened> {
    let (id, journal) = (ResponseId::new(), &gateway.host.journal);
    let thread = match store {
        true => journal.claim(&id.thread, Some(user)).await?.0,
        false => journal.audit_only_named(id.thread.clone(), "serve", Some(user)),
    };
    for entry in &entries {
        thread.append(entry.clone()).await?;
    }
    Ok(Opened { id, thread, entries })
}
