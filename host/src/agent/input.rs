//! Checks the items that a caller brings to a run, before any enters the thread.

use std::collections::HashSet;

use anyhow::Result;

use super::{history::History, open::CallKind, wire::LONGEST_TEXT};
use crate::{
    error::usage,
    responses::{Item, Object},
};

/// Items that would bring in tools, give an approval, or pass for a program of the service's.
const NOT_INPUT: &[&str] = &[
    "",
    "additional_tools",
    "custom_tool_call",
    "item_reference",
    "mcp_approval_request",
    "mcp_approval_response",
    "program",
    "program_output",
    "tool_search_call",
    "tool_search_output",
    "custom_tool_call_output",
];

/// The ids of the thread's open calls that `items` answer.
pub(super) fn check_items(items: &[Item], history: &History) -> Result<HashSet<String>> {
    let for_client = history.open.iter().filter(|call| call.kind == CallKind::ClientFunction);
    let mut waiting: HashSet<_> = for_client.map(|call| call.id.clone()).collect();
    let (mut own, mut answered) = (HashSet::new(), HashSet::new());
    if items.is_empty() {
        return Err(usage("the input is empty", "send a message"));
    }
    for item in items {
        let fields = Object::of(item);
        let (kind, id) = (fields.kind(), fields.text("call_id").unwrap_or_default());
        if NOT_INPUT.contains(&kind.as_str()) {
            let cure = "send messages, and function calls with their outputs";
            return Err(usage(format!("an item of type `{kind}` cannot be input"), cure));
        }
        if item.get().len() > LONGEST_TEXT && fields.message_text().chars().count() > LONGEST_TEXT {
            let cause =
                format!("the prompt is over the service's limit of {LONGEST_TEXT} characters");
            return Err(usage(cause, "put the data in a file that a tool can read"));
        }
        if kind == "function_call" && (id.is_empty() || !own.insert(id.clone())) {
            return Err(usage("a function call has no `call_id` of its own", "give each call one"));
        }
        if kind == "function_call_output" && !own.remove(&id) {
            if !waiting.remove(&id) {
                let cause = format!("no call `{id}` is waiting for an output");
                return Err(usage(cause, "answer each of your own functions' calls once"));
            }
            answered.insert(id);
        }
    }
    match own.iter().next() {
        Some(id) => Err(usage(format!("the call `{id}` has no output"), "send it after the call")),
        None => Ok(answered),
    }
}
