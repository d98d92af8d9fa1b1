//! Finds the answer among a response's items.

use indexmap::IndexSet;
use serde::Serialize;

use super::Reply;
use crate::{
    event::Status,
    responses::{Item, Object, without_absent},
    tool::Schema,
};

/// A source that an answer cites.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Citation {
    /// A page's title or a file's name.
    pub title: Option<String>,
    /// A URL, or the service's id for a file.
    pub source: String,
}

/// The messages that are the answer, if no call is open. What comes before a program is not.
pub(super) fn messages(items: &[Item]) -> Vec<Item> {
    let mut messages: Vec<Item> = Vec::new();
    for item in items {
        let fields = Object::of(item);
        match fields.kind().as_str() {
            "program" | "program_output" => {
                messages.retain(|message| Object::of(message).is("phase", "final_answer"));
            }
            "message" if fields.is("phase", "commentary") => {}
            "message" if is_refusal(&fields) || !fields.message_text().trim().is_empty() => {
                messages.push(item.clone());
            }
            _ => {}
        }
    }
    messages
}

fn is_refusal(message: &Object) -> bool {
    message.objects("content").any(|part| part.is("type", "refusal"))
}

/// The reply that these messages make.
pub(super) fn reply(messages: Vec<Item>) -> Reply {
    let fields: Vec<_> = messages.iter().map(|message| Object::of(message)).collect();
    let texts: Vec<_> = fields.iter().map(Object::message_text).collect();
    let mut citations = IndexSet::new();
    for part in fields.iter().flat_map(|message| message.objects("content")) {
        citations.extend(part.objects("annotations").filter_map(|note| {
            let source = note.text("url").or_else(|| note.text("file_id"))?;
            Some(Citation { title: note.text("title").or_else(|| note.text("filename")), source })
        }));
    }
    let mut reply = if fields.iter().any(is_refusal) {
        Reply::stopped(Status::Refused, "the model refused")
    } else {
        Reply::new(Status::Completed)
    };
    reply.answer = (!texts.is_empty()).then(|| texts.join("\n\n"));
    reply.citations = citations.into_iter().collect();
    reply.output = messages;
    reply
}

/// Holds a completed answer to `schema`, which not every service enforces.
pub(super) fn conform(reply: &mut Reply, schema: &Schema) {
    let (Status::Completed, Some(answer)) = (reply.status, &mut reply.answer) else { return };
    *answer = without_absent(schema.value(), answer).into_owned();
    if let Err(why) = schema.check(answer) {
        reply.status = Status::Failed;
        reply.error = Some(format!("the answer does not fit the output schema: {why}"));
    }
}
