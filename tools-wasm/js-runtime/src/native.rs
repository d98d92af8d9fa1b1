//! The Rust functions that `js/` builds on. `js/native.js` gives their types.

use std::{
    cell::{Cell, RefCell},
    ffi::c_void,
    mem::MaybeUninit,
};

use fastrand::Rng;
use rquickjs::{Ctx, Object, Result, Value, function::Func};

use crate::{Status, locale, numbers, plain, ptc::program::requests, sort, web};

thread_local! {
    static RANDOM: RefCell<Rng> = const { RefCell::new(Rng::with_seed(0)) };
    static STATUS: Cell<Status> = const { Cell::new(Status::Waiting) };
}

pub fn status() -> Status {
    STATUS.get()
}

/// A program that has thrown stays so.
fn end(threw: bool) {
    if STATUS.get() != Status::Threw {
        STATUS.set(if threw { Status::Threw } else { Status::Returned });
    }
}

/// QuickJS's own generator would be frozen by the snapshot, and could not be replayed.
pub fn seed_random(seed: u64) {
    RANDOM.set(Rng::with_seed(seed));
}

#[repr(C)]
struct Timeval {
    seconds: u64,
    microseconds: u64,
}

/// Takes the place of the C library's, from which `Date` gets the time.
#[unsafe(no_mangle)]
extern "C" fn gettimeofday(time: &mut MaybeUninit<Timeval>, _zone: *mut c_void) -> i32 {
    let now = requests::unix_milliseconds();
    time.write(Timeval { seconds: now / 1000, microseconds: now % 1000 * 1000 });
    0
}

pub fn install(ctx: &Ctx) -> Result<()> {
    let native = Object::new(ctx.clone())?;
    let ask_for_call = |tool: String, json: String| requests::ask_for_call(&tool, &json);
    native.set("askForCall", Func::from(ask_for_call))?;
    native.set("end", Func::from(end))?;
    native.set("setTimer", Func::from(requests::set_timer))?;
    native.set("clearTimer", Func::from(requests::clear_timer))?;
    native.set("writeLine", Func::from(|text: String| requests::write_line(&text)))?;
    native.set("toolNames", Func::from(requests::tool_names))?;
    native.set("random", Func::from(|| RANDOM.with_borrow_mut(Rng::f64)))?;
    native.set("numbersWouldChange", Func::from(numbers_would_change))?;
    native.set("plainJson", Func::from(plain::json))?;
    native.set("isArray", Func::from(|value: Value| value.is_array()))?;
    native.set("sortBy", Func::from(sort::by))?;
    native.set("formatDecimal", Func::from(locale::format_decimal))?;
    native.set("collator", Func::from(locale::collator))?;
    native.set("parseUrl", Func::from(web::parse_url))?;
    native.set("urlPart", Func::from(web::url_part))?;
    native.set("withUrlPart", Func::from(web::with_url_part))?;
    native.set("parseQuery", Func::from(web::parse_query))?;
    native.set("encodeQueryPart", Func::from(web::encode_query_part))?;
    native.set("encodeUtf8", Func::from(String::into_bytes))?;
    native.set("decodeUtf8", Func::from(web::decode_utf8))?;
    ctx.globals().set("native", native)
}

fn numbers_would_change(json: rquickjs::String) -> Result<bool> {
    Ok(numbers::would_change(json.to_cstring()?.as_bytes()))
}
