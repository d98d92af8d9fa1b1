//! What the tests share.

mod project;
mod secured;
pub mod service;
mod terminal;
mod web;

pub use project::{Project, Ran, configure, probe, repository, shared};
pub use secured::Secured;
pub use terminal::Terminal;
pub use web::{Seen, Web};
