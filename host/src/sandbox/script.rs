//! The JavaScript runtime's instance.
