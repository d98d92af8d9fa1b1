//! A request, in parts that are each serialised once.

use super::Item;

pub(crate) struct Request<'a> {
    /// Every field but `input` and `stream`, as a JSON object without its closing brace.
    pub fields: String,
    pub input: Vec<&'a Item>,
    /// It lets the service do something that must not happen twice.
    pub effectful: bool,
}

impl Request<'_> {
    /// The whole object, with `more` fields, and without the first `known` items.
    pub(super) fn body(&self, more: &str, known: usize) -> String {
        let mut parts = vec![self.fields.as_str(), ",", more, r#","input":["#];
        parts.extend(self.input[known..].iter().flat_map(|item| [",", item.get()]).skip(1));
        parts.push("]}");
        parts.concat()
    }
}
