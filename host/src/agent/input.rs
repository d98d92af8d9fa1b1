//! Checks what a caller brings to a run, before any of it enters the thread.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;
use serde_json::Value;

use super::{
    history::{CallKind, History},
    wire::LONGEST_TEXT,
};
use crate::{
    config::Settings,
    error::usage,
    program,
    responses::{Item, Object},
    search,
    tool::Tool,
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

/// Settings are stored, and JSON much deeper than this could not be read back.
const DEEPEST_SETTING: usize = 64;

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

pub(super) fn check_settings(settings: &Settings, tools: &[Arc<Tool>]) -> Result<()> {
    let values = settings.functions.iter().chain(&settings.output_schema);
    if values.chain(settings.extra.0.values()).any(|value| is_deeper(value, DEEPEST_SETTING)) {
        let cause = format!("a setting is nested over {DEEPEST_SETTING} levels deep");
        return Err(usage(cause, "flatten it"));
    }
    let mut names = HashSet::from([program::TOOL_NAME, search::TOOL_NAME]);
    for function in &settings.functions {
        let Some(name) = function["name"].as_str().filter(|_| function["type"] == "function")
        else {
            let cure = "give each a `name`, and `function` as its `type`";
            return Err(usage("only function tools can be declared for a run", cure));
        };
        if !names.insert(name) || tools.iter().any(|tool| tool.spec.name == name) {
            return Err(usage(format!("there is already a tool named `{name}`"), "rename yours"));
        }
    }
    Ok(())
}

fn is_deeper(value: &Value, levels: usize) -> bool {
    let members = value.as_object().into_iter().flat_map(|object| object.values());
    let mut inner = members.chain(value.as_array().into_iter().flatten());
    inner.any(|inner| levels == 0 || is_deeper(inner, levels - 1))
}
