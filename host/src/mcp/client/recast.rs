//! Recasts what a server may send and `rmcp` cannot read: batches, and what is not quite JSON.

use std::{
    borrow::Cow,
    collections::HashMap,
    io, mem,
    sync::{Arc, LazyLock},
};

use bytes::{Bytes, BytesMut};
use futures::{StreamExt, stream};
use http::{HeaderName, HeaderValue};
use regex::{Captures, Regex};
use rmcp::{
    model::ClientJsonRpcMessage,
    transport::common::client_side_sse::BoxedSseResponse as Events,
    transport::streamable_http_client::{
        StreamableHttpClient, StreamableHttpPostResponse as Reply, StreamableHttpResponseLimits,
    },
};
use tokio_util::codec::Decoder;

use super::{connection::LONGEST_MESSAGE, fault::HttpError};
use crate::mcp::batch;

/// The messages in a line or an event.
fn messages(text: &str) -> Vec<&str> {
    batch::split(text.as_bytes()).and_then(Result::ok).unwrap_or(vec![text])
}

fn as_json(text: &str) -> Cow<'_, str> {
    match without_half_pairs(text) {
        Cow::Borrowed(text) => with_numbers_quoted(text),
        Cow::Owned(text) => with_numbers_quoted(&text).into_owned().into(),
    }
}

/// Python writes `NaN` and `Infinity` bare. The line would pass for a log's, and its call time out.
fn with_numbers_quoted(json: &str) -> Cow<'_, str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"?|(NaN|-?Infinity)"#).expect("it is a constant")
    });
    if !json.contains("NaN") && !json.contains("Infinity") {
        return json.into();
    }
    TOKEN.replace_all(json, |found: &Captures<'_>| match found.get(1) {
        Some(word) => format!("\"{}\"", word.as_str()),
        None => found[0].to_owned(),
    })
}

/// JavaScript leaves one where it cuts a text inside an emoji.
fn without_half_pairs(json: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)|\\\\")
            .expect("it is a constant")
    });
    if !json.contains(r"\ud") && !json.contains(r"\uD") {
        return json.into();
    }
    ESCAPE.replace_all(json, |found: &Captures<'_>| match found.get(1) {
        Some(_) => r"\ufffd".to_owned(),
        None => found[0].to_owned(),
    })
}

/// Gives each message its own line. A line that is too long passes as it arrives.
#[derive(Default)]
pub(super) struct Lines {
    mid_line: bool,
    searched: usize,
}

impl Decoder for Lines {
    type Item = Bytes;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Bytes>> {
        let end = memchr::memchr(b'\n', &buffer[self.searched..]).map(|at| self.searched + at + 1);
        if buffer.is_empty() || end.is_none() && !self.mid_line && buffer.len() < LONGEST_MESSAGE {
            self.searched = buffer.len();
            return Ok(None);
        }
        let before = mem::replace(self, Self { mid_line: end.is_none(), searched: 0 });
        let line = buffer.split_to(end.unwrap_or(buffer.len())).freeze();
        let whole = str::from_utf8(&line).ok().filter(|_| !before.mid_line && end.is_some());
        let recast = whole.map(|text| {
            let json = as_json(text.trim_end());
            messages(&json).into_iter().flat_map(|one| [one, "\n"]).collect::<Vec<_>>().concat()
        });
        Ok(Some(recast.map_or(line, Bytes::from)))
    }
}

type Headers = HashMap<HeaderName, HeaderValue>;

/// Gives each message its own event.
#[derive(Clone)]
pub(super) struct Http(pub reqwest::Client);

fn one_by_one(events: Events) -> Events {
    let split = events.flat_map(|event| {
        let Ok(mut event) = event else { return stream::iter(vec![event]) };
        let Some(data) = event.data.take() else { return stream::iter(vec![Ok(event)]) };
        let data = as_json(&data);
        let events = messages(&data).into_iter().map(|one| Ok(mem::take(&mut event).data(one)));
        stream::iter(Vec::from_iter(events))
    });
    split.boxed()
}

impl StreamableHttpClient for Http {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Reply, HttpError> {
        let mut limits = StreamableHttpResponseLimits::default();
        (limits.max_json_response_size, limits.max_sse_event_size) =
            (LONGEST_MESSAGE, LONGEST_MESSAGE);
        let reply =
            self.0.post_message_with_response_limits(uri, message, session, token, headers, limits);
        Ok(match reply.await? {
            Reply::Sse(events, session) => Reply::Sse(one_by_one(events), session),
            reply => reply,
        })
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        let events = self.0.get_stream_with_max_sse_event_size(
            uri,
            session,
            last,
            token,
            headers,
            LONGEST_MESSAGE,
        );
        events.await.map(one_by_one)
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.0.delete_session(uri, session, token, headers).await
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each line, and what it becomes.
    const LINES: [(&str, &str); 7] = [
        ("{\"\\\" NaN\":[NaN, -Infinity]}\n", "{\"\\\" NaN\":[\"NaN\", \"-Infinity\"]}\n"),
        ("\"\\ud83d\\ude00 \\\\ud83d \\uD83D\"\n", "\"\\ud83d\\ude00 \\\\ud83d \\ufffd\"\n"),
        ("{\"a\":[1,2]}\n", "{\"a\":[1,2]}\n"),
        ("[{\"a\":[1]}, {}]\r\n", "{\"a\":[1]}\n{}\n"),
        ("[INFO] ready\n", "[INFO] ready\n"),
        ("seen [1,2]\n", "seen [1,2]\n"),
        ("\n", "\n"),
    ];

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_batches_and_bad_json_change_however_the_bytes_arrive(
            lines in prop::collection::vec(prop::sample::select(&LINES[..]), 0..8),
            size in 1..40_usize,
        ) {
            let (sent, expected): (String, String) = lines.into_iter().unzip();
            let (mut decoder, mut buffer, mut read) = (Lines::default(), BytesMut::new(), Vec::new());
            for piece in sent.as_bytes().chunks(size) {
                buffer.extend(piece);
                read.extend(std::iter::from_fn(|| decoder.decode(&mut buffer).unwrap()).flatten());
            }
            prop_assert_eq!(String::from_utf8(read).unwrap(), expected);
        }
    }
}
