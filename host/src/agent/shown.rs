//! The items that answer calls, and how much of a result goes in one.

use std::borrow::Cow;

use bytesize::ByteSize;
use serde_json::{Value, json};

use super::{
    open::{CallKind, OpenCall},
    wire::LONGEST_TEXT,
};
use crate::{
    config::ModelConfig,
    responses::{Item, Object, item},
    text::shorten,
    tool::{Caller, FailureCode, Image, Outcome, Output, ToolFailure},
};

const IMAGE_TYPES: &[&str] = &["image/png", "image/jpeg", "image/gif", "image/webp"];

/// Why an output cannot be what the call gave.
pub(super) const BLOCKED: &str =
    "The call ran, but the service's content filter blocked its output.";
pub(super) const TOO_LONG: &str = "The call ran, but its output did not fit the model's context.";

/// The outcome as this call's caller receives it. A program computes with a result rather than
/// reading it, so it gets all of one or an error.
pub(super) fn deliverable(call: &OpenCall, output: Output, config: &ModelConfig) -> Outcome {
    let limit = bytes(config.program_input);
    if call.caller != Some(Caller::Direct) && output.json().len() > limit {
        return Err(FailureCode::OutputTooLarge.because(format!(
            "the call ran, but its result of {} bytes is over the {limit} that a hosted program \
             is given (`[model] program_input`); ask for less",
            output.json().len(),
        )));
    }
    Ok(output)
}

/// The item that answers a function call.
pub(super) fn output(call: &OpenCall, outcome: &Outcome, config: &ModelConfig) -> Item {
    let limit = bytes(config.shown_output);
    let content = match outcome {
        Err(failure) => {
            failure.code.because(shorten(&failure.error, limit.min(1 << 20))).json().into()
        }
        Ok(result) if call.caller != Some(Caller::Direct) => result.json().into(),
        Ok(result) => {
            let (text, images) = result.split_images();
            with_images(&capped(&text, limit), &images)
        }
    };
    answer(call, content)
}

/// The item that answers any kind of call with a failure.
pub(super) fn failure(call: &OpenCall, failure: &ToolFailure) -> Item {
    match call.kind {
        CallKind::Search => found(call, Vec::new()),
        CallKind::Approval => approval(&call.id, Err(&failure.error)),
        _ => answer(call, failure.json().into()),
    }
}

pub(super) fn found(call: &OpenCall, tools: Vec<Value>) -> Item {
    item(&json!({
        "type": "tool_search_output", "execution": "client", "call_id": call.id,
        "status": "completed", "tools": tools,
    }))
}

pub(super) fn approval(id: &str, verdict: Result<(), &str>) -> Item {
    let mut answer = json!({"type": "mcp_approval_response", "approval_request_id": id, "approve": verdict.is_ok()});
    if let Err(reason) = verdict {
        answer["reason"] = reason.into();
    }
    item(&answer)
}

fn answer(call: &OpenCall, content: Value) -> Item {
    let custom = call.kind == CallKind::Custom;
    let mut answer = Object::default();
    answer.set("type", &if custom { "custom_tool_call_output" } else { "function_call_output" });
    answer.set("call_id", &call.id);
    answer.set("output", &content);
    if let Some(caller) = Object::of(&call.item).get("caller") {
        answer.set("caller", &caller);
    }
    item(&answer)
}

fn bytes(size: ByteSize) -> usize {
    // Showing the start of a result as a string can double its length.
    usize::try_from(size.as_u64()).unwrap_or(usize::MAX).min(LONGEST_TEXT / 2 - 1000)
}

/// `json` itself, or an object that holds its start and says how much is left out.
pub(super) fn capped(json: &str, limit: usize) -> Cow<'_, str> {
    if json.len() <= limit {
        return json.into();
    }
    let kept = json.floor_char_boundary(limit.min(LONGEST_TEXT / 4));
    let omitted = json.len() - kept;
    let note = format!(
        "Only the start of this result is shown; {omitted} of {} bytes are left out. Ask for \
         less, or work on it in a program.",
        json.len()
    );
    let cut =
        json!({"truncated": true, "omitted_bytes": omitted, "note": note, "start": &json[..kept]});
    cut.to_string().into()
}

fn with_images(text: &str, images: &[Image]) -> Value {
    if images.is_empty() {
        return text.into();
    }
    let words = |text: &str| json!({"type": "input_text", "text": text});
    let part = |image: &Image| {
        if !IMAGE_TYPES.contains(&image.mime_type.as_str()) || image.data.len() > LONGEST_TEXT {
            return words("An image is left out: it is too large, or not PNG, JPEG, GIF or WebP.");
        }
        let url = format!("data:{};base64,{}", image.mime_type, image.data);
        json!({"type": "input_image", "image_url": url, "detail": "auto"})
    };
    [words(text)].into_iter().chain(images.iter().map(part)).collect()
}

/// What stands for an output that the service refused.
pub(super) fn withheld(output: &Item, why: &str) -> Option<Item> {
    let mut fields = Object::of(output);
    fields.get("output")?;
    fields.set("output", &FailureCode::Denied.because(why).json());
    Some(item(&fields))
}

/// What stands for an approval that may have reached the service, whose reply was then lost.
pub(super) fn spent_approval(answer: &Item) -> Option<Item> {
    let fields = Object::of(answer);
    let id = fields.text("approval_request_id").filter(|_| fields.is_true("approve"))?;
    Some(approval(&id, Err("It was approved before an interruption, and may have taken effect.")))
}
