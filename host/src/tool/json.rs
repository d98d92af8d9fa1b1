//! Checks untrusted JSON so that every reader of the same text sees the same value.
//!
//! The `fetch` plugin compiles this file too, so it uses nothing else of the host.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize,
    de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor},
};

/// Leaves room, under the 128 that parsers allow, for the protocols that wrap a value.
const DEEPEST: u8 = 100;

/// Checks `text`, and puts it on one line so that it can be embedded in any framing.
///
/// A repeated key is refused: a rule could judge one value while the tool reads the other.
pub(crate) fn settle(text: &str) -> serde_json::Result<Cow<'_, str>> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    Unambiguous { depth: 0, keys: &mut Vec::new() }.deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(match memchr::memchr2(b'\n', b'\r', text.as_bytes()) {
        Some(_) => text.lines().map(str::trim).collect::<String>().replace('\r', "").into(),
        None => text.trim().into(),
    })
}

/// It builds no tree, which would cost more than all the rest of a large call.
struct Unambiguous<'a, 'de> {
    depth: u8,
    /// Those of every object that is still open.
    keys: &'a mut Vec<Key<'de>>,
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Unambiguous<'_, 'de> {
    fn deeper<E: de::Error>(&mut self) -> Result<Unambiguous<'_, 'de>, E> {
        match self.depth {
            DEEPEST => Err(E::custom(format_args!("nested more than {DEEPEST} deep"))),
            depth => Ok(Unambiguous { depth: depth + 1, keys: self.keys }),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Unambiguous<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! accept_scalars {
    ($($visit:ident: $scalar:ty),*) => {$(
        fn $visit<E>(self, _: $scalar) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Unambiguous<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut seq: A) -> Result<(), A::Error> {
        while seq.next_element_seed(self.deeper()?)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        let first = self.deeper()?.keys.len();
        while let Some(key) = map.next_key()? {
            self.keys.push(key);
            map.next_value_seed(self.deeper()?)?;
        }
        let own = &mut self.keys[first..];
        own.sort_unstable();
        if let Some([Key(key), _]) = own.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(de::Error::custom(format_args!("the key `{key:.100}` is repeated")));
        }
        self.keys.truncate(first);
        Ok(())
    }
}
