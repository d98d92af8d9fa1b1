//! Takes apart the batches that a server sends, before `rmcp` reads them.

use std::{collections::HashMap, io, mem, sync::Arc};

use bytes::{Bytes, BytesMut};
use futures::{StreamExt, stream};
use http::{HeaderName, HeaderValue};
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

/// Gives each message of a batch its own line. Any other line passes as it arrives.
#[derive(Default)]
pub(super) struct Lines {
    mid_line: bool,
    searched: usize,
}

impl Decoder for Lines {
    type Item = Bytes;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Bytes>> {
        let may_be_batch = !self.mid_line && buffer.starts_with(b"[");
        let end = memchr::memchr(b'\n', &buffer[self.searched..]).map(|at| self.searched + at + 1);
        if buffer.is_empty() || may_be_batch && end.is_none() && buffer.len() < LONGEST_MESSAGE {
            self.searched = buffer.len();
            return Ok(None);
        }
        *self = Self { mid_line: end.is_none(), searched: 0 };
        let line = buffer.split_to(end.unwrap_or(buffer.len())).freeze();
        Ok(Some(match may_be_batch.then(|| batch::split(&line)).flatten() {
            Some(Ok(batch)) => batch.iter().flat_map(|one| [*one, "\n"]).collect::<String>().into(),
            _ => line,
        }))
    }
}

type Headers = HashMap<HeaderName, HeaderValue>;

/// Gives each message of a batch its own event.
#[derive(Clone)]
pub(super) struct Http(pub reqwest::Client);

fn one_by_one(events: Events) -> Events {
    let split = events.flat_map(|event| {
        let Ok(mut event) = event else { return stream::iter(vec![event]) };
        let data = event.data.take();
        stream::iter(match data.as_ref().and_then(|data| batch::split(data.as_bytes())?.ok()) {
            Some(batch) => {
                batch.into_iter().map(|one| Ok(mem::take(&mut event).data(one))).collect()
            }
            None => {
                event.data = data;
                vec![Ok(event)]
            }
        })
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
    const LINES: [(&str, &str); 5] = [
        ("{\"a\":[1,2]}\n", "{\"a\":[1,2]}\n"),
        ("[{\"a\":[1]}, {}]\r\n", "{\"a\":[1]}\n{}\n"),
        ("[INFO] ready\n", "[INFO] ready\n"),
        ("seen [1,2]\n", "seen [1,2]\n"),
        ("\n", "\n"),
    ];

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_batches_change_however_the_bytes_arrive(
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
