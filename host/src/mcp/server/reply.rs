//! How a call's end is put to a client.

use rmcp::model::{CallToolResult, ContentBlock, ErrorData};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::{
    dispatch::{Halt, Session},
    event::Event,
    tool::{FailureCode, Outcome},
};

/// A number with no more digits than this passes through a float unchanged.
const EXACT_DIGITS: usize = 15;

/// A result goes both as data and as text, since some clients read only one of them.
pub(super) fn reply(
    session: &Session,
    ended: Result<Outcome, Halt>,
) -> Result<CallToolResult, ErrorData> {
    match ended {
        Ok(Ok(output)) => {
            let (text, images) = output.split_images();
            let data = serde_json::from_str(&text).ok().filter(Value::is_object);
            let images = images.into_iter().map(|it| ContentBlock::image(it.data, it.mime_type));
            let content = [ContentBlock::text(text)].into_iter().chain(images);
            let mut result = CallToolResult::success(content.collect());
            result.structured_content = data;
            Ok(result)
        }
        // The protocol makes this one failure an error of the request.
        Ok(Err(failure)) if failure.code == FailureCode::UnknownTool => {
            Err(ErrorData::invalid_params(failure.to_string(), Some(json!(failure))))
        }
        // No data here: clients would check it against the tool's output schema.
        Ok(Err(failure)) => Ok(CallToolResult::error(vec![ContentBlock::text(failure.json())])),
        Err(halt) => {
            let notice = format!("a call could not be run: {:#}", halt.into_error());
            session.emit(&Event::Notice(&notice));
            Err(ErrorData::internal_error("the host cannot run this call; its log says why", None))
        }
    }
}

/// `rmcp` rounds a long number in a result's data, so this puts the result's text in its place.
/// `frame` holds a message as it is about to be sent. None means that it can go as it is.
pub(super) fn restore_digits(frame: &[u8]) -> Option<Vec<u8>> {
    #[derive(Deserialize)]
    struct Message<'a> {
        #[serde(borrow)]
        result: Called<'a>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Called<'a> {
        content: Vec<ContentBlock>,
        #[serde(borrow)]
        structured_content: &'a RawValue,
    }

    let mut numbers = frame.split(|byte| !matches!(byte, b'0'..=b'9' | b'.'));
    numbers.find(|number| number.len() > EXACT_DIGITS)?;
    let json = &frame[memchr::memchr(b'{', frame)?..];
    let Message { result } = serde_json::Deserializer::from_slice(json).into_iter().next()?.ok()?;
    let (exact, rounded) =
        (&result.content.first()?.as_text()?.text, result.structured_content.get());
    let start = rounded.as_ptr().addr() - frame.as_ptr().addr();
    Some([&frame[..start], exact.as_bytes(), &frame[start + rounded.len()..]].concat())
}
