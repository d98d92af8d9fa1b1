//! Reads a call's arguments into a function's parameters.

use std::{cell::Cell, fmt};

use schemars::JsonSchema;
use serde::{
    Deserializer,
    de::{self, DeserializeOwned, Visitor},
    forward_to_deserialize_any,
};
use serde_json::Value;

use crate::{Result, ToolError, schema::input_schema};

pub fn read<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| ToolError::invalid_arguments(error.to_string()))
}

/// For a function with one parameter, of type `Lone`. `Named` is a struct with it as a field.
pub fn read_lone<Lone: DeserializeOwned, Named: DeserializeOwned>(
    json: &str,
    name: fn(Lone) -> Named,
) -> Result<Named> {
    if is_object::<Lone>() { read(json).map(name) } else { read(json) }
}

pub fn lone_input_schema<Lone: DeserializeOwned + JsonSchema, Named: JsonSchema>() -> Value {
    if is_object::<Lone>() { input_schema::<Lone>() } else { input_schema::<Named>() }
}

/// Whether `T` is a struct or a map. A macro sees only a type's name, so this watches what the
/// type asks a deserializer for. The optimiser reduces it to a constant.
fn is_object<T: DeserializeOwned>() -> bool {
    let asked_for_object = Cell::new(false);
    T::deserialize(Watcher(&asked_for_object)).is_err() && asked_for_object.get()
}

struct Watcher<'a>(&'a Cell<bool>);

impl<'de> Deserializer<'de> for Watcher<'_> {
    type Error = Watched;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Watched> {
        Err(Watched)
    }

    fn deserialize_map<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Watched> {
        self.0.set(true);
        Err(Watched)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Watched> {
        self.deserialize_map(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct seq tuple tuple_struct enum identifier ignored_any
    }
}

/// Ends the watching without allocating a message.
#[derive(Debug)]
struct Watched;

impl fmt::Display for Watched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("there is no value to read")
    }
}

impl std::error::Error for Watched {}

impl de::Error for Watched {
    fn custom<T>(_: T) -> Self {
        Self
    }
}
