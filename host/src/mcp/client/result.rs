//! Turns a server's content blocks into plain data.

use indexmap::IndexMap;
use rmcp::model::{CallToolResult, ContentBlock};
use serde::Serialize;
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

use crate::tool::{FailureCode, Image, Outcome, Output};

type Json = serde_json::Result<Box<RawValue>>;

/// Structured content if there is any, else the JSON in the text, else the text.
pub(super) fn outcome(result: CallToolResult) -> Outcome {
    let (mut images, mut blocks) = (Vec::new(), Vec::new());
    for block in result.content {
        match block {
            ContentBlock::Image(it) => {
                images.push(Image { mime_type: it.mime_type, data: it.data })
            }
            block => blocks.push(block),
        }
    }
    let structured = result.structured_content.filter(|data| !data.is_null());
    if result.is_error == Some(true) {
        let texts: Vec<_> = blocks.iter().filter_map(text).collect();
        return Err(FailureCode::Failed.because(match structured {
            _ if !texts.is_empty() => texts.join("\n"),
            Some(data) => data.to_string(),
            None => "the tool failed, and did not say why".into(),
        }));
    }
    data(structured, &blocks)
        .and_then(|data| with_images(data, &images))
        .and_then(|data| Output::from_json(Box::<str>::from(data).into()))
        .map_err(|error| FailureCode::InvalidOutput.because(error.to_string()))
}

fn data(structured: Option<Value>, blocks: &[ContentBlock]) -> Json {
    match (structured, blocks) {
        // Where the text says the same it is preferred, since `rmcp` rounds very long numbers.
        (Some(data), [only]) => match parsed::<Value>(only) {
            Some(same) if same == data => plain(only),
            // Python's servers wrap a plain value so.
            Some(inner)
                if data
                    .as_object()
                    .is_some_and(|it| it.len() == 1 && it.get("result") == Some(&inner)) =>
            {
                to_raw_value(&IndexMap::from([("result", plain(only)?)]))
            }
            _ => to_raw_value(&data),
        },
        (Some(data), _) => to_raw_value(&data),
        (None, []) => to_raw_value(&Value::Null),
        (None, [only]) => plain(only),
        (None, _) => match blocks.iter().map(text).collect::<Option<Vec<_>>>() {
            Some(texts) if blocks.iter().any(|block| parsed::<&RawValue>(block).is_none()) => {
                to_raw_value(&texts.join("\n"))
            }
            _ => to_raw_value(&blocks.iter().map(plain).collect::<Result<Vec<_>, _>>()?),
        },
    }
}

fn text(block: &ContentBlock) -> Option<&str> {
    block.as_text().map(|block| block.text.as_str())
}

fn parsed<'a, T: serde::Deserialize<'a>>(block: &'a ContentBlock) -> Option<T> {
    serde_json::from_str(text(block)?).ok()
}

/// A resource, a link or a sound stays the object that the protocol makes of it.
fn plain(block: &ContentBlock) -> Json {
    match (parsed(block), text(block)) {
        (Some(json), _) => Ok(json),
        (None, Some(text)) => to_raw_value(text),
        (None, None) => to_raw_value(block),
    }
}

/// Pictures go where a plugin puts them.
fn with_images(data: Box<RawValue>, images: &[Image]) -> Json {
    #[derive(Serialize)]
    struct Illustrated<'a> {
        #[serde(flatten)]
        fields: IndexMap<String, &'a RawValue>,
        _images: &'a [Image],
    }

    if images.is_empty() {
        return Ok(data);
    }
    let mut fields: IndexMap<_, _> =
        serde_json::from_str(data.get()).unwrap_or_else(|_| [("result".into(), &*data)].into());
    fields.shift_remove("_images");
    to_raw_value(&Illustrated { fields, _images: images })
}
