//! Writes what a function returned as JSON text, with no tree in between.

use std::io;

use bytesize::ByteSize;
use serde::{Serialize, Serializer, ser::Error, ser::SerializeMap};
use wasmtime::component::{
    Val,
    types::{ComponentFunc, Type},
};

use super::identifier;
use crate::{
    config::limit_named,
    tool::{FailureCode, ToolFailure},
};

/// JSON has no such numbers. These are the strings that JavaScript's `Number` reads.
pub(super) const NOT_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// The type of the value that a successful call gives, if it gives one.
pub(super) fn returned(function: &ComponentFunc) -> Option<Type> {
    match function.results().next()? {
        Type::Result(result) => result.ok(),
        ty => Some(ty),
    }
}

/// The function's result as JSON text of at most `limit` bytes. A `result`'s error is `failed`.
pub(in crate::sandbox) fn result(results: &[Val], limit: usize) -> Result<String, ToolFailure> {
    let value = match results.first() {
        Some(Val::Result(Ok(value))) => value.as_deref(),
        Some(Val::Result(Err(error))) => {
            return Err(FailureCode::Failed.because(message(error.as_deref(), limit)?));
        }
        value => value,
    };
    write(&value.map(Json), limit)
}

fn message(error: Option<&Val>, limit: usize) -> Result<String, ToolFailure> {
    match error {
        None => Ok("the function returned an error, with no detail".into()),
        Some(Val::String(text) | Val::Enum(text) | Val::Variant(text, None)) => Ok(text.clone()),
        Some(Val::Variant(case, detail)) => {
            Ok(format!("{case}: {}", message(detail.as_deref(), limit)?))
        }
        Some(error) => write(&Json(error), limit),
    }
}

fn write(value: &impl Serialize, limit: usize) -> Result<String, ToolFailure> {
    let mut text = Bounded { bytes: Vec::new(), limit };
    match serde_json::to_writer(&mut text, value) {
        Ok(()) => String::from_utf8(text.bytes)
            .map_err(|error| FailureCode::InvalidOutput.because(error.to_string())),
        Err(error) if error.is_io() => Err(FailureCode::OutputTooLarge.because(format!(
            "the result is over {} ({}); ask for less",
            ByteSize(limit as u64),
            limit_named("output")
        ))),
        Err(error) => Err(FailureCode::InvalidOutput.because(error.to_string())),
    }
}

struct Bounded {
    bytes: Vec<u8>,
    limit: usize,
}

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.limit {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        // With no room to spare after a long text, its closing quote would have it copied.
        self.bytes.reserve(bytes.len() + 64);
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Json<'a>(&'a Val);

/// An object with one key.
struct Keyed<'a>(&'static str, Option<&'a Val>);

impl Serialize for Keyed<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map([(self.0, self.1.map(Json))])
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Val::Bool(value) => value.serialize(out),
            Val::U8(n) => n.serialize(out),
            Val::U16(n) => n.serialize(out),
            Val::U32(n) => n.serialize(out),
            Val::U64(n) => n.serialize(out),
            Val::S8(n) => n.serialize(out),
            Val::S16(n) => n.serialize(out),
            Val::S32(n) => n.serialize(out),
            Val::S64(n) => n.serialize(out),
            Val::Float32(n) if n.is_finite() => n.serialize(out),
            Val::Float64(n) if n.is_finite() => n.serialize(out),
            Val::Float32(n) => not_finite((*n).into()).serialize(out),
            Val::Float64(n) => not_finite(*n).serialize(out),
            Val::Char(c) => c.serialize(out),
            Val::String(text) | Val::Enum(text) => text.serialize(out),
            Val::Flags(names) => names.serialize(out),
            Val::List(items) | Val::Tuple(items) => out.collect_seq(items.iter().map(Json)),
            Val::Record(fields) => {
                out.collect_map(fields.iter().map(|(name, value)| (identifier(name), Json(value))))
            }
            Val::Variant(case, payload) => {
                let mut object = out.serialize_map(None)?;
                object.serialize_entry("tag", case)?;
                if let Some(payload) = payload {
                    object.serialize_entry("val", &Json(payload))?;
                }
                object.end()
            }
            Val::Option(value) => match value.as_deref() {
                inner @ Some(Val::Option(_)) => Keyed("some", inner).serialize(out),
                inner => inner.map(Json).serialize(out),
            },
            Val::Result(Ok(value)) => Keyed("ok", value.as_deref()).serialize(out),
            Val::Result(Err(error)) => Keyed("err", error.as_deref()).serialize(out),
            _ => Err(S::Error::custom("the result holds a value that has no JSON form")),
        }
    }
}

fn not_finite(n: f64) -> &'static str {
    let [nan, above, below] = NOT_FINITE;
    match n {
        f64::INFINITY => above,
        f64::NEG_INFINITY => below,
        _ => nan,
    }
}
