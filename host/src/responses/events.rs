//! Folds the events of one response into that response, whichever way they travelled.

use super::{Fault, Item, Object, Response};
use crate::event::{Event, Listener};

pub(crate) struct Events<'a> {
    listener: &'a Listener,
    items: Vec<Item>,
    /// Of the message that is being written.
    commentary: bool,
}

impl<'a> Events<'a> {
    pub fn new(listener: &'a Listener) -> Self {
        Self { listener, items: Vec::new(), commentary: false }
    }

    /// Gives the response, if this event is its last. `name` is what its framing called the event.
    pub fn take(&mut self, data: &str, name: Option<String>) -> Option<Result<Response, Fault>> {
        let event = Object::parse(data)?;
        let kind = event.text("type").or(name).unwrap_or_default();
        match kind.strip_prefix("response.").unwrap_or(&kind) {
            "output_text.delta" => {
                let delta = &event.text("delta")?;
                (self.listener)(&Event::Text { delta, commentary: self.commentary });
            }
            "output_item.added" => self.commentary = event.object("item").is("phase", "commentary"),
            "output_item.done" => self.items.push(event.get("item")?.to_owned().into()),
            end @ ("completed" | "incomplete" | "failed" | "done") => {
                let mut response = event.object("response");
                if response.get("status").is_none() && end != "done" {
                    response.set("status", &end);
                }
                return Some(Response::read(&response, std::mem::take(&mut self.items)));
            }
            kind if kind == "error" || kind.is_empty() && event.get("error").is_some() => {
                let status = event.count("status").and_then(|status| status.try_into().ok());
                return Some(Err(Fault::reported(status, &event)));
            }
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::{collection::vec, prelude::*, sample::select};

    use super::*;
    use crate::responses::arbitrary_json;

    const KINDS: &[&str] = &[
        "error",
        "keepalive",
        "response.completed",
        "response.failed",
        "response.incomplete",
        "response.output_item.added",
        "response.output_item.done",
        "response.output_text.delta",
    ];

    const WORDS: &[&str] = &[
        "code",
        "completed",
        "delta",
        "error",
        "item",
        "message",
        "output",
        "response",
        "status",
        "usage",
    ];

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_a_last_event_gives_a_response(stream in vec((select(KINDS), arbitrary_json(WORDS)), 0..8)) {
            let listener: Listener = Arc::new(|_| {});
            let mut events = Events::new(&listener);
            for (kind, data) in stream {
                let end = events.take(&data.to_string(), Some(kind.into()));
                let last = ["completed", "failed", "incomplete"].iter().any(|end| kind.ends_with(end));
                prop_assert_eq!(end.is_some(), data.is_object() && (last || kind == "error"));
                prop_assert!(last || !matches!(end, Some(Ok(_))));
            }
        }
    }
}
