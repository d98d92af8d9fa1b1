//! What the scripted service demands of a request.

use std::collections::HashMap;

use serde_json::Value;

use super::Reply;

#[derive(Default)]
pub struct Rules {
    /// Every item that the service gave, by id, with the id of the item after it.
    issued: HashMap<String, Vec<(Value, Value)>>,
    pub faults: Vec<String>,
}

macro_rules! demand {
    ($holds:expr, $($fault:tt)+) => {
        if !$holds {
            return Err(format!($($fault)+));
        }
    };
}

impl Rules {
    pub fn remember(&mut self, reply: &Reply) {
        let responses = match reply {
            Reply::Response(response) => vec![response.clone()],
            Reply::Raw { body, .. } => body
                .lines()
                .filter_map(|line| serde_json::from_str(line.trim_start_matches("data:")).ok())
                .map(|event: Value| event.get("response").cloned().unwrap_or(event))
                .collect(),
        };
        for output in responses.iter().map(|response| &response["output"]) {
            for (index, item) in list(output).iter().enumerate() {
                let Some(id) = item["id"].as_str() else { continue };
                let next = output[index + 1]["id"].clone();
                self.issued.entry(id.into()).or_default().push((item.clone(), next));
            }
        }
    }

    pub fn check(&mut self, request: &Value) -> Result<(), String> {
        let checked = settings(request).and_then(|()| self.history(list(&request["input"])));
        self.faults.extend(checked.clone().err());
        checked
    }

    fn history(&self, input: &[Value]) -> Result<(), String> {
        let (mut programs, mut open) = (Vec::new(), Vec::<&Value>::new());
        for (index, item) in input.iter().enumerate() {
            self.unchanged(item, input.get(index + 1))?;
            let (id, parent) = (&item["call_id"], &item["caller"]["caller_id"]);
            match item["type"].as_str().unwrap_or("message") {
                "program" => programs.push(id),
                "program_output" => demand!(programs.contains(&id), "no program for output {id}"),
                "function_call" => {
                    let ours = parent
                        .as_str()
                        .is_some_and(|p| self.issued.contains_key(&format!("cm_{p}")));
                    demand!(!ours || programs.contains(&parent), "no program for call {id}");
                    demand!(fits(&item["arguments"], 1_048_576), "bad arguments in call {id}");
                    demand!(is_name(&item["name"]), "bad name in call {id}");
                    open.push(item);
                }
                "function_call_output" => {
                    let call = open.iter().position(|call| call["call_id"] == *id);
                    let call = open.remove(call.ok_or(format!("No tool call found for {id}"))?);
                    demand!(call["caller"] == item["caller"], "output {id} has the wrong caller");
                    let output = &item["output"];
                    let json =
                        output.as_str().is_some_and(|o| serde_json::from_str::<Value>(o).is_ok());
                    demand!(
                        output.is_array() || json && fits(output, 10_485_760),
                        "bad output {id}"
                    );
                }
                "message" if item["role"] == "user" => {
                    demand!(open.is_empty(), "a message comes between a call and its output");
                }
                _ => {}
            }
        }
        demand!(open.is_empty(), "No tool output found for function call {}", open[0]["call_id"]);
        Ok(())
    }

    fn unchanged(&self, item: &Value, next: Option<&Value>) -> Result<(), String> {
        let (id, thought) = (&item["id"], item["type"] == "reasoning");
        demand!(item.get("created_by").is_none(), "Unknown parameter: created_by in {id}");
        demand!(item.get("status").is_none_or(|s| !s.is_null() && !thought), "status in {id}");
        let Some(issued) = id.as_str().and_then(|id| self.issued.get(id)) else {
            let sealed = item["encrypted_content"].is_string() || item["fingerprint"].is_string();
            demand!(!sealed, "the encrypted content of {id} cannot be read");
            return Ok(());
        };
        let kept = ["type", "call_id", "caller", "namespace", "phase", "content"];
        let sealed = ["fingerprint", "code", "result", "encrypted_content"];
        let same = |old: &Value| kept.iter().chain(&sealed).all(|key| old[key] == item[key]);
        demand!(issued.iter().any(|(old, _)| same(old)), "item {id} was changed");
        let followed =
            issued.iter().any(|(_, after)| next.is_some_and(|next| next["id"] == *after));
        demand!(!thought || followed, "{id} was provided without its required following item");
        Ok(())
    }
}

fn settings(request: &Value) -> Result<(), String> {
    demand!(request["store"] == false, "store must be false");
    let mut names = Vec::new();
    for tool in list(&request["tools"]).iter().filter(|tool| tool["type"] == "function") {
        let name = &tool["name"];
        demand!(is_name(name) && !names.contains(&name), "bad or repeated tool name {name}");
        demand!(tool["strict"].is_boolean(), "{name} does not say whether it is strict");
        demand!(tool["strict"] == false || is_strict(&tool["parameters"]), "{name} is not strict");
        demand!(tool["allowed_callers"] != Value::Array(vec![]), "{name} has no callers");
        names.push(name);
    }
    Ok(())
}

fn is_strict(schema: &Value) -> bool {
    let members = |key| schema[key].as_object().into_iter().flatten();
    let closed = schema["additionalProperties"] == false
        && members("properties")
            .all(|(name, _)| list(&schema["required"]).iter().any(|r| r == name));
    let inner = members("properties").chain(members("$defs")).map(|(_, inner)| inner);
    (closed || schema.get("properties").is_none())
        && ["allOf", "oneOf", "not", "if"].iter().all(|key| schema.get(key).is_none())
        && inner.chain(list(&schema["anyOf"])).chain(schema.get("items")).all(is_strict)
}

fn is_name(name: &Value) -> bool {
    let allowed = |b: u8| b.is_ascii_alphanumeric() || b == b'_' || b == b'-';
    name.as_str().is_some_and(|name| (1..=128).contains(&name.len()) && name.bytes().all(allowed))
}

fn fits(text: &Value, most: usize) -> bool {
    text.as_str().is_some_and(|text| text.chars().count() <= most)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
