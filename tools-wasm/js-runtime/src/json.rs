//! Builds a tool's result from its JSON, much faster than QuickJS's parser does in WebAssembly:
//! that one makes a string for every key, and reads each number in software quadruple precision.

use std::{borrow::Cow, fmt};

use rquickjs::{
    Ctx, Value,
    qjs::{self, JSAtom, JSContext, JSValue},
};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

/// Records repeat their keys, so this many are remembered, by a hash.
const KEYS_KEPT: usize = 64;

/// No call here can fail: the host traps the instance before its memory runs out.
pub fn parse<'js>(ctx: &Ctx<'js>, json: &str) -> Option<Value<'js>> {
    let mut builder = Builder { ctx: ctx.as_raw().as_ptr(), keys: [None; KEYS_KEPT] };
    let built = builder.deserialize(&mut serde_json::Deserializer::from_str(json));
    for (_, atom) in builder.keys.into_iter().flatten() {
        // SAFETY: the builder holds one reference to each.
        unsafe { qjs::JS_FreeAtom(builder.ctx, atom) };
    }
    // SAFETY: the value is new, and of this context.
    built.ok().map(|value| unsafe { Value::from_raw(ctx.clone(), value) })
}

struct Builder<'de> {
    ctx: *mut JSContext,
    keys: [Option<(&'de str, JSAtom)>; KEYS_KEPT],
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
        self.visit_f64(value as f64)
    }

    fn visit_i64<E: serde::de::Error>(self, value: i64) -> Result<JSValue, E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E>(self, value: f64) -> Result<JSValue, E> {
        Ok(unsafe { qjs::JS_NewNumber(self.ctx, value) })
    }

    fn visit_str<E>(self, text: &str) -> Result<JSValue, E> {
        Ok(unsafe { qjs::JS_NewStringLen(self.ctx, text.as_ptr().cast(), text.len() as _) })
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

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Builder<'de> {
    fn with_atom(&mut self, Key(key): Key<'de>, using: impl FnOnce(*mut JSContext, JSAtom)) {
        let hash =
            key.bytes().fold(0_usize, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
        let slot = &mut self.keys[hash % KEYS_KEPT];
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
