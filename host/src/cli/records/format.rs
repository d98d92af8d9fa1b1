//! How `audit` and `threads` read and write times, places and JSON. All times are UTC.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde::Serialize;

use crate::text;

/// An age, an RFC 3339 time, or a date with an optional time of day.
pub(in crate::cli) fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    let ago = |age| Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN);
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    humantime::parse_duration(text)
        .ok()
        .map(ago)
        .or_else(|| text.parse().ok())
        .or_else(in_utc)
        .ok_or("give an age such as 90m or 30d, or a time such as 2030-01-31 or 2030-01-31T09:00Z")
}

pub(in crate::cli) fn time(time: Timestamp) -> String {
    format!("{time:.0}")
}

pub(in crate::cli) fn milliseconds(ms: f64) -> String {
    match ms {
        ..1.0 => format!("{:.0} µs", ms * 1e3),
        ..1e3 => format!("{ms:.1} ms"),
        _ => format!("{:.2} s", ms / 1e3),
    }
}

/// `7` for the call in item 7, and `7.2` for the second call of the local program there.
pub(in crate::cli) fn place(item: u64, step: u64) -> String {
    if step == 0 { item.to_string() } else { format!("{item}.{step}") }
}

/// JSON on one line, which cannot drive a terminal.
pub(in crate::cli) fn json_line(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("our types have only text for keys");
    // Stored JSON keeps its layout. Outside strings is the only place where these can stand bare.
    text::one_line(&json.replace(['\n', '\r', '\t'], " ")).into_owned()
}

pub(in crate::cli) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
