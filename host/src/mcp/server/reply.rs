//! How a call's end is put to a client.

use rmcp::model::{CallToolResult, ContentBlock, ErrorData};
use serde_json::{Value, json};

use crate::{
    dispatch::{Halt, Session},
    event::Event,
    tool::{FailureCode, Outcome},
};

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
