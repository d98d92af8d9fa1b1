//! The error that a tool hands to the model.

use std::{error::Error, fmt};

/// What a tool that can fail returns.
pub type Result<T, E = ToolError> = std::result::Result<T, E>;

/// Why a call failed. The model reads it, so say what would work instead.
///
/// `?` makes one from a string or from any other error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolError {
    pub(crate) message: String,
    pub(crate) blames_arguments: bool,
}

impl ToolError {
    /// An error with the code `failed`.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), blames_arguments: false }
    }

    /// An error with the code `invalid_arguments`: they fit the schema, but make no sense.
    pub fn invalid_arguments(message: impl Into<String>) -> Self {
        Self { message: message.into(), blames_arguments: true }
    }

    /// The code that the caller sees.
    pub fn code(&self) -> &'static str {
        if self.blames_arguments { "invalid_arguments" } else { "failed" }
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// This is why `ToolError` is not itself an `Error`: the impl would overlap with `From<T> for T`.
impl<E> From<E> for ToolError
where
    Box<dyn Error>: From<E>,
{
    fn from(error: E) -> Self {
        let error = Box::<dyn Error>::from(error);
        let causes = std::iter::successors(Some(&*error), |&error| error.source());
        Self::new(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}

/// Returns a [`ToolError`] with a message, formatted as by `format!`.
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => {
        return ::core::result::Result::Err($crate::ToolError::new(::std::format!($($format)*)))
    };
}
