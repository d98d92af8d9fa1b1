//! The error for what the operator can put right.

/// Bad usage or configuration. The command line exits with 2 for it.
#[derive(Debug, thiserror::Error)]
#[error("{cause}\nhint: {cure}")]
pub struct UsageError {
    /// What is wrong, and where.
    pub cause: String,
    /// What to do about it.
    pub cure: String,
}

/// An error that names its cause and its cure.
pub(crate) fn usage(cause: impl Into<String>, cure: impl Into<String>) -> anyhow::Error {
    UsageError { cause: cause.into(), cure: cure.into() }.into()
}
