//! How a call ends. A failure is a value for the model, not an error of the host.

use std::{borrow::Cow, fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::json;

/// A tool's result, or why there is none.
pub type Outcome = Result<Output, ToolFailure>;

/// A tool's result as JSON text, so that every digit survives. A plugin's is always an object.
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "Box<RawValue>")]
pub struct Output(Arc<Box<str>>);

impl From<Box<RawValue>> for Output {
    fn from(json: Box<RawValue>) -> Self {
        Self(Arc::new(json.into()))
    }
}

impl Serialize for Output {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.parse::<&RawValue>().map_err(serde::ser::Error::custom)?.serialize(out)
    }
}

/// A picture in a result's `_images`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Image {
    pub mime_type: String,
    /// Base64.
    pub data: String,
}

impl Output {
    pub(crate) fn from_json(json: String) -> serde_json::Result<Self> {
        RawValue::from_string(json).map(Self::from)
    }

    /// As [`Self::from_json`], for untrusted text. See [`json::settle`].
    pub(crate) fn settled(json: String) -> serde_json::Result<Self> {
        let settled = json::settle(&json)?;
        let changed = (settled.len() < json.len()).then(|| settled.into_owned());
        Ok(Self(Arc::new(changed.unwrap_or(json).into())))
    }

    /// The JSON text.
    pub fn json(&self) -> &str {
        &self.0
    }

    /// Reads the result into a Rust type.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.json())
    }

    /// The result without its pictures, and the pictures.
    pub(crate) fn split_images(&self) -> (Cow<'_, str>, Vec<Image>) {
        let split = || {
            let mut fields: indexmap::IndexMap<String, &RawValue> = self.parse().ok()?;
            let images = serde_json::from_str(fields.shift_remove("_images")?.get()).ok()?;
            Some((serde_json::to_string(&fields).ok()?.into(), images))
        };
        let split = self.json().contains("\"_images\"").then(split).flatten();
        split.unwrap_or((self.json().into(), Vec::new()))
    }
}

/// What the model may read of a failed call: enough to correct itself, and no host path or secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{error} ({code})")]
pub struct ToolFailure {
    /// What went wrong.
    pub error: String,
    /// Its kind.
    pub code: FailureCode,
}

impl ToolFailure {
    /// As the model and `call` see it: `{"error": …, "code": …}`.
    pub fn json(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

/// The kinds of failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureCode {
    /// No tool of that name is offered.
    UnknownTool,
    /// The arguments are not JSON, are too large, or do not fit the schema.
    InvalidArguments,
    /// A rule, a person or a missing grant refused it.
    Denied,
    /// It ran past its time limit.
    TimedOut,
    /// It ran past its limit of memory or handles.
    OutOfMemory,
    /// Its result is past the size limit.
    OutputTooLarge,
    /// Its result is not JSON, or does not fit the schema.
    InvalidOutput,
    /// It panicked, trapped or exited.
    Crashed,
    /// The tool's own error.
    Failed,
    /// The host stopped while it ran, and it may have taken effect.
    Interrupted,
}

impl FailureCode {
    /// A failure of this kind.
    pub(crate) fn because(self, error: impl Into<String>) -> ToolFailure {
        ToolFailure { error: error.into(), code: self }
    }
}

impl fmt::Display for FailureCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
