//! The response object: how it starts, and what the end of its run changes in it.

use axum::http::StatusCode;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::{chain::ResponseId, error::ApiError};
use crate::{
    agent::{Cause, Reply},
    event::{Status, Usage},
    responses::{End, Object},
};

/// The `server_label` of the approval requests that the host makes.
const LABEL: &str = "ptc-host";
/// A program can fail a hundred thousand calls.
const MOST_FAILURES_LISTED: usize = 20;

pub(super) fn accepted(id: &ResponseId, model: Option<&str>, echoed: Map<String, Value>) -> Value {
    let mut response = json!({
        "id": id.to_string(), "object": "response", "created_at": Timestamp::now().as_second(),
        "status": "in_progress", "model": model.unwrap_or_default(), "output": [],
        "error": null, "incomplete_details": null, "usage": null,
        "background": false, "store": true, "previous_response_id": null, "instructions": null,
        "tools": [], "tool_choice": "auto", "parallel_tool_calls": true, "metadata": {},
        "temperature": null, "top_p": null,
    });
    update(&mut response, echoed.into());
    response
}

pub(super) fn update(response: &mut Value, changes: Value) {
    if let (Value::Object(response), Value::Object(changes)) = (response, changes) {
        response.extend(changes);
    }
}

pub(super) fn cancelled() -> Value {
    json!({"status": "cancelled"})
}

pub(super) fn failed(error: &ApiError) -> Value {
    json!({"status": "failed", "error": {"code": error.code, "message": error.message}})
}

pub(super) fn interrupted() -> ApiError {
    let message = "the server stopped before the run ended";
    ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "server_error", message)
}

/// What a reply changes, and the error if it is a failure.
pub(super) fn ended(reply: &Reply, id: &ResponseId, structured: bool) -> (Value, Option<ApiError>) {
    let failures = || reply.calls.iter().filter(|call| call.code.is_some());
    let mut changes = json!({
        "status": "completed",
        "completed_at": Timestamp::now().as_second(),
        "output": output(reply, id, structured),
        "usage": usage(reply.usage),
        "host_calls": {
            "total": reply.calls.len(),
            "failed": failures().count(),
            "failures": failures().take(MOST_FAILURES_LISTED).collect::<Vec<_>>(),
        },
    });
    let error = error(reply);
    let incomplete =
        |reason| json!({"status": "incomplete", "incomplete_details": {"reason": reason}});
    match (&error, reply.status) {
        (Some(error), _) => update(&mut changes, failed(error)),
        (None, Status::Incomplete) => update(&mut changes, incomplete(reason_for_cut(reply))),
        (None, Status::Filtered) => update(&mut changes, incomplete("content_filter")),
        _ => {}
    }
    (changes, error)
}

fn reason_for_cut(reply: &Reply) -> &str {
    match &reply.cause {
        Some(Cause::Cut(reason)) if reason != End::NO_REASON => reason,
        _ => End::TOKEN_LIMIT,
    }
}

fn error(reply: &Reply) -> Option<ApiError> {
    let why = reply.error.as_deref().unwrap_or_default();
    // The lines after the first are hints for the operator.
    let told = why.lines().next().unwrap_or_default();
    let (status, code, message) = match (reply.status, reply.http_status) {
        _ if matches!(reply.cause, Some(Cause::Throttled)) => (
            StatusCode::TOO_MANY_REQUESTS,
            "rate_limit_exceeded",
            "the model's rate limit is reached",
        ),
        _ if matches!(reply.cause, Some(Cause::TooLong)) => (
            StatusCode::BAD_REQUEST,
            "context_length_exceeded",
            "the conversation does not fit the model; shorten it, or let `truncation: auto` leave \
             out its oldest turns",
        ),
        (Status::OutOfBudget, _) => (StatusCode::UNPROCESSABLE_ENTITY, "out_of_budget", told),
        (Status::Filtered, Some(400)) => (StatusCode::BAD_REQUEST, "content_filter", told),
        (Status::Failed, Some(400)) => (StatusCode::BAD_REQUEST, "invalid_prompt", told),
        (Status::Failed, Some(404)) => {
            (StatusCode::NOT_FOUND, "model_not_found", "the service has no such model")
        }
        (Status::Failed, None) if reply.answer.is_some() => {
            (StatusCode::BAD_GATEWAY, "server_error", told)
        }
        // Its words may name the operator's endpoint, tenant or key.
        (Status::Failed, _) => {
            (StatusCode::BAD_GATEWAY, "server_error", "the model failed; the server's log says why")
        }
        _ => return None,
    };
    tracing::warn!(thread = reply.thread, error = why, "a run failed");
    Some(ApiError::new(status, code, message))
}

fn output(reply: &Reply, id: &ResponseId, structured: bool) -> Vec<Value> {
    let items: Vec<_> = reply.output.iter().map(|item| Object::of(item)).collect();
    let (messages, calls): (Vec<_>, Vec<_>) = items.iter().partition(|it| it.kind() == "message");
    let part = match (reply.status, &reply.answer) {
        (Status::Refused, Some(refusal)) => json!({"type": "refusal", "refusal": refusal}),
        // This is the text that was held to the schema.
        (_, Some(answer)) if structured => text_part(answer, Vec::new()),
        _ => joined(&messages),
    };
    let status = if reply.status == Status::Incomplete { "incomplete" } else { "completed" };
    let misfits = structured && reply.status == Status::Failed;
    let message =
        (!messages.is_empty() && !misfits).then(|| message(&id.message(0), status, vec![part]));
    let calls = calls.into_iter().enumerate().map(|(index, call)| {
        json!({
            "type": "function_call", "id": id.call(index), "status": "completed",
            "call_id": call.text("call_id"), "name": call.text("name"),
            "arguments": call.text("arguments"),
        })
    });
    let approvals = reply.pending.iter().map(|request| {
        json!({
            "type": "mcp_approval_request", "id": request.id, "server_label": LABEL,
            "name": request.tool, "arguments": request.arguments.get(), "reason": request.reason,
        })
    });
    message.into_iter().chain(calls).chain(approvals).collect()
}

/// All the text as one part, which is how it was streamed.
fn joined(messages: &[&Object<'_>]) -> Value {
    let (mut text, mut annotations) = (String::new(), Vec::new());
    for part in messages.iter().flat_map(|message| message.objects("content")) {
        let offset = text.chars().count() as u64;
        for raw in part.list("annotations") {
            let mut note: Map<_, _> = serde_json::from_str(raw.get()).unwrap_or_default();
            for key in ["index", "start_index", "end_index"] {
                if let Some(index) = note.get(key).and_then(Value::as_u64) {
                    note.insert(key.into(), index.saturating_add(offset).into());
                }
            }
            annotations.push(note.into());
        }
        text += &part.text("text").unwrap_or_default();
    }
    // Some local servers give a message's content as a plain string.
    if text.is_empty() {
        text = messages.iter().map(|message| message.message_text()).collect();
    }
    text_part(&text, annotations)
}

pub(super) fn message(id: &str, status: &str, content: Vec<Value>) -> Value {
    json!({"type": "message", "id": id, "status": status, "role": "assistant", "content": content})
}

pub(super) fn text_part(text: &str, annotations: Vec<Value>) -> Value {
    json!({"type": "output_text", "text": text, "annotations": annotations, "logprobs": []})
}

fn usage(usage: Usage) -> Value {
    json!({
        "input_tokens": usage.input_tokens,
        "input_tokens_details": {"cached_tokens": usage.cached_tokens, "cache_write_tokens": usage.cache_write_tokens},
        "output_tokens": usage.output_tokens,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        "total_tokens": usage.total_tokens,
    })
}
