//! Writes arguments that are plain data as JSON, several times faster than `js/json.js` can.
//!
//! It gives up on anything that needs a decision, and leaves the whole value to that file. It runs
//! none of the program's code, so a getter still runs only once.

use std::mem::MaybeUninit;

use rquickjs::{Object, Type, Value, atom::PredefinedAtom, qjs};
use serde::{
    Serialize, Serializer,
    ser::{Error, SerializeMap, SerializeSeq},
};

/// Deeper than arguments usually go, and an end to any cycle.
const DEEPEST: u8 = 16;

/// `prototype` is that of plain objects.
pub fn json<'js>(value: Value<'js>, prototype: Object<'js>) -> Option<String> {
    serde_json::to_string(&Plain { value, prototype: &prototype, depth: 0 }).ok()
}

struct Plain<'a, 'js> {
    value: Value<'js>,
    prototype: &'a Object<'js>,
    depth: u8,
}

impl Serialize for Plain<'_, '_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self { value, prototype, depth } = self;
        let other = || S::Error::custom("not plain");
        let inner = |value| Plain { value, prototype, depth: depth + 1 };
        match value.type_of() {
            _ if *depth > DEEPEST => Err(other()),
            Type::Null => out.serialize_unit(),
            Type::Bool => value.as_bool().serialize(out),
            Type::Int => value.as_int().serialize(out),
            Type::String => out.serialize_str(&value.get::<String>().map_err(|_| other())?),
            Type::Array => {
                let array = value.as_object().filter(|it| lacks(it, PredefinedAtom::ToJSON));
                let array = array.ok_or_else(other)?;
                let mut items = out.serialize_seq(None)?;
                for index in 0..array.get::<_, u32>(PredefinedAtom::Length).map_err(|_| other())? {
                    let index = Value::new_number(value.ctx().clone(), index.into());
                    items.serialize_element(&inner(own_data(array, &index).ok_or_else(other)?))?;
                }
                items.end()
            }
            Type::Object => {
                let object = value.as_object().filter(|it| is_plain(it, prototype));
                let object = object.ok_or_else(other)?;
                let mut fields = out.serialize_map(None)?;
                for name in object.keys::<Value>() {
                    let name = name.map_err(|_| other())?;
                    let field = own_data(object, &name).ok_or_else(other)?;
                    fields.serialize_entry(&inner(name), &inner(field))?;
                }
                fields.end()
            }
            _ => Err(other()),
        }
    }
}

/// None for a hole. A getter or setter reads as undefined, which is not plain.
pub fn own_data<'js>(object: &Object<'js>, key: &Value<'js>) -> Option<Value<'js>> {
    let (ctx, mut found) = (object.ctx().as_raw().as_ptr(), MaybeUninit::uninit());
    // SAFETY: all are of one context. A property that is found has three values that are ours.
    unsafe {
        let atom = qjs::JS_ValueToAtom(ctx, key.as_raw());
        let exists = qjs::JS_GetOwnProperty(ctx, found.as_mut_ptr(), object.as_raw(), atom) > 0;
        qjs::JS_FreeAtom(ctx, atom);
        let qjs::JSPropertyDescriptor { value, getter, setter, .. } =
            exists.then(|| found.assume_init())?;
        let [value, ..] =
            [value, getter, setter].map(|it| Value::from_raw(object.ctx().clone(), it));
        Some(value)
    }
}

fn is_plain<'js>(object: &Object<'js>, prototype: &Object<'js>) -> bool {
    use PredefinedAtom::{SymbolIterator, SymbolToStringTag, ToJSON};
    object.get_prototype().as_ref() == Some(prototype)
        && [ToJSON, SymbolToStringTag, SymbolIterator].into_iter().all(|name| lacks(object, name))
}

fn lacks(object: &Object<'_>, name: PredefinedAtom) -> bool {
    object.contains_key(name).is_ok_and(|has| !has)
}
