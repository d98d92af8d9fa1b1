//! JSON-RPC batches, which revision 2025-03-26 lets either side send. `rmcp` takes none, so it is
//! given their messages one at a time.

use std::fmt;

use rmcp::model::ErrorData;
use serde::{
    Deserializer,
    de::{Error, Expected, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

const MOST_MESSAGES: usize = 256;

/// The text of each message. None if `text` is not an array.
pub(super) fn split(text: &[u8]) -> Option<Result<Vec<&str>, ErrorData>> {
    text.trim_ascii_start().starts_with(b"[").then(|| {
        let mut json = serde_json::Deserializer::from_slice(text);
        let messages = json.deserialize_seq(Bounded).and_then(|all| json.end().map(|()| all));
        messages.map_err(|error| match error.is_data() {
            true => ErrorData::invalid_request(error.to_string(), None),
            false => ErrorData::parse_error(error.to_string(), None),
        })
    })
}

struct Bounded;

impl<'de> Visitor<'de> for Bounded {
    type Value = Vec<&'de str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a batch of 1 to {MOST_MESSAGES} messages")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut batch: A) -> Result<Self::Value, A::Error> {
        let next = || batch.next_element().map(|one| one.map(RawValue::get)).transpose();
        let messages = std::iter::from_fn(next).take(MOST_MESSAGES + 1);
        let messages = messages.collect::<Result<Vec<_>, _>>()?;
        match messages.len() {
            1..=MOST_MESSAGES => Ok(messages),
            _ => Err(A::Error::custom(format_args!("expected {}", &self as &dyn Expected))),
        }
    }
}
