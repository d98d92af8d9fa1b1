//! Cuts stdin into messages. A line that cannot be read costs only itself.

use std::{io, sync::LazyLock};

use bytes::{Bytes, BytesMut};
use regex::bytes::Regex;
use rmcp::model::{ErrorData, RequestId};
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, Decoder};

use super::{batch, message::Received};

/// What came on one line of input.
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub(super) enum Line {
    One(Received),
    Batch(Vec<Received>),
}

impl Line {
    fn read(line: &[u8]) -> Self {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        match batch::split(line) {
            None => Self::One(Received::read(line)),
            Some(Ok(batch)) => {
                Self::Batch(batch.iter().map(|one| Received::read(one.as_bytes())).collect())
            }
            Some(Err(error)) => Self::One(Received::refused(error, None)),
        }
    }

    fn too_long(start: &[u8], limit: usize) -> Self {
        let cause = format!("a message is longer than {limit} bytes, and was skipped");
        Self::One(Received::refused(ErrorData::invalid_request(cause, None), leading_id(start)))
    }
}

/// The id of a message that is cut short, if it comes before the parameters.
fn leading_id(start: &[u8]) -> Option<RequestId> {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^\s*\{[^{]*?"id"\s*:\s*([^,]+),"#).expect("the pattern is a constant")
    });
    serde_json::from_slice(&ID.captures(start)?[1]).ok()
}

pub(super) struct Lines(AnyDelimiterCodec);

type Cut = Result<Option<Bytes>, AnyDelimiterCodecError>;

impl Lines {
    pub fn new(longest: usize) -> Self {
        Self(AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), longest))
    }

    /// A line that is too long is an item, since an error would end the stream.
    fn read(&self, cut: Cut, rest: &[u8]) -> Option<Line> {
        match cut {
            Ok(line) => line.map(|line| Line::read(&line)),
            Err(_) => Some(Line::too_long(rest, self.0.max_length())),
        }
    }
}

impl Decoder for Lines {
    type Item = Line;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        let cut = self.0.decode(buffer);
        Ok(self.read(cut, buffer))
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        let cut = self.0.decode_eof(buffer);
        Ok(self.read(cut, buffer))
    }
}
