//! How a call's end is put to a client.

use rmcp::model::{
    CallToolResult, ContentBlock, ErrorData, JsonRpcMessage, JsonRpcResponse, ServerJsonRpcMessage,
    ServerResult,
};
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use crate::{
    dispatch::{Halt, Session},
    event::Event,
    tool::{FailureCode, Outcome},
};

/// A result is only text here. [`with_data`] adds the rest.
pub(super) fn reply(
    session: &Session,
    ended: Result<Outcome, Halt>,
) -> Result<CallToolResult, ErrorData> {
    match ended {
        Ok(Ok(output)) => {
            let (text, images) = output.split_images();
            let images = images.into_iter().map(|it| ContentBlock::image(it.data, it.mime_type));
            let content = [ContentBlock::text(text)].into_iter().chain(images);
            Ok(CallToolResult::success(content.collect()))
        }
        // The protocol makes this one failure an error of the request.
        Ok(Err(failure)) if failure.code == FailureCode::UnknownTool => {
            Err(ErrorData::invalid_params(failure.to_string(), Some(json!(failure))))
        }
        Ok(Err(failure)) => Ok(CallToolResult::error(vec![ContentBlock::text(failure.json())])),
        Err(halt) => {
            let notice = format!("a call could not be run: {:#}", halt.into_error());
            session.emit(&Event::Notice(&notice));
            Err(ErrorData::internal_error("the host cannot run this call; its log says why", None))
        }
    }
}

/// A message as JSON, [with its data](with_data).
pub(super) fn encode(message: &ServerJsonRpcMessage) -> Vec<u8> {
    let text = match message {
        JsonRpcMessage::Response(JsonRpcResponse {
            result: ServerResult::CallToolResult(called),
            ..
        }) => called.content.first().and_then(ContentBlock::as_text),
        _ => None,
    };
    // Room for the text, its escapes and the data, so that a long result is not moved as it grows.
    let mut json = Vec::with_capacity(256 + text.map_or(0, |block| block.text.len()) * 5 / 2);
    serde_json::to_writer(&mut json, message).expect("messages have only text for keys");
    with_data(json)
}

/// Repeats a result's text as its data, since some clients read only one of them. `rmcp` would take
/// data as a tree, which rounds long numbers and is many times the size.
///
/// `frame` holds a message as it is about to be sent.
pub(super) fn with_data(mut frame: Vec<u8>) -> Vec<u8> {
    if let Some((place, data)) = data_for(&frame) {
        let rest = frame.split_off(place);
        let added = [br#","structuredContent":"#, data.as_bytes(), &rest];
        frame.reserve_exact(added.iter().map(|part| part.len()).sum());
        added.into_iter().for_each(|part| frame.extend_from_slice(part));
    }
    frame
}

/// A result's data, and where in `frame` it can go.
fn data_for(frame: &[u8]) -> Option<(usize, String)> {
    #[derive(Deserialize)]
    struct Message<'a> {
        #[serde(borrow)]
        result: Called<'a>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Called<'a> {
        content: Vec<Block>,
        #[serde(borrow)]
        is_error: &'a RawValue,
    }
    #[derive(Deserialize)]
    struct Block {
        text: Option<String>,
    }

    let json = &frame[memchr::memchr(b'{', frame)?..];
    let Message { result } = serde_json::Deserializer::from_slice(json).into_iter().next()?.ok()?;
    let (text, is_error) = (result.content.into_iter().next()?.text?, result.is_error.get());
    let place = is_error.as_ptr().addr() - frame.as_ptr().addr() + is_error.len();
    // A failure gets none: clients would check it against the tool's output schema.
    (is_error == "false" && text.starts_with('{')).then_some((place, text))
}
