//! The Model Context Protocol, in both directions.

mod batch;
pub(crate) mod client;
pub(crate) mod server;

/// How this host names itself to a peer.
fn implementation() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"))
}
