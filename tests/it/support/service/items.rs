//! Output items, shaped as the service sends them.

use serde_json::{Value, json};

/// The final answer.
pub fn say(text: &str) -> Value {
    json!({
        "id": format!("msg_{}", text.len()), "type": "message", "status": "completed",
        "role": "assistant", "phase": "final_answer",
        "content": [{"type": "output_text", "text": text, "annotations": []}],
    })
}

pub fn reasoning(id: &str) -> Value {
    json!({
        "id": format!("rs_{id}"), "type": "reasoning", "summary": [],
        "encrypted_content": format!("sealed-{id}"),
    })
}

/// A call by the model itself.
pub fn call(id: &str, tool: &str, arguments: Value) -> Value {
    json!({
        "id": format!("fc_{id}"), "type": "function_call", "status": "completed",
        "call_id": id, "name": tool, "arguments": arguments.to_string(),
    })
}

/// A local program.
pub fn run_program(id: &str, code: &str) -> Value {
    call(id, "run_program", json!({ "code": code }))
}

/// A hosted program.
pub fn program(id: &str, code: &str) -> Value {
    json!({
        "id": format!("cm_{id}"), "type": "program", "call_id": id, "code": code,
        "fingerprint": format!("sealed-{id}"),
    })
}

/// A call by the hosted program `program`.
pub fn program_call(program: &str, id: &str, tool: &str, arguments: Value) -> Value {
    let mut item = call(id, tool, arguments);
    item["status"] = "in_progress".into();
    item["caller"] = json!({"type": "program", "caller_id": program});
    item
}

pub fn program_output(program: &str, result: &str) -> Value {
    json!({
        "id": format!("cmo_{program}"), "type": "program_output", "status": "completed",
        "call_id": program, "result": result,
    })
}
