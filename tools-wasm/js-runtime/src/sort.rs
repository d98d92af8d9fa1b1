//! Sorts an array by a program's comparison.
//!
//! Rust's sort calls it far less often than QuickJS's does when keys repeat or are partly in order,
//! and it visits objects in the order in which they lie in memory. Where the comparison subtracts
//! one field, each item's number is read once, and the comparison is called only to break ties.

use std::{cell::Cell, cmp::Ordering};

use rquickjs::{Array, Atom, Ctx, Error, Function, Result, Value, qjs};

use crate::source::comparison::{Subtraction, subtraction};

/// Fewer are sorted sooner than their comparison is read.
const FEWEST_BY_NUMBER: usize = 24;

struct Item<'js> {
    value: Value<'js>,
    /// The same for all, unless the comparison is a subtraction.
    number: f64,
    /// With a cell in it, the library leaves out the merge that panics at an inconsistent order,
    /// such as that of a shuffle.
    _cell: Cell<()>,
}

/// `source` is the text of `compare`.
pub fn by<'js>(
    array: Array<'js>,
    compare: Function<'js>,
    source: Value<'js>,
) -> Result<Array<'js>> {
    let values = array.iter().collect::<Result<Vec<Value>>>()?;
    let read = || subtraction(&source.get::<String>().ok()?);
    let subtraction = (values.len() >= FEWEST_BY_NUMBER).then(read).flatten();
    let by_number = subtraction.and_then(|it| Some((numbers(array.ctx(), &values, &it)?, it)));
    let (numbers, calls) = by_number.map_or((Vec::new(), true), |(all, it)| (all, it.breaks_ties));
    let numbered = values.into_iter().zip(numbers.into_iter().chain(std::iter::repeat(0.0)));
    let items = numbered.map(|(value, number)| Item { value, number, _cell: Cell::default() });
    let (mut items, mut threw) = (Vec::from_iter(items), false);
    items.sort_by(|a, b| {
        if a.number != b.number || !calls || threw {
            return a.number.partial_cmp(&b.number).unwrap_or(Ordering::Equal);
        }
        // Asked this way round, a comparison that gives only true or false works too.
        let order = call(&compare, &b.value, &a.value);
        threw = order.is_none();
        order.and_then(|order| 0.0.partial_cmp(&order)).unwrap_or(Ordering::Equal)
    });
    if threw {
        return Err(Error::Exception);
    }
    for (index, item) in items.into_iter().enumerate() {
        array.set(index, item.value)?;
    }
    Ok(array)
}

/// What the items rise by. None if any lacks a number: the comparison itself then decides.
fn numbers<'js>(ctx: &Ctx<'js>, items: &[Value<'js>], by: &Subtraction) -> Option<Vec<f64>> {
    let path = by.path.iter().map(|name| Atom::from_str(ctx.clone(), name).ok());
    let path = path.collect::<Option<Vec<_>>>()?;
    let number = |item: &Value<'js>| {
        let field = path.iter().try_fold(item.clone(), |value, name| {
            value.as_object()?.get(name.clone()).map_err(|_| ctx.catch()).ok()
        });
        let number = field?.as_number().filter(|number| !number.is_nan())?;
        Some(if by.descending { -number } else { number })
    };
    items.iter().map(number).collect()
}

/// None if it throws. [`Function::call`] would make a sort a third slower.
fn call<'js>(compare: &Function<'js>, a: &Value<'js>, b: &Value<'js>) -> Option<f64> {
    let (ctx, mut pair, mut order) =
        (compare.ctx().as_raw().as_ptr(), [a.as_raw(), b.as_raw()], 0.0);
    // SAFETY: all are of one context. The call borrows its arguments, and its result is freed once.
    unsafe {
        let result = qjs::JS_Call(ctx, compare.as_raw(), qjs::JS_UNDEFINED, 2, pair.as_mut_ptr());
        let failed = qjs::JS_ToFloat64(ctx, &mut order, result) < 0;
        qjs::JS_FreeValue(ctx, result);
        (!failed).then_some(order)
    }
}
