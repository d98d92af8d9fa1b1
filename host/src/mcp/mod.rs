//! The Model Context Protocol, in both directions.

pub(crate) mod client;
