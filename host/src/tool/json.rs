//! Reads untrusted JSON so that every reader of the same text sees the same value.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// Leaves room, under the 128 that parsers allow, for the protocols that wrap a value.
const DEEPEST: u8 = 100;

/// Parses `text`, and puts it on one line so that it can be embedded in any framing.
///
/// A repeated key is refused: a rule could judge one value while the tool reads the other.
pub(crate) fn read(text: &mut String) -> serde_json::Result<Value> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let value = Unambiguous { depth: 0 }.deserialize(&mut deserializer)?;
    deserializer.end()?;
    if memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_some() {
        *text = text.lines().map(str::trim).collect::<String>().replace('\r', "");
    }
    Ok(value)
}

#[derive(Clone, Copy)]
struct Unambiguous {
    depth: u8,
}

impl Unambiguous {
    fn deeper<E: de::Error>(self) -> Result<Self, E> {
        match self.depth {
            DEEPEST => Err(E::custom(format_args!("nested more than {DEEPEST} deep"))),
            depth => Ok(Self { depth: depth + 1 }),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Unambiguous {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($visit:ident: $scalar:ty),*) => {$(
        fn $visit<E>(self, scalar: $scalar) -> Result<Value, E> {
            Ok(scalar.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Unambiguous {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        let (inner, mut items) = (self.deeper()?, Vec::new());
        while let Some(item) = seq.next_element_seed(inner)? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let (inner, mut fields) = (self.deeper()?, Map::new());
        while let Some(key) = map.next_key::<String>()? {
            match fields.entry(key) {
                serde_json::map::Entry::Vacant(field) => field.insert(map.next_value_seed(inner)?),
                serde_json::map::Entry::Occupied(field) => {
                    let key = crate::text::shorten(field.key(), 100);
                    return Err(de::Error::custom(format_args!("the key `{key}` is repeated")));
                }
            };
        }
        Ok(Value::Object(fields))
    }
}
