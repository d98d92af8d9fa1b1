//! Reads a request's `input`, and keeps out whatever refers to things at the service.

use serde_json::{Value, json};

use super::{
    chain::ResponseId,
    error::{ApiError, ApiResult},
};
use crate::responses::{Item, item};

#[derive(Default)]
pub(crate) enum Input {
    /// Goes on with a run that was cut short.
    #[default]
    Nothing,
    Items(Vec<Item>),
    /// Answers to approval requests: each one's id, and whether it is approved.
    Answers(Vec<(String, bool)>),
}

/// A history that the client sent again, in a turn in which a response called its functions.
pub(crate) struct Resent {
    pub(super) response: ResponseId,
    /// What came after that response.
    pub new: Vec<Item>,
}

impl Resent {
    /// What the history is once `item` follows. `maker` is the response that made it, for a call.
    fn with(so_far: Option<Self>, maker: Option<ResponseId>, item: &Item) -> Option<Self> {
        match maker {
            Some(response) => so_far
                .filter(|so_far| so_far.response == response)
                .or(Some(Self { response, new: Vec::new() })),
            None => so_far.map(|mut so_far| {
                so_far.new.push(item.clone());
                so_far
            }),
        }
    }
}

fn maker_of(given: &Value) -> Option<ResponseId> {
    given["id"].as_str().filter(|_| given["type"] == "function_call").and_then(ResponseId::of_call)
}

impl Input {
    pub fn parse(input: Value) -> ApiResult<(Self, Option<Resent>)> {
        let given = match input {
            Value::String(_) => vec![json!({"role": "user", "content": input})],
            Value::Array(items) => items,
            _ => return Err(ApiError::invalid("input", "must be a string or a list of items")),
        };
        let (mut items, mut answers, mut resent) = (Vec::new(), Vec::new(), None::<Resent>);
        for (index, given) in given.into_iter().enumerate() {
            let param = format!("input[{index}]");
            match given["type"].as_str() {
                Some("mcp_approval_response") => answers.push(answer(&given, &param)?),
                // One that is sent back unanswered is refused by the new input, and never ran.
                Some("mcp_approval_request") => {}
                _ => {
                    let (maker, is_answer) = (maker_of(&given), given["role"] == "assistant");
                    let item = plain(given, &param)?;
                    // After an answer the turn is over, and the client may have edited earlier ones.
                    resent = Resent::with(resent.filter(|_| !is_answer), maker, &item);
                    items.push(item);
                }
            }
        }
        match (items.is_empty(), answers.is_empty()) {
            (true, true) => Ok((Self::Nothing, None)),
            (false, true) => Ok((Self::Items(items), resent)),
            (true, false) => Ok((Self::Answers(answers), None)),
            (false, false) => Err(ApiError::invalid(
                "input",
                "must hold approvals by themselves, with the id of the response that asked as \
                 `previous_response_id`",
            )),
        }
    }
}

fn answer(given: &Value, param: &str) -> ApiResult<(String, bool)> {
    let id = given["approval_request_id"].as_str().map(str::to_owned);
    id.zip(given["approve"].as_bool())
        .ok_or_else(|| ApiError::invalid(param, "needs `approval_request_id` and `approve`"))
}

/// The item with only the fields that say what it holds.
fn plain(mut given: Value, param: &str) -> ApiResult<Item> {
    let implied = given["role"].is_string().then_some("message");
    let kind = given["type"].as_str().or(implied).unwrap_or_default().to_owned();
    let required: &[&str] = match kind.as_str() {
        "message" => &["role", "content"],
        "function_call" => &["call_id", "name", "arguments"],
        "function_call_output" => &["call_id", "output"],
        _ => {
            let cure = "send messages, and function calls with their outputs";
            return Err(ApiError::unsupported(&format!("{param}.type"), cure));
        }
    };
    let mut kept = json!({ "type": kind });
    for &key in required {
        let (value, param) = (given[key].take(), format!("{param}.{key}"));
        match &value {
            Value::String(_) => {}
            Value::Array(parts) if matches!(key, "content" | "output") => {
                // Such an id names a file in the operator's account, whoever put it there.
                if let Some(index) = parts.iter().position(|part| !part["file_id"].is_null()) {
                    let param = format!("{param}[{index}].file_id");
                    return Err(ApiError::unsupported(&param, "send the file's data"));
                }
            }
            _ => return Err(ApiError::invalid(&param, "is missing, or is not text")),
        }
        kept[key] = value;
    }
    if kind == "message" && given["phase"].is_string() {
        kept["phase"] = given["phase"].take();
    }
    Ok(item(&kept))
}
