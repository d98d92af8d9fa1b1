//! JSON Schema for WIT types.
//!
//! Only keywords that every Responses service accepts are used: `anyOf` and `enum` stand where
//! `oneOf` and `const` could, and an array always has `items`.

use serde_json::{Map, Value, json};
use wasmtime::component::types::{ComponentFunc, Tuple, Type};

use super::{
    docs::{Docs, TypeDocs},
    identifier,
    to_json::{NOT_FINITE, returned},
};

/// A level of WIT is up to four of schema, and JSON parsers commonly stop at 128.
const DEEPEST: usize = 24;

/// Types can share parts and these schemas cannot, so twenty lines of WIT can stand for gigabytes.
const MOST_BYTES_PER_FUNCTION: usize = 256 << 10;
const MOST_BYTES_PER_COMPONENT: usize = 8 << 20;

/// About what a type adds to a schema, besides its names and docs.
const BYTES_PER_TYPE: usize = 32;

/// A schema, or why the function cannot be a tool.
type Made = Result<Value, String>;

/// Makes the schemas of one component.
pub(super) struct Schemas<'a> {
    docs: &'a Docs,
    bytes_left: usize,
}

impl<'a> Schemas<'a> {
    pub(super) fn new(docs: &'a Docs) -> Self {
        Self { docs, bytes_left: MOST_BYTES_PER_COMPONENT }
    }

    /// The schemas of its arguments and of its result.
    pub(super) fn of_function(
        &mut self,
        function: &ComponentFunc,
        interface: Option<&str>,
    ) -> Result<(Value, Value), String> {
        let mut walk = Walk {
            docs: self.docs,
            interface,
            component_bytes_left: &mut self.bytes_left,
            bytes: 0,
            depth: 0,
            is_output: false,
        };
        let input = walk.object(function.params(), None)?;
        walk.is_output = true;
        let output = match returned(function) {
            Some(ty @ (Type::Variant(_) | Type::Result(_))) => {
                with(walk.of(&ty)?, "type", "object")
            }
            ty => walk.payload(ty)?,
        };
        Ok((input, output))
    }
}

struct Walk<'a> {
    docs: &'a Docs,
    interface: Option<&'a str>,
    component_bytes_left: &'a mut usize,
    bytes: usize,
    depth: usize,
    is_output: bool,
}

impl<'a> Walk<'a> {
    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.bytes += bytes;
        *self.component_bytes_left = self.component_bytes_left.saturating_sub(bytes);
        if self.bytes > MOST_BYTES_PER_FUNCTION {
            Err(format!("its schemas would pass {} KiB", MOST_BYTES_PER_FUNCTION >> 10))
        } else if *self.component_bytes_left == 0 {
            Err(format!("the component's schemas pass {} MiB", MOST_BYTES_PER_COMPONENT >> 20))
        } else {
            Ok(())
        }
    }

    fn of(&mut self, ty: &Type) -> Made {
        self.spend(BYTES_PER_TYPE)?;
        if self.depth == DEEPEST {
            return Err(format!("its types nest more than {DEEPEST} deep"));
        }
        self.depth += 1;
        let docs = self.docs_of(ty)?;
        let schema = self.shape(ty, docs)?;
        self.depth -= 1;
        self.described(schema, docs.and_then(TypeDocs::text))
    }

    fn shape(&mut self, ty: &Type, docs: Option<&TypeDocs>) -> Made {
        Ok(match ty {
            Type::Bool => json!({"type": "boolean"}),
            Type::U8 => integer(0, u8::MAX.into()),
            Type::U16 => integer(0, u16::MAX.into()),
            Type::U32 => integer(0, u32::MAX.into()),
            Type::S8 => integer(i8::MIN.into(), i8::MAX.into()),
            Type::S16 => integer(i16::MIN.into(), i16::MAX.into()),
            Type::S32 => integer(i32::MIN.into(), i32::MAX.into()),
            // Most readers of a schema would round 64-bit bounds. They are checked on conversion.
            Type::U64 => json!({"type": "integer", "minimum": 0}),
            Type::S64 => json!({"type": "integer"}),
            Type::Float32 | Type::Float64 if self.is_output => {
                json!({"anyOf": [{"type": "number"}, one_of(NOT_FINITE)]})
            }
            Type::Float32 | Type::Float64 => json!({"type": "number"}),
            Type::Char => json!({"type": "string", "minLength": 1, "maxLength": 1}),
            Type::String => json!({"type": "string"}),
            Type::List(list) => array(self.of(&list.ty())?),
            Type::Tuple(tuple) => self.tuple(tuple)?,
            Type::Record(record) => self.object(record.fields().map(|f| (f.name, f.ty)), docs)?,
            Type::Enum(cases) => self.choice(cases.names().collect(), docs)?,
            Type::Flags(flags) => array(self.choice(flags.names().collect(), docs)?),
            // `null` alone could not tell `none` from `some(none)`.
            Type::Option(option) => nullable(match option.ty() {
                inner @ Type::Option(_) => closed([("some", self.of(&inner)?)]),
                inner => self.of(&inner)?,
            }),
            Type::Result(result) => alternatives(vec![
                closed([("ok", self.payload(result.ok())?)]),
                closed([("err", self.payload(result.err())?)]),
            ]),
            Type::Variant(variant) => {
                let cases = variant.cases().map(|case| {
                    self.spend(4 * BYTES_PER_TYPE)?;
                    let tag = ("tag", one_of([case.name]));
                    let schema = match case.ty {
                        Some(ty) => closed([tag, ("val", self.of(&ty)?)]),
                        None => closed([tag]),
                    };
                    self.described(schema, docs.and_then(|docs| docs.member(case.name)))
                });
                alternatives(cases.collect::<Result<_, _>>()?)
            }
            Type::Own(_) | Type::Borrow(_) => {
                return Err("it passes a resource, and no resource outlives a call".into());
            }
            Type::Future(_)
            | Type::Stream(_)
            | Type::ErrorContext
            | Type::Map(_)
            | Type::FixedLengthList(_) => {
                return Err("it passes a type that is not part of WASI 0.2".into());
            }
        })
    }

    fn payload(&mut self, ty: Option<Type>) -> Made {
        ty.map_or_else(|| Ok(json!({"type": "null"})), |ty| self.of(&ty))
    }

    fn object<'n>(
        &mut self,
        fields: impl IntoIterator<Item = (&'n str, Type)>,
        docs: Option<&TypeDocs>,
    ) -> Made {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, ty) in fields {
            self.spend(name.len())?;
            if self.is_output || !matches!(ty, Type::Option(_)) {
                required.push(identifier(name));
            }
            let schema = self.of(&ty)?;
            let schema = self.described(schema, docs.and_then(|docs| docs.member(name)))?;
            properties.insert(identifier(name), schema);
        }
        Ok(object(properties, required))
    }

    fn tuple(&mut self, tuple: &Tuple) -> Made {
        let mut items = tuple.types().map(|ty| self.of(&ty)).collect::<Result<Vec<_>, _>>()?;
        let length = items.len();
        items.truncate(if items.windows(2).all(|pair| pair[0] == pair[1]) { 1 } else { length });
        let mut schema = match <[Value; 1]>::try_from(items) {
            Ok([every]) => array(every),
            Err(items) => with(array(json!({})), "prefixItems", items),
        };
        schema["minItems"] = length.into();
        Ok(with(schema, "maxItems", length))
    }

    /// One of `names`. JSON Schema has no place for a comment on each, so they make one list.
    fn choice(&mut self, names: Vec<&str>, docs: Option<&TypeDocs>) -> Made {
        let mut comments = Vec::new();
        for name in &names {
            if let Some(comment) = docs.and_then(|docs| docs.member(name)) {
                self.spend(comment.len())?;
                comments.push(format!("`{name}`: {comment}"));
            }
        }
        let schema = one_of(names);
        Ok(if comments.is_empty() {
            schema
        } else {
            with(schema, "description", comments.join("\n"))
        })
    }

    /// Also pays for the names of its members.
    fn docs_of(&mut self, ty: &Type) -> Result<Option<&'a TypeDocs>, String> {
        let members: Vec<&str> = match ty {
            Type::Record(record) => record.fields().map(|field| field.name).collect(),
            Type::Variant(variant) => variant.cases().map(|case| case.name).collect(),
            Type::Enum(cases) => cases.names().collect(),
            Type::Flags(flags) => flags.names().collect(),
            _ => return Ok(None),
        };
        self.spend(members.iter().map(|name| name.len() + 3).sum())?;
        Ok(self.docs.of_type(self.interface, &members))
    }

    /// Puts `text` before what the schema already says of itself.
    fn described(&mut self, schema: Value, text: Option<&str>) -> Made {
        let Some(text) = text else { return Ok(schema) };
        self.spend(text.len())?;
        let description = match schema["description"].as_str() {
            Some(more) => format!("{text}\n{more}"),
            None => text.to_owned(),
        };
        Ok(with(schema, "description", description))
    }
}

/// Moves `value` in, where `json!` would copy it.
fn with(mut schema: Value, keyword: &str, value: impl Into<Value>) -> Value {
    schema[keyword] = value.into();
    schema
}

fn integer(minimum: i64, maximum: i64) -> Value {
    json!({"type": "integer", "minimum": minimum, "maximum": maximum})
}

fn one_of<'n>(names: impl IntoIterator<Item = &'n str>) -> Value {
    with(json!({"type": "string"}), "enum", Value::from_iter(names))
}

fn array(items: Value) -> Value {
    with(json!({"type": "array"}), "items", items)
}

fn object(properties: Map<String, Value>, required: Vec<String>) -> Value {
    let schema = with(json!({"type": "object"}), "properties", properties);
    with(with(schema, "required", required), "additionalProperties", false)
}

/// An object with exactly these keys.
fn closed<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let required = fields.iter().map(|(key, _)| key.to_string()).collect();
    object(fields.into_iter().map(|(key, schema)| (key.into(), schema)).collect(), required)
}

fn alternatives(schemas: Vec<Value>) -> Value {
    with(json!({}), "anyOf", schemas)
}

/// Widens the schema in place: a validator says more about a wrong value than under a new `anyOf`.
fn nullable(mut schema: Value) -> Value {
    if let Some(Value::Array(alternatives)) = schema.get_mut("anyOf") {
        alternatives.push(json!({"type": "null"}));
        return schema;
    }
    if let Some(Value::Array(names)) = schema.get_mut("enum") {
        names.push(Value::Null);
    }
    let kinds = json!([schema["type"], "null"]);
    with(schema, "type", kinds)
}
