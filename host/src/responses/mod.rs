//! Talks to a Responses service, or to a file that stands in for one.
//!
//! Nothing here knows of threads or runs a tool. Items stay the JSON text that they arrived as.

mod client;
mod endpoint;
mod fault;
mod nulls;
mod object;
mod response;
mod stream;
mod strict;
mod tape;

pub(crate) use client::{Authorize, Client, Request};
pub(crate) use endpoint::Endpoint;
pub(crate) use fault::{Fault, FaultKind, Feature};
pub(crate) use nulls::without_absent;
pub(crate) use object::{Item, Object, item};
pub(crate) use response::{End, Response};
pub(crate) use strict::{Dialect, strict};
pub(crate) use tape::{Recorder, Replay};
