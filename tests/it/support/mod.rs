//! What the tests share.

mod project;
pub mod service;
mod web;

pub use project::{Project, Ran, repository, shared};
pub use web::{Seen, Web};
