//! What a client's batch may hold, and how one is answered over stdio.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ErrorData, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use tokio::sync::mpsc::OwnedPermit;

use super::{
    message::{Envelope, Received},
    reply::encode,
};

/// The text of each message. None if `text` is not an array.
pub(super) fn split(text: &[u8]) -> Option<Result<Vec<&str>, ErrorData>> {
    Some(crate::mcp::batch::split(text)?.and_then(|batch| {
        let mut ids = HashSet::new();
        let mut messages = batch.iter().filter_map(|one| Envelope::read(one.as_bytes()));
        let fits = messages.all(|Envelope { id, method, .. }| match (id, method) {
            (Some(id), Some(method)) => method != "initialize" && ids.insert(id),
            _ => true,
        });
        let cause = "a batch may not hold `initialize`, or two requests with one id";
        fits.then_some(batch).ok_or_else(|| ErrorData::invalid_request(cause, None))
    }))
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
