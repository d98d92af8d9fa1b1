//! The Responses loop, resumable from the journal.
