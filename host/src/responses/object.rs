//! A view of a JSON object that reads only the fields asked for, and leaves the rest as text.
//!
//! Servers differ, so a field of an unexpected type reads as absent.

use std::{borrow::Cow, fmt, sync::Arc};

use indexmap::IndexMap;
use serde::{Deserializer, Serialize, de::Visitor};
use serde_json::value::{RawValue, to_raw_value};

/// An input or output item, as JSON text.
pub(crate) type Item = Arc<RawValue>;

/// Serialises JSON data, which cannot fail.
pub(crate) fn item(value: &impl Serialize) -> Item {
    raw(value).into()
}

fn raw(value: &impl Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("JSON data has string keys")
}

#[derive(Default, Serialize)]
#[serde(transparent)]
pub(crate) struct Object<'a>(IndexMap<String, Cow<'a, RawValue>>);

impl<'a> Object<'a> {
    /// Anything but an object has no fields.
    pub fn of(json: &'a RawValue) -> Self {
        Self::parse(json.get()).unwrap_or_default()
    }

    pub fn parse(json: &'a str) -> Option<Self> {
        let fields: IndexMap<String, &RawValue> = serde_json::from_str(json).ok()?;
        Some(Self(fields.into_iter().map(|(key, value)| (key, Cow::Borrowed(value))).collect()))
    }

    /// An item's or event's `type`. A message may leave it out.
    pub fn kind(&self) -> String {
        let implied = if self.get("role").is_some() { "message" } else { "" };
        self.text("type").unwrap_or_else(|| implied.into())
    }

    /// A field that is there and not null.
    pub fn get(&self, key: &str) -> Option<&RawValue> {
        self.0.get(key).map(|value| &**value).filter(|value| value.get() != "null")
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        let mut json = serde_json::Deserializer::from_str(self.get(key)?.get());
        json.deserialize_bytes(Lossy).ok()
    }

    /// A string's contents, or the JSON text of any other value.
    pub fn text_or_json(&self, key: &str) -> Option<String> {
        self.text(key).or_else(|| Some(self.get(key)?.get().to_owned()))
    }

    pub fn is(&self, key: &str, expected: &str) -> bool {
        self.text(key).is_some_and(|text| text == expected)
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.get() == "true")
    }

    pub fn count(&self, key: &str) -> Option<u64> {
        self.get(key)?.get().parse().ok()
    }

    pub fn object(&self, key: &str) -> Object<'_> {
        self.get(key).map(Object::of).unwrap_or_default()
    }

    pub fn list(&self, key: &str) -> Vec<&RawValue> {
        self.get(key).and_then(|list| serde_json::from_str(list.get()).ok()).unwrap_or_default()
    }

    pub fn objects(&self, key: &str) -> impl Iterator<Item = Object<'_>> {
        self.list(key).into_iter().map(Object::of)
    }

    /// A message's words, whether its content is a string or parts.
    pub fn message_text(&self) -> String {
        let words = |part: Object| part.text("text").or_else(|| part.text("refusal"));
        self.text("content").unwrap_or_else(|| self.objects("content").filter_map(words).collect())
    }

    pub fn set(&mut self, key: &str, value: &impl Serialize) {
        self.0.insert(key.to_owned(), Cow::Owned(raw(value)));
    }

    /// Whether it was there.
    pub fn remove(&mut self, key: &str) -> bool {
        self.0.shift_remove(key).is_some()
    }
}

/// Reads a string even if it holds half of a surrogate pair, as text cut by JavaScript can.
struct Lossy;

impl Visitor<'_> for Lossy {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}
