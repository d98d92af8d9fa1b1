//! What a response object says. Only `output` is required of it.

use serde_json::value::RawValue;

use super::{Fault, Item, Object, fault::filter_categories, item};
use crate::event::Usage;

pub(crate) struct Response {
    pub(super) id: Option<String>,
    pub items: Vec<Item>,
    pub usage: Usage,
    pub end: End,
    /// The fields that `usage` and `end` were read from, for a recording.
    pub(super) details: Vec<(&'static str, Box<RawValue>)>,
}

#[derive(PartialEq)]
pub(crate) enum End {
    Whole,
    /// With the service's reason.
    Cut(String),
    /// With a sentence on what was filtered, and why.
    Filtered(String),
}

impl End {
    pub const TOKEN_LIMIT: &str = "max_output_tokens";
    pub const NO_REASON: &str = "no reason given";
}

impl Response {
    /// `streamed` holds the items that a stream gave one by one, which some servers do not repeat.
    pub(super) fn read(response: &Object, streamed: Vec<Item>) -> Result<Self, Fault> {
        let status = response.text("status").unwrap_or_else(|| "completed".into());
        let error = response.object("error");
        if status == "failed" || error.get("message").or(error.get("code")).is_some() {
            return Err(Fault::reported(None, response));
        }
        if !matches!(status.as_str(), "completed" | "incomplete") {
            return Err(Fault::fatal(format!("the service left the response `{status}`")));
        }
        if !response.has("output") && streamed.is_empty() && status == "completed" {
            return Err(Fault::not_a_response(item(response).get()));
        }
        let items: Vec<Item> = match response.list("output") {
            output if output.is_empty() => streamed,
            output => output.into_iter().map(|item| item.to_owned().into()).collect(),
        };
        let details = ["status", "incomplete_details", "content_filters", "usage"]
            .into_iter()
            .filter_map(|key| Some((key, response.get(key)?.to_owned())))
            .collect();
        let end = end(response, &status, &items);
        let (id, usage) = (response.text("id"), usage(&response.object("usage")));
        Ok(Self { id, items, usage, end, details })
    }
}

fn end(response: &Object, status: &str, items: &[Item]) -> End {
    let reason = response.object("incomplete_details").text("reason");
    let blocked = response.objects("content_filters").find(|filter| filter.is_true("blocked"));
    if blocked.is_some() || reason.as_deref() == Some("content_filter") {
        let prompt = blocked.is_some_and(|filter| filter.is("source_type", "prompt"));
        let subject = if prompt { "prompt" } else { "answer" };
        let categories = filter_categories(response.get("content_filters"));
        return End::Filtered(format!("the content filter blocked the {subject}{categories}"));
    }
    let cut = |item: &Item| {
        let item = Object::of(item);
        item.is("status", "incomplete") && matches!(&*item.kind(), "function_call" | "message")
    };
    if status == "incomplete" || items.iter().any(cut) {
        return End::Cut(reason.unwrap_or_else(|| End::NO_REASON.into()));
    }
    End::Whole
}

fn usage(usage: &Object) -> Usage {
    let count = |key| usage.count(key).unwrap_or(0);
    let detail = |group, key| usage.object(group).count(key).unwrap_or(0);
    let (input_tokens, output_tokens) = (count("input_tokens"), count("output_tokens"));
    Usage {
        input_tokens,
        cached_tokens: detail("input_tokens_details", "cached_tokens"),
        cache_write_tokens: detail("input_tokens_details", "cache_write_tokens"),
        output_tokens,
        reasoning_tokens: detail("output_tokens_details", "reasoning_tokens"),
        total_tokens: count("total_tokens").max(input_tokens.saturating_add(output_tokens)),
    }
}
