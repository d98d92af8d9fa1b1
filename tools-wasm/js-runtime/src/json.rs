//! Builds a tool's result from its JSON, much faster than QuickJS's parser does in WebAssembly:
//! that one makes a string for every key, and reads each number in software quadruple precision.

use std::{borrow::Cow, fmt};

use rquickjs::{
    Ctx, Value,
    qjs::{self, JSAtom, JSContext, JSValue},
};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::numbers;

/// Records repeat their keys and many short values, so this many of each are remembered, by a hash.
const KEPT: usize = 64;
const LONGEST_KEPT_VALUE: usize = 24;

/// None if a number would change. No call here can fail: the host traps the instance before its
/// memory runs out.
pub fn parse<'js>(ctx: &Ctx<'js>, json: &str) -> Option<Value<'js>> {
    let (keys, texts) = ([None; KEPT], [None; KEPT]);
    let mut builder = Builder { ctx: ctx.as_raw().as_ptr(), keys, texts, has_doubles: false };
    let built = builder.deserialize(&mut serde_json::Deserializer::from_str(json));
    for (_, atom) in builder.keys.into_iter().flatten() {
        // SAFETY: the builder holds one reference to each.
        unsafe { qjs::JS_FreeAtom(builder.ctx, atom) };
    }
    for (_, text) in builder.texts.into_iter().flatten() {
        // SAFETY: as above.
        unsafe { qjs::JS_FreeValue(builder.ctx, text) };
    }
    // SAFETY: the value is new, and of this context.
    let built = unsafe { Value::from_raw(ctx.clone(), built.ok()?) };
    (!builder.has_doubles || !numbers::would_change(json.as_bytes())).then_some(built)
}

struct Builder<'de> {
    ctx: *mut JSContext,
    keys: [Option<(&'de str, JSAtom)>; KEPT],
    texts: [Option<(&'de str, JSValue)>; KEPT],
    /// Numbers that are not small integers.
    has_doubles: bool,
}

impl<'de> DeserializeSeed<'de> for &mut Builder<'de> {
    type Value = JSValue;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<JSValue, D::Error> {
        deserializer.deserialize_any(self)
    }
}

// SAFETY, throughout: `ctx` outlives the builder, and each value is handed on exactly once.
impl<'de> Visitor<'de> for &mut Builder<'de> {
    type Value = JSValue;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<JSValue, E> {
        Ok(qjs::JS_NULL)
    }

    fn visit_bool<E>(self, value: bool) -> Result<JSValue, E> {
        Ok(if value { qjs::JS_TRUE } else { qjs::JS_FALSE })
    }

    fn visit_u64<E: serde::de::Error>(self, value: u64) -> Result<JSValue, E> {
        value.try_into().map_or_else(|_| self.visit_f64(value as f64), |it| Ok(small(it)))
    }

    fn visit_i64<E: serde::de::Error>(self, value: i64) -> Result<JSValue, E> {
        value.try_into().map_or_else(|_| self.visit_f64(value as f64), |it| Ok(small(it)))
    }

    fn visit_f64<E>(self, value: f64) -> Result<JSValue, E> {
        self.has_doubles = true;
        Ok(unsafe { qjs::JS_NewNumber(self.ctx, value) })
    }

    fn visit_str<E>(self, text: &str) -> Result<JSValue, E> {
        Ok(unsafe { qjs::JS_NewStringLen(self.ctx, text.as_ptr().cast(), text.len() as _) })
    }

    fn visit_borrowed_str<E: serde::de::Error>(self, text: &'de str) -> Result<JSValue, E> {
        if text.len() > LONGEST_KEPT_VALUE {
            return self.visit_str(text);
        }
        let slot = slot_of(text);
        if let Some((_, value)) = self.texts[slot].filter(|(kept, _)| *kept == text) {
            return Ok(unsafe { qjs::JS_DupValue(self.ctx, value) });
        }
        let value = (&mut *self).visit_str(text)?;
        if let Some((_, old)) = self.texts[slot].replace((text, value)) {
            unsafe { qjs::JS_FreeValue(self.ctx, old) };
        }
        Ok(unsafe { qjs::JS_DupValue(self.ctx, value) })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<JSValue, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = seq.next_element_seed(&mut *self)? {
            items.push(item);
        }
        Ok(unsafe { qjs::JS_NewArrayFrom(self.ctx, items.len() as _, items.as_ptr()) })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<JSValue, A::Error> {
        let object = unsafe { qjs::JS_NewObject(self.ctx) };
        while let Some(key) = map.next_key()? {
            let value = map.next_value_seed(&mut *self)?;
            // Defined and not set, so that `__proto__` is a key like any other.
            let flags = qjs::JS_PROP_C_W_E as _;
            self.with_atom(key, |ctx, atom| unsafe {
                qjs::JS_DefinePropertyValue(ctx, object, atom, value, flags);
            });
        }
        Ok(object)
    }
}

fn small(integer: i32) -> JSValue {
    qjs::JS_MKVAL(qjs::JS_TAG_INT, integer)
}

fn slot_of(text: &str) -> usize {
    text.bytes().fold(0_usize, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) % KEPT
}

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Builder<'de> {
    fn with_atom(&mut self, Key(key): Key<'de>, using: impl FnOnce(*mut JSContext, JSAtom)) {
        let slot = &mut self.keys[slot_of(&key)];
        if let Some((_, atom)) = slot.filter(|(kept, _)| *kept == key) {
            return using(self.ctx, atom);
        }
        // SAFETY: a new atom is either kept in its slot or freed, and so is the one that it replaces.
        let atom = unsafe { qjs::JS_NewAtomLen(self.ctx, key.as_ptr().cast(), key.len() as _) };
        using(self.ctx, atom);
        let spare = match key {
            Cow::Borrowed(key) => slot.replace((key, atom)).map(|(_, old)| old),
            Cow::Owned(_) => Some(atom),
        };
        spare.into_iter().for_each(|atom| unsafe { qjs::JS_FreeAtom(self.ctx, atom) });
    }
}
