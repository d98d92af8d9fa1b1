//! Retrieves, cancels and deletes a caller's own responses. Another's do not exist for it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{
    Extension, Json,
    extract::{Path, Query, State},
};
use serde_json::{Value, json};

use super::{
    Gateway,
    chain::{Chain, ResponseId},
    error::{ApiError, ApiResult},
};
use crate::{
    auth::User,
    journal::{Entry, ServedEntry, ThreadError},
};

/// Another replica sees a request to cancel within a second.
const LOOKS_FOR_CANCELLING: usize = 50;
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

pub(super) async fn retrieve(
    State(gateway): State<Arc<Gateway>>,
    Extension(user): Extension<User>,
    Path(id): Path<String>,
    Query(query): Query<HashMap<String, String>>,
) -> ApiResult<Json<Value>> {
    let honoured =
        |name: &str, value: &str| name == "api-version" || (name, value) == ("stream", "false");
    match query.iter().find(|(name, value)| !honoured(name, value)) {
        Some((name, _)) => Err(ApiError::unsupported(name, "ask again until `status` is final")),
        None => Ok(Json(find(&gateway, &user, &id).await?.1)),
    }
}

pub(super) async fn cancel(
    State(gateway): State<Arc<Gateway>>,
    Extension(user): Extension<User>,
    Path(id): Path<String>,
) -> ApiResult<Json<Value>> {
    let (found, mut response) = find(&gateway, &user, &id).await?;
    if response["background"] != true {
        let why = "was false, so the response cannot be cancelled; close its connection instead";
        return Err(ApiError::invalid("background", why));
    }
    if is_running(&response) {
        gateway.host.journal.request_cancel(&found.thread, Some(&user.0)).await?;
    }
    for _ in 0..LOOKS_FOR_CANCELLING {
        if !is_running(&response) {
            break;
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
        response = find(&gateway, &user, &id).await?.1;
    }
    Ok(Json(response))
}

/// The thread stays, since it is also the audit log, which no caller may erase.
pub(super) async fn delete(
    State(gateway): State<Arc<Gateway>>,
    Extension(user): Extension<User>,
    Path(id): Path<String>,
) -> ApiResult<Json<Value>> {
    let (ResponseId { thread, number }, response) = find(&gateway, &user, &id).await?;
    if is_running(&response) {
        return Err(ApiError::conflict("that response is in progress; cancel it first"));
    }
    let (thread, _) = gateway.host.journal.claim(&thread, Some(&user.0)).await?;
    thread.append(Entry::Served(ServedEntry::Deleted { number })).await?;
    thread.sync().await?;
    Ok(Json(json!({"id": id, "object": "response", "deleted": true})))
}

async fn find(gateway: &Gateway, User(user): &User, text: &str) -> ApiResult<(ResponseId, Value)> {
    let missing = || ApiError::no_response(text);
    let id = ResponseId::parse(text).ok_or_else(missing)?;
    let read = gateway.host.journal.outline(&id.thread, Some(user)).await;
    let (info, entries) = read.map_err(|error| match error.downcast_ref() {
        Some(ThreadError::NotFound(_)) => missing(),
        _ => error.into(),
    })?;
    let chain = Chain::of(&entries);
    let running = id.number + 1 == chain.len() && (info.driven || info.background);
    let response = chain.get(id.number).ok_or_else(missing)?.object(running)?;
    Ok((id, response))
}

fn is_running(response: &Value) -> bool {
    response["status"] == "in_progress"
}
