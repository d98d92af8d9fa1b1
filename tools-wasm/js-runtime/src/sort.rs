//! Sorts an array by a program's comparison.
//!
//! Rust's sort calls it far less often than QuickJS's does when keys repeat or are partly in order,
//! and it visits objects in the order in which they lie in memory.

use std::{cell::Cell, cmp::Ordering};

use rquickjs::{Array, Error, Function, Result, Value, qjs};

/// With a cell in it, the library leaves out the merge that panics at an inconsistent order, such
/// as that of a shuffle.
struct Item<'js>(Value<'js>, Cell<()>);

pub fn by<'js>(array: Array<'js>, compare: Function<'js>) -> Result<Array<'js>> {
    let items = array.iter().map(|value| Ok(Item(value?, Cell::default())));
    let (mut items, mut threw) = (items.collect::<Result<Vec<_>>>()?, false);
    items.sort_by(|a, b| {
        // Asked this way round, a comparison that gives only true or false works too.
        let order = if threw { None } else { call(&compare, &b.0, &a.0) };
        threw = order.is_none();
        order.and_then(|order| 0.0.partial_cmp(&order)).unwrap_or(Ordering::Equal)
    });
    if threw {
        return Err(Error::Exception);
    }
    for (index, Item(value, _)) in items.into_iter().enumerate() {
        array.set(index, value)?;
    }
    Ok(array)
}

/// None if it throws. [`Function::call`] would make a sort half as slow again.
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
