//! JSON-RPC batches, which revision 2025-03-26 lets a client send.
//!
//! `rmcp` takes none, so it is given their messages one at a time.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ErrorData, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use serde::{
    Deserializer,
    de::{Error, SeqAccess, Visitor},
};
use serde_json::value::RawValue;
use tokio::sync::mpsc::OwnedPermit;

use super::{message::Received, reply::encode};

const MOST_MESSAGES: usize = 256;

/// The messages of a batch. None if `text` is not an array.
pub(super) fn split(text: &[u8]) -> Option<Result<Vec<&RawValue>, ErrorData>> {
    let mut json = serde_json::Deserializer::from_slice(text);
    text.trim_ascii_start().starts_with(b"[").then(|| {
        let messages = json.deserialize_seq(Bounded).and_then(|all| json.end().map(|()| all));
        messages.map_err(|error| match error.is_data() {
            true => ErrorData::invalid_request(error.to_string(), None),
            false => ErrorData::parse_error(error.to_string(), None),
        })
    })
}

struct Bounded;

impl<'de> Visitor<'de> for Bounded {
    type Value = Vec<&'de RawValue>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a batch of 1 to {MOST_MESSAGES} messages")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut batch: A) -> Result<Self::Value, A::Error> {
        let messages = std::iter::from_fn(|| batch.next_element().transpose());
        let messages = messages.take(MOST_MESSAGES + 1).collect::<Result<Vec<_>, _>>()?;
        match messages.len() {
            1..=MOST_MESSAGES => Ok(messages),
            _ => Err(A::Error::custom(format_args!(
                "expected {}",
                &self as &dyn serde::de::Expected
            ))),
        }
    }
}

/// The batches of one stdio client. Each is answered in one line, once all its requests have ended.
#[derive(Default)]
pub(super) struct Batches {
    unread: VecDeque<ClientJsonRpcMessage>,
    awaited: HashMap<RequestId, Arc<Mutex<Answers>>>,
}

impl Batches {
    pub fn open(&mut self, batch: Vec<Received>, room: OwnedPermit<Vec<u8>>) {
        let answers = Arc::new(Mutex::new(Answers { line: Vec::new(), room: Some(room) }));
        for received in batch {
            match received {
                Received::Message(message) => {
                    if let JsonRpcMessage::Request(request) = &message {
                        self.awaited.insert(request.id.clone(), answers.clone());
                    }
                    self.unread.push_back(message);
                }
                Received::Refused(error) => answers.lock().add(&error),
                Received::Nothing => {}
            }
        }
    }

    pub fn next_message(&mut self) -> Option<ClientJsonRpcMessage> {
        self.unread.pop_front()
    }

    /// A request that is cancelled gets no answer, so its batch must not wait for one.
    pub fn heed_cancellation(&mut self, message: &ClientJsonRpcMessage) {
        if let JsonRpcMessage::Notification(message) = message
            && let ClientNotification::CancelledNotification(cancelled) = &message.notification
            && let Some(id) = &cancelled.params.request_id
        {
            self.awaited.remove(id);
        }
    }

    /// Gives `message` back, unless it answers a request of a batch.
    pub fn gather(&mut self, message: ServerJsonRpcMessage) -> Option<ServerJsonRpcMessage> {
        let id = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        let Some(answers) = id.and_then(|id| self.awaited.remove(id)) else { return Some(message) };
        answers.lock().add(&message);
        None
    }
}

/// Dropping it sends the line.
struct Answers {
    line: Vec<u8>,
    room: Option<OwnedPermit<Vec<u8>>>,
}

impl Answers {
    fn add(&mut self, answer: &ServerJsonRpcMessage) {
        self.line.push(if self.line.is_empty() { b'[' } else { b',' });
        self.line.extend(encode(answer));
    }
}

impl Drop for Answers {
    fn drop(&mut self) {
        if let Some(room) = self.room.take().filter(|_| !self.line.is_empty()) {
            self.line.push(b']');
            room.send(std::mem::take(&mut self.line));
        }
    }
}
