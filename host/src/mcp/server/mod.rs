//! Offers a host's tools to MCP clients.
//!
//! A client stands where the model would: its calls take the same path through dispatch, and it
//! sees nothing that the model would not.

mod batch;
mod elicit;
mod handler;
pub(crate) mod http;
mod lines;
mod message;
mod offer;
mod question;
mod reply;
mod room;
pub(crate) mod stdio;

pub(crate) use message::longest_message;
pub(crate) use offer::Offer;
