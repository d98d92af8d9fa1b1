//! The few changes that an item needs before a service takes it back.

use serde_json::json;

use crate::responses::{Item, Object, item};

/// The service refuses longer `arguments`, even ones that it wrote itself.
const LONGEST_ARGUMENTS: usize = 1_048_576;

/// The service's limit for any other text in an item.
pub(super) const LONGEST_TEXT: usize = 10_485_760;

/// `original` itself, unless the service would refuse it.
pub(super) fn acceptable(original: &Item, position: u64) -> Item {
    let mut fields = Object::of(original);
    let kind = fields.kind();
    let mut changed = fields.remove("created_by");
    if kind == "reasoning" || fields.get("status").is_none() {
        changed |= fields.remove("status");
    }
    match kind.as_str() {
        "function_call" => changed |= mend_call(&mut fields, position),
        "shell_call_output" if original.get().contains("\"created_by\"") => {
            let parts = fields.objects("output").map(|mut part| {
                part.remove("created_by");
                item(&part)
            });
            let parts: Vec<_> = parts.collect();
            fields.set("output", &parts);
            changed = true;
        }
        _ => {}
    }
    if changed { item(&fields) } else { original.clone() }
}

fn mend_call(call: &mut Object, position: u64) -> bool {
    let name = call.text("name").unwrap_or_default();
    let spelt = function_name(&name);
    let arguments = match call.text_or_json("arguments") {
        Some(text)
            if text.len() > LONGEST_ARGUMENTS && text.chars().count() > LONGEST_ARGUMENTS =>
        {
            Some(json!({"omitted": format!("{} bytes of arguments", text.len())}).to_string())
        }
        _ if call.get("arguments").is_some_and(|json| json.get().starts_with('"')) => None,
        text => Some(text.unwrap_or_else(|| "{}".into())),
    };
    let mends = [
        ("name", (spelt != name).then_some(spelt)),
        ("call_id", call.text("call_id").is_none_or(|id| id.is_empty()).then(|| call_id(position))),
        ("arguments", arguments),
    ];
    let mends = mends.into_iter().filter_map(|(key, value)| Some((key, value?)));
    mends.map(|(key, value)| call.set(key, &value)).count() > 0
}

/// The nearest name that the service takes.
pub(super) fn function_name(name: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    if name.is_empty() { "unnamed".into() } else { name.chars().take(128).map(allowed).collect() }
}

/// For a call that came with no usable id of its own.
pub(super) fn call_id(position: u64) -> String {
    format!("call_at_{position}")
}
