//! Reads a call's arguments as a function's parameters.
//!
//! The schema has already judged their shape. What is refused here is what a schema cannot say:
//! a number that its type cannot hold exactly, and a value that is small only as JSON.

use std::any::type_name;

use serde_json::Value;
use wasmtime::component::{
    Val,
    types::{ComponentFunc, Type},
};

use super::identifier;
use crate::tool::{FailureCode, ToolFailure};

/// Of host memory. `{}` is two bytes, but stands for every field of a record of options.
const MOST_BYTES: usize = 128 << 20;

/// From here on, a number with a fraction or an exponent may have been rounded as it was read.
const FIRST_INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// The parameters for arguments that fit the schema.
pub(in crate::sandbox) fn parameters(
    function: &ComponentFunc,
    arguments: &Value,
) -> Result<Vec<Val>, ToolFailure> {
    let mut reader = Reader { bytes_left: MOST_BYTES };
    let parameters = function.params().map(|(name, ty)| reader.field(name, &ty, arguments));
    parameters.collect::<Read<_>>().map_err(|Misfit { path, problem }| {
        FailureCode::InvalidArguments.because(format!("`{path}` {problem}"))
    })
}

type Read<T> = Result<T, Misfit>;

struct Misfit {
    /// A JSON Pointer, which grows from its end as the error rises.
    path: String,
    problem: String,
}

impl Misfit {
    fn new(problem: impl Into<String>) -> Self {
        Self { path: String::new(), problem: problem.into() }
    }

    fn of_shape() -> Self {
        Self::new("does not fit the schema")
    }

    fn under(self, step: impl std::fmt::Display) -> Self {
        Self { path: format!("/{step}{}", self.path), ..self }
    }
}

struct Reader {
    bytes_left: usize,
}

impl Reader {
    fn spend(&mut self, bytes: usize) -> Read<()> {
        let too_much = || Misfit::new("is more than one call can take; send less at a time");
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or_else(too_much)?;
        Ok(())
    }

    fn read(&mut self, ty: &Type, json: &Value) -> Read<Val> {
        self.spend(size_of::<Val>())?;
        Ok(match ty {
            Type::Bool => Val::Bool(json.as_bool().ok_or_else(Misfit::of_shape)?),
            Type::U8 => Val::U8(integer(json)?),
            Type::U16 => Val::U16(integer(json)?),
            Type::U32 => Val::U32(integer(json)?),
            Type::U64 => Val::U64(integer(json)?),
            Type::S8 => Val::S8(integer(json)?),
            Type::S16 => Val::S16(integer(json)?),
            Type::S32 => Val::S32(integer(json)?),
            Type::S64 => Val::S64(integer(json)?),
            Type::Float32 => match float(json)? as f32 {
                n if n.is_finite() => Val::Float32(n),
                _ => return Err(Misfit::new("is too large for a 32-bit float")),
            },
            Type::Float64 => Val::Float64(float(json)?),
            Type::Char => Val::Char(text(json)?.parse().map_err(|_| Misfit::of_shape())?),
            Type::String => Val::String(text(json)?),
            Type::Enum(_) => Val::Enum(text(json)?),
            Type::Flags(_) => Val::Flags(array(json)?.iter().map(text).collect::<Read<_>>()?),
            Type::List(list) => {
                let element = list.ty();
                Val::List(self.items(std::iter::repeat(&element), json)?)
            }
            Type::Tuple(tuple) => Val::Tuple(self.items(&Vec::from_iter(tuple.types()), json)?),
            Type::Record(record) => {
                let fields = record.fields().map(|field| {
                    self.spend(size_of::<String>() + field.name.len())?;
                    Ok((field.name.to_owned(), self.field(field.name, &field.ty, json)?))
                });
                Val::Record(fields.collect::<Read<_>>()?)
            }
            Type::Variant(variant) => {
                let tag = text(&json["tag"])?;
                let case = variant.cases().find(|case| case.name == tag);
                Val::Variant(tag, self.payload("val", case.ok_or_else(Misfit::of_shape)?.ty, json)?)
            }
            Type::Option(_) if json.is_null() => Val::Option(None),
            Type::Option(option) => Val::Option(Some(Box::new(match option.ty() {
                inner @ Type::Option(_) => self.field("some", &inner, json)?,
                inner => self.read(&inner, json)?,
            }))),
            Type::Result(result) => Val::Result(match json.get("ok") {
                Some(_) => Ok(self.payload("ok", result.ok(), json)?),
                None => Err(self.payload("err", result.err(), json)?),
            }),
            _ => return Err(Misfit::of_shape()),
        })
    }

    /// A key that is left out reads as `null`, which only an option accepts.
    fn field(&mut self, name: &str, ty: &Type, object: &Value) -> Read<Val> {
        let key = identifier(name);
        self.read(ty, &object[&key]).map_err(|misfit| misfit.under(key))
    }

    fn payload(&mut self, key: &str, ty: Option<Type>, object: &Value) -> Read<Option<Box<Val>>> {
        ty.map(|ty| self.field(key, &ty, object).map(Box::new)).transpose()
    }

    fn items<'t>(
        &mut self,
        types: impl IntoIterator<Item = &'t Type>,
        json: &Value,
    ) -> Read<Vec<Val>> {
        let elements = array(json)?;
        let mut items = Vec::with_capacity(elements.len());
        for (index, (ty, element)) in types.into_iter().zip(elements).enumerate() {
            items.push(self.read(ty, element).map_err(|misfit| misfit.under(index))?);
        }
        Ok(items)
    }
}

/// JSON Schema counts `2.0` as an integer, so this does too.
fn integer<T: TryFrom<i128>>(json: &Value) -> Read<T> {
    let whole = |n: &f64| n.fract() == 0.0 && n.abs() < FIRST_INEXACT;
    let exact = json.as_number().and_then(serde_json::Number::as_i128);
    let exact = exact.or_else(|| json.as_f64().filter(whole).map(|n| n as i128));
    exact.and_then(|n| n.try_into().ok()).ok_or_else(|| {
        let ty = type_name::<T>();
        Misfit::new(format!("must be an integer that fits {ty}, with every digit written out"))
    })
}

fn float(json: &Value) -> Read<f64> {
    json.as_f64().ok_or_else(Misfit::of_shape)
}

fn text(json: &Value) -> Read<String> {
    json.as_str().map(String::from).ok_or_else(Misfit::of_shape)
}

fn array(json: &Value) -> Read<&Vec<Value>> {
    json.as_array().ok_or_else(Misfit::of_shape)
}
