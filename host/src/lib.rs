//! Programmatic tool calling for the Responses API, with every call in a new WebAssembly
//! instance that can touch only what the operator granted.
//!
//! Start from [`Host::builder`].
//!
//! ```
//! # #[tokio::main]
//! # async fn main() -> anyhow::Result<()> {
//! use ptc_host::{Host, State};
//!
//! let host = Host::builder().tools("builtin:inventory").state(State::None).build().await?;
//! let stock = host.call("get_inventory", r#"{"sku": "sku_123"}"#).await??;
//! assert_eq!(stock.parse::<serde_json::Value>()?["available_units"], 42);
//! # Ok(())
//! # }
//! ```

#![deny(missing_docs, unsafe_code)]

mod agent;
mod approval;
mod auth;
mod authoring;
#[doc(hidden)]
pub mod cli;
mod config;
mod digest;
mod dispatch;
mod error;
mod event;
#[cfg(feature = "fuzz")]
#[doc(hidden)]
#[path = "../../fuzz/targets.rs"]
pub mod fuzz;
mod host;
mod journal;
mod mcp;
mod net;
mod oci;
mod permits;
mod policy;
mod program;
mod responses;
mod sandbox;
mod search;
mod secret;
mod server;
mod text;
mod tool;

pub use approval::{ApprovalRequest, Approver, Verdict};
pub use config::Config;
pub use error::UsageError;
pub use event::*;
pub use host::*;
pub use journal::State;
pub use tool::{Callers, FailureCode, Outcome, Output, Place, Schema, ToolFailure, ToolSpec};

/// Property tests take the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
