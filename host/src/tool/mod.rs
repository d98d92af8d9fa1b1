//! The types that every layer shares. Nothing here does I/O.

mod call;
mod complaints;
pub(crate) mod json;
mod meter;
mod outcome;
pub(crate) mod pattern;
mod schema;
mod spec;
pub(crate) mod subschemas;
pub(crate) mod wrap;

pub use call::Place;
pub(crate) use call::{Arguments, Call, Caller};
pub(crate) use outcome::Image;
pub use outcome::{FailureCode, Outcome, Output, ToolFailure};
pub use schema::Schema;
pub(crate) use spec::{Access, MAX_NAME_LENGTH, Need, Source, SourceKind, Tool, is_valid_name};
pub use spec::{Callers, ToolSpec};
