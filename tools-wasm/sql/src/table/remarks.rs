//! What the reader of a result is told about how a file was read.

use std::fmt;

use crate::names::shorten;

#[derive(Clone, Default)]
pub struct Remarks {
    /// Given with the schema.
    pub notes: Vec<String>,
    /// Given with every result too, as they bear on its meaning.
    pub warnings: Vec<String>,
}

impl Remarks {
    pub fn extend(&mut self, other: Self) {
        self.notes.extend(other.notes);
        self.warnings.extend(other.warnings);
    }
}

/// How many cells or rows are of some kind, with the first as an example.
#[derive(Clone, Default)]
pub struct Tally {
    pub count: u64,
    pub line: u64,
    pub text: String,
}

impl Tally {
    pub fn add(&mut self, line: u64, text: &str) {
        if self.count == 0 {
            (self.line, self.text) = (line, shorten(text, 60).into());
        }
        self.count += 1;
    }

    pub fn any(&self) -> bool {
        self.count > 0
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?} on line {}", self.text, self.line)?;
        if self.count > 1 { write!(out, " and {} more", self.count - 1) } else { Ok(()) }
    }
}
