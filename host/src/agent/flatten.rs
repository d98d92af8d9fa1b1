//! Rewrites a history in the plain form that any Responses server takes.
//!
//! That is messages, and function calls each followed by its output. Ciphertext, item ids and the
//! service's own items go. A hosted program becomes a call of `run_program`, so that what it
//! returned is still a tool's output to the model, and not somebody's words.

use std::{collections::HashMap, ops::Range};

use serde_json::json;

use super::{
    history::{Held, Role},
    shown, wire,
};
use crate::{
    program,
    responses::{Item, Object, item},
    text::shorten,
    tool::FailureCode,
};

/// Of any one text. It leaves room for JSON's escapes under the service's smallest limit.
const LONGEST: usize = 128 << 10;

/// Every call must have its output. Prompts in `unproven` were never accepted, and keep only words.
pub(super) fn flatten(items: &[Held], unproven: Range<u64>) -> Vec<Held> {
    let mut ends = HashMap::new();
    let mut nested = HashMap::<u64, Vec<&Held>>::new();
    for held in items {
        match held.role {
            Role::Output { call: start } | Role::ProgramOutput { program: Some(start) } => {
                ends.insert(start, held);
            }
            Role::Call { program: Some(program) } => nested.entry(program).or_default().push(held),
            _ => {}
        }
    }
    let mut flat = Vec::new();
    for held in items {
        let (fields, position) = (Object::of(&held.item), held.position);
        let end = ends.get(&position).copied();
        let mut keep = |item: Item| flat.push(Held { position, item, role: held.role });
        let (name, arguments, output) = match (held.role, end) {
            (Role::Prompt | Role::Guidance, _) if !unproven.contains(&position) => {
                keep(held.item.clone());
                continue;
            }
            (Role::Prompt | Role::Guidance | Role::Words, _) => {
                let role = fields.text("role").unwrap_or_else(|| "assistant".into());
                let text = fields.message_text();
                let text = shorten(&text, wire::LONGEST_TEXT - 100);
                if !text.is_empty() {
                    keep(item(&json!({"type": "message", "role": role, "content": text})));
                }
                continue;
            }
            (Role::Call { program: None }, Some(end)) if fields.kind() == "function_call" => {
                let arguments = fields.text("arguments").filter(|a| Object::parse(a).is_some());
                let name = fields.text("name").unwrap_or_default();
                (name, arguments.unwrap_or_else(|| "{}".into()), output_text(end))
            }
            (Role::Program, _) => {
                let code =
                    json!({"code": shorten(&fields.text("code").unwrap_or_default(), LONGEST)});
                let output = match end.and_then(|end| Object::of(&end.item).text("result")) {
                    Some(result) => json!({"output": shorten(&result, LONGEST)}).to_string(),
                    None => unfinished(nested.get(&position).map_or(&[], Vec::as_slice), &ends),
                };
                (program::TOOL_NAME.into(), code.to_string(), output)
            }
            _ => continue,
        };
        let id = wire::call_id(position);
        let name = &name[..name.floor_char_boundary(64)];
        let call =
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments});
        let output = json!({"type": "function_call_output", "call_id": id, "output": output});
        flat.push(Held { position, item: item(&call), role: Role::Call { program: None } });
        let role = Role::Output { call: position };
        flat.push(Held {
            position: end.map_or(position, |e| e.position),
            item: item(&output),
            role,
        });
    }
    flat
}

/// Without pictures, which not every server takes.
fn output_text(output: &Held) -> String {
    let fields = Object::of(&output.item);
    let parts = || fields.objects("output").filter_map(|part| part.text("text")).collect();
    let text: String = fields.text("output").unwrap_or_else(parts);
    shown::capped(if text.is_empty() { "{}" } else { &text }, wire::LONGEST_TEXT / 8).into_owned()
}

/// Tells the model what a program had done when it was left, so that it need not do it again.
fn unfinished(calls: &[&Held], ends: &HashMap<u64, &Held>) -> String {
    let describe = |call: &&Held| {
        let fields = Object::of(&call.item);
        let text = |key| fields.text(key).unwrap_or_default();
        let output = ends.get(&call.position).map(|end| output_text(end)).unwrap_or_default();
        let arguments = text("arguments");
        format!("\n{}({}) gave {}", text("name"), shorten(&arguments, 300), shorten(&output, 300))
    };
    let done: String = calls.iter().map(describe).collect();
    let why = format!("The program was stopped. It had made {} calls:{done}", calls.len());
    FailureCode::Interrupted.because(shorten(&why, LONGEST)).json()
}
