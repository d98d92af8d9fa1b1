//! Talks to a Responses service, or to a file that stands in for one.
//!
//! Nothing here knows of threads or runs a tool. Items stay the JSON text that they arrived as.

mod client;
mod endpoint;
pub(crate) mod events;
mod fault;
mod nulls;
mod object;
mod request;
mod response;
mod socket;
mod stream;
mod strict;
mod tape;

pub(crate) use client::{Authorize, Client};
pub(crate) use endpoint::Endpoint;
pub(crate) use fault::{Fault, FaultKind, Feature};
pub(crate) use nulls::without_absent;
pub(crate) use object::{Item, Object, item};
pub(crate) use request::Request;
pub(crate) use response::{End, Response};
pub(crate) use socket::Socket;
pub(crate) use strict::{Dialect, strict};
pub(crate) use tape::{Recorder, Replay};

/// JSON of any shape, whose keys and strings are among `words`.
#[cfg(test)]
fn arbitrary_json(
    words: &'static [&'static str],
) -> impl proptest::strategy::Strategy<Value = serde_json::Value> {
    use proptest::{collection::vec, prelude::*, sample::select};
    use serde_json::Value;
    let leaf = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        1 => any::<i16>().prop_map(Value::from),
        4 => select(words).prop_map(Value::from),
    ];
    leaf.prop_recursive(5, 60, 5, move |inner| {
        prop_oneof![
            1 => vec(inner.clone(), 0..3).prop_map(Value::from),
            4 => vec((select(words), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}
