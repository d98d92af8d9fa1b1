//! Reads web pages and JSON from granted origins.

mod download;
mod encoding;
#[path = "../../../host/src/tool/json.rs"]
mod json;
mod markdown;
mod table;

use ptc_tool::{Result, ToolError, bail, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::download::{Download, Format};

const DEFAULT_MAX_CHARS: usize = 20_000;
/// A page of JSON cannot be parsed, so JSON stays whole for longer than text does.
const DEFAULT_MAX_JSON_CHARS: usize = 250_000;
const QUOTED_CHARS: usize = 500;

#[derive(Deserialize, JsonSchema)]
struct Request {
    url: String,
    /// The `next_offset` of an earlier call.
    offset: Option<usize>,
    /// The most characters to return. Default 20000, or 250000 for JSON.
    #[schemars(range(min = 1, max = 4_000_000))]
    max_chars: Option<usize>,
    /// Return the text as it is, with no conversion.
    raw: Option<bool>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Page {
    /// After any redirects.
    url: String,
    status: u16,
    content_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    /// The body, if it is JSON and fits `max_chars`.
    #[serde(skip_serializing_if = "Option::is_none")]
    json: Option<Box<RawValue>>,
    /// Otherwise, a page of its text.
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<String>,
    total_chars: usize,
    /// Where the next page starts, or null on the last.
    next_offset: Option<usize>,
}

/// Gets a URL. A web page comes back as Markdown, JSON as data, and long text in pages.
#[tool(needs(http, reason = "the sites to read"))]
fn fetch(Request { url, offset, max_chars, raw }: Request) -> Result<Page> {
    let download = Download::get(&url)?;
    let Download { url, status, .. } = &download;
    let format = if raw == Some(true) { Format::Text } else { download.format() };
    let read = encoding::decode(&download).and_then(|text| match format {
        Format::Html => markdown::convert(&text, url),
        _ => Ok((None, text)),
    });
    if !(200..300).contains(status) {
        let (_, text) = read.unwrap_or_default();
        bail!("{url} answered {status}: {}", page(text.trim(), 0, QUOTED_CHARS));
    }
    let (title, text) = read?;

    let (offset, total_chars) = (offset.unwrap_or(0), text.chars().count());
    if offset > total_chars {
        let message = format!("`offset` is past the end: there are {total_chars} characters");
        return Err(ToolError::invalid_arguments(message));
    }
    let content_type = download.media_type().to_owned();
    let (url, status) = (url.to_string(), *status);
    let head = Page { url, status, content_type, title, total_chars, ..Page::default() };
    let fits = offset == 0 && total_chars <= max_chars.unwrap_or(DEFAULT_MAX_JSON_CHARS);
    if format == Format::Json && fits && can_be_a_field(&text) {
        return Ok(Page { json: Some(RawValue::from_string(text)?), ..head });
    }
    let content = page(&text, offset, max_chars.unwrap_or(DEFAULT_MAX_CHARS));
    let next_offset = Some(offset + content.chars().count()).filter(|next| *next < total_chars);
    Ok(Page { content: Some(content), next_offset, ..head })
}

/// Raw JSON keeps every digit, but may hold what the host refuses, such as a repeated key.
fn can_be_a_field(text: &str) -> bool {
    json::settle(text).is_ok() && json::settle(&format!("[{text}]")).is_ok()
}

fn page(text: &str, offset: usize, length: usize) -> String {
    text.chars().skip(offset).take(length).collect()
}
