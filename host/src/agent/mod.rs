//! The Responses loop, resumable from the journal.

/// The service that a run talks to.
#[derive(Clone, Default)]
pub struct Model;
