//! Sorts an array by a program's comparison.
//!
//! Rust's sort calls it far less often than QuickJS's does when keys repeat or are partly in order,
//! and it visits objects in the order in which they lie in memory. Where the comparison plainly
//! goes by keys, each is read once, and the comparison is called only for what they leave open.

use std::{cell::Cell, cmp::Ordering};

use icu_collator::{Collator, CollatorBorrowed};
use rquickjs::{Array, Atom, Ctx, Error, Function, Result, Type, Value, qjs};

use crate::{
    plain::own_data,
    source::comparison::{self, Key, Order},
};

/// Fewer are sorted sooner than their comparison is read.
const FEWEST_BY_KEY: usize = 24;

/// An item's position. With a cell in it, the library leaves out the merge that panics at an
/// inconsistent order, such as that of a shuffle.
struct Place(usize, Cell<()>);

/// `source` is the text of `compare`, if its keys may be read from that.
pub fn by<'js>(
    array: Array<'js>,
    compare: Function<'js>,
    source: Value<'js>,
) -> Result<Array<'js>> {
    let items = array.iter().collect::<Result<Vec<Value>>>()?;
    let read = || comparison::keys(&source.get::<String>().ok()?);
    let keys = (items.len() >= FEWEST_BY_KEY).then(read).flatten().unwrap_or_else(|| vec![None]);
    let columns = keys.iter().map_while(|key| Column::read(array.ctx(), &items, key.as_ref()?));
    let columns = Vec::from_iter(columns);
    let mut places = Vec::from_iter((0..items.len()).map(|at| Place(at, Cell::default())));
    let mut threw = false;
    places.sort_by(|&Place(a, _), &Place(b, _)| {
        let by_key = columns.iter().map(|column| column.compare(a, b)).find(|order| order.is_ne());
        if by_key.is_some() || columns.len() == keys.len() || threw {
            return by_key.unwrap_or(Ordering::Equal);
        }
        // Asked as V8 asks, since programs count on what it makes of `a < b ? -1 : 0`.
        let order = match call(&compare, &items[a], &items[b]) {
            Some(Verdict::NotGreater) => call(&compare, &items[b], &items[a]).map(|it| -it.sign()),
            verdict => verdict.map(Verdict::sign),
        };
        threw = order.is_none();
        order.and_then(|order| order.partial_cmp(&0.0)).unwrap_or(Ordering::Equal)
    });
    if threw {
        return Err(Error::Exception);
    }
    for (index, Place(at, _)) in places.into_iter().enumerate() {
        array.set(index, &items[at])?;
    }
    Ok(array)
}

/// One key of every item.
struct Column<'js> {
    keys: Keys<'js>,
    descending: bool,
}

enum Keys<'js> {
    Numbers(Vec<f64>),
    Texts(Vec<rquickjs::String<'js>>, CollatorBorrowed<'static>),
}

impl<'js> Column<'js> {
    /// None if any key is missing, of another type, or would take the program's code to read.
    fn read(ctx: &Ctx<'js>, items: &[Value<'js>], key: &Key) -> Option<Self> {
        let path =
            key.path.iter().map(|name| Atom::from_str(ctx.clone(), name).ok()?.to_value().ok());
        let path = path.collect::<Option<Vec<_>>>()?;
        let fields = items.iter().map(|item| {
            path.iter().try_fold(item.clone(), |value, name| {
                let is_ordinary = matches!(value.type_of(), Type::Object | Type::Array);
                own_data(value.as_object().filter(|_| is_ordinary)?, name)
            })
        });
        let keys = match key.order {
            Order::Subtraction => {
                let numbers = fields.map(|field| field?.as_number().filter(|it| !it.is_nan()));
                Keys::Numbers(numbers.collect::<Option<_>>()?)
            }
            Order::LocaleCompare => {
                let texts = fields.map(|field| field?.into_string());
                let collator = Collator::try_new(Default::default(), Default::default()).ok()?;
                Keys::Texts(texts.collect::<Option<_>>()?, collator)
            }
        };
        Some(Self { keys, descending: key.descending })
    }

    fn compare(&self, a: usize, b: usize) -> Ordering {
        let (a, b) = if self.descending { (b, a) } else { (a, b) };
        match &self.keys {
            Keys::Numbers(all) => all[a].partial_cmp(&all[b]).unwrap_or(Ordering::Equal),
            Keys::Texts(all, collator) => {
                // Converted each time, since copies of them all could take more memory than there is.
                let [a, b] = [a, b].map(|at| all[at].clone().to_cstring());
                let (Ok(a), Ok(b)) = (a, b) else { return Ordering::Equal };
                collator.compare_utf8(a.as_bytes(), b.as_bytes())
            }
        }
    }
}

enum Verdict {
    Number(f64),
    /// `false`, from a comparison such as `a > b`.
    NotGreater,
}

impl Verdict {
    fn sign(self) -> f64 {
        if let Self::Number(number) = self { number } else { 0.0 }
    }
}

/// None if it throws. [`Function::call`] would make a sort a third slower.
fn call<'js>(compare: &Function<'js>, a: &Value<'js>, b: &Value<'js>) -> Option<Verdict> {
    let (ctx, mut pair, mut order) =
        (compare.ctx().as_raw().as_ptr(), [a.as_raw(), b.as_raw()], 0.0);
    // SAFETY: all are of one context. The call borrows its arguments, and its result is freed once.
    unsafe {
        let result = qjs::JS_Call(ctx, compare.as_raw(), qjs::JS_UNDEFINED, 2, pair.as_mut_ptr());
        let failed = qjs::JS_ToFloat64(ctx, &mut order, result) < 0;
        let is_false = qjs::JS_IsBool(result) && order == 0.0;
        qjs::JS_FreeValue(ctx, result);
        (!failed).then_some(if is_false { Verdict::NotGreater } else { Verdict::Number(order) })
    }
}
