//! Tells of a run in the API's stream events.
//!
//! Text goes out as the model writes it, before anyone knows whether it is the answer. If it turns
//! out not to be, its message ends as commentary or as incomplete, and the response leaves it out.

use axum::response::sse;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use serde_json::{Value, json};

use super::{chain::ResponseId, response};
use crate::event::Event;

pub(super) struct Stream {
    id: ResponseId,
    /// It holds at most what the run's token budget lets the model write.
    sender: UnboundedSender<sse::Event>,
    sequence: u64,
    /// How many items are done, which is the index of the next.
    items: usize,
    /// The text of the message that is open.
    open: Option<String>,
    /// Text that may yet be refused for not fitting a schema is held back.
    structured: bool,
}

impl Stream {
    pub fn new(id: ResponseId) -> (Self, UnboundedReceiver<sse::Event>) {
        let (sender, receiver) = unbounded();
        (Self { id, sender, sequence: 0, items: 0, open: None, structured: false }, receiver)
    }

    pub fn begin(&mut self, response: &Value, structured: bool) {
        self.structured = structured;
        self.send("response.created", json!({ "response": response }));
        self.send("response.in_progress", json!({ "response": response }));
    }

    pub fn observe(&mut self, event: &Event<'_>) {
        match event {
            Event::Text { delta, commentary: false } if !self.structured => self.write(delta),
            Event::Retrying { .. } => self.set_aside("incomplete"),
            Event::Requesting { .. } | Event::CallStarted { .. } => self.set_aside("completed"),
            _ => {}
        }
    }

    /// Gives the answer's message, if `ended` has one, the id under which it is streamed.
    pub fn name_answer(&mut self, ended: &mut Value) {
        let first = ended.pointer_mut("/output/0");
        let Some(message) = first.filter(|item| item["type"] == "message") else { return };
        let answer = message["content"][0]["text"].as_str().unwrap_or_default();
        if self.open.as_ref().is_some_and(|sent| !answer.starts_with(sent)) {
            self.set_aside("incomplete");
        }
        message["id"] = self.id.message(self.items).into();
    }

    pub fn end(&mut self, response: &Value) {
        for item in response["output"].as_array().into_iter().flatten() {
            match item["type"].as_str() {
                Some("message") => self.end_message(item),
                _ => self.whole_item(item),
            }
        }
        self.set_aside("incomplete");
        let kind = match response["status"].as_str() {
            Some("completed") => "response.completed",
            Some("failed") => "response.failed",
            _ => "response.incomplete",
        };
        self.send(kind, json!({ "response": response }));
        self.sender.close_channel();
    }

    fn write(&mut self, delta: &str) {
        if self.open.is_none() {
            self.open_message(response::text_part("", Vec::new()));
        }
        self.open.get_or_insert_default().push_str(delta);
        self.send_in_part("response.output_text.delta", json!({"delta": delta, "logprobs": []}));
    }

    fn open_message(&mut self, part: Value) {
        let item = response::message(&self.id.message(self.items), "in_progress", Vec::new());
        self.send_in_item("response.output_item.added", json!({ "item": item }));
        self.send_in_part("response.content_part.added", json!({ "part": part }));
    }

    fn set_aside(&mut self, status: &str) {
        let Some(text) = &self.open else { return };
        let part = response::text_part(text, Vec::new());
        let mut item = response::message(&self.id.message(self.items), status, vec![part]);
        item["phase"] = "commentary".into();
        self.end_message(&item);
    }

    fn end_message(&mut self, item: &Value) {
        let part = &item["content"][0];
        if let Some(text) = part["text"].as_str() {
            let rest = text.strip_prefix(self.open.as_deref().unwrap_or_default());
            if let Some(rest) = rest.filter(|rest| !rest.is_empty() || self.open.is_none()) {
                self.write(rest);
            }
            self.send_in_part("response.output_text.done", json!({"text": text, "logprobs": []}));
        } else {
            self.open_message(json!({"type": "refusal", "refusal": ""}));
            self.send_in_part("response.refusal.delta", json!({"delta": part["refusal"]}));
            self.send_in_part("response.refusal.done", json!({"refusal": part["refusal"]}));
        }
        self.send_in_part("response.content_part.done", json!({ "part": part }));
        self.end_item(item);
    }

    fn whole_item(&mut self, item: &Value) {
        self.set_aside("completed");
        let (mut outline, is_call) = (item.clone(), item["type"] == "function_call");
        if is_call {
            response::update(&mut outline, json!({"arguments": "", "status": "in_progress"}));
        }
        self.send_in_item("response.output_item.added", json!({ "item": outline }));
        if is_call {
            let (id, name, arguments) = (&item["id"], &item["name"], &item["arguments"]);
            let delta = json!({"item_id": id, "delta": arguments});
            self.send_in_item("response.function_call_arguments.delta", delta);
            let done = json!({"item_id": id, "name": name, "arguments": arguments});
            self.send_in_item("response.function_call_arguments.done", done);
        }
        self.end_item(item);
    }

    fn end_item(&mut self, item: &Value) {
        self.send_in_item("response.output_item.done", json!({ "item": item }));
        (self.items, self.open) = (self.items + 1, None);
    }

    fn send_in_part(&mut self, kind: &str, mut fields: Value) {
        fields["item_id"] = self.id.message(self.items).into();
        fields["content_index"] = 0.into();
        self.send_in_item(kind, fields);
    }

    fn send_in_item(&mut self, kind: &str, mut fields: Value) {
        fields["output_index"] = self.items.into();
        self.send(kind, fields);
    }

    /// A client that has gone is no error here.
    fn send(&mut self, kind: &str, fields: Value) {
        let mut event = json!({"type": kind, "sequence_number": self.sequence});
        response::update(&mut event, fields);
        self.sequence += 1;
        _ = self.sender.unbounded_send(sse::Event::default().event(kind).data(event.to_string()));
    }
}
