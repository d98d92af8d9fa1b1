//! One line of a CSV file or a sheet, before any of it is interpreted.

use std::ops::ControlFlow;

use unicode_normalization::UnicodeNormalization;

use crate::{
    Result,
    value::{
        date::{Date, is_iso},
        number::{DecimalMark, Number, Numeral},
    },
};

/// Is shown each row that has something in it.
pub type Visitor<'a> = dyn FnMut(&Row) -> Result<ControlFlow<()>> + 'a;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    /// A spreadsheet's own number.
    Number,
    /// One that it shows in per cent.
    Fraction,
    /// A formula that was saved without its value.
    Formula,
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub text: &'a str,
    pub kind: Kind,
}

impl<'a> Cell<'a> {
    /// Without the spaces that quotes have kept.
    pub fn bare(self) -> &'a str {
        self.text.trim_ascii()
    }

    pub fn is_empty(self) -> bool {
        self.text.is_empty()
    }

    pub fn numeral(self) -> Option<Numeral<'a>> {
        match self.kind {
            Kind::Number | Kind::Fraction => Some(Numeral::native(self.text)),
            _ => Numeral::parse(self.bare()),
        }
    }

    pub fn number(self, mark: DecimalMark) -> Option<Number> {
        let numeral = self.numeral().filter(|numeral| !numeral.is_measure())?;
        Some(numeral.read(mark)?.number)
    }

    pub fn is_number(self) -> bool {
        DecimalMark::BOTH.into_iter().any(|mark| self.number(mark).is_some())
    }

    pub fn is_date(self) -> bool {
        is_iso(self.bare()) || Date::parse(self.bare()).is_some()
    }

    /// Whether it could name a column.
    pub fn is_label(self) -> bool {
        !self.is_empty() && !self.is_number() && !self.is_date()
    }
}

#[derive(Clone, Default)]
pub struct Row {
    /// As an editor or a spreadsheet numbers it.
    pub line: u64,
    /// There is an empty row above it.
    pub after_gap: bool,
    text: String,
    /// Where each cell ends in `text`.
    cells: Vec<(usize, Kind)>,
}

impl Row {
    pub fn restart(&mut self, line: u64, after_gap: bool) {
        (self.line, self.after_gap) = (line, after_gap);
        self.text.clear();
        self.cells.clear();
    }

    /// As `clone_from`, without allocating.
    pub fn copy_from(&mut self, other: &Self) {
        self.restart(other.line, other.after_gap);
        self.text.push_str(&other.text);
        self.cells.extend_from_slice(&other.cells);
    }

    pub fn push(&mut self, text: &str, kind: Kind) {
        // Files that are joined end to end each bring their byte-order mark.
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        if text.is_ascii() {
            self.text.push_str(text);
        } else if text.chars().all(|c| matches!(c, ' '..='9' | '＄'..='：')) {
            // A number or a date from a keyboard that is set to full width.
            self.text.extend(text.nfkc());
        } else if unicode_normalization::is_nfc(text) {
            self.text.push_str(text);
        } else {
            // macOS keeps an accent apart from its letter, and SQLite would see a different word.
            self.text.extend(text.nfc());
        }
        self.cells.push((self.text.len(), kind));
    }

    /// Empty beyond the end of the row.
    pub fn cell(&self, place: usize) -> Cell<'_> {
        let Some(&(end, kind)) = self.cells.get(place) else {
            return Cell { text: "", kind: Kind::Text };
        };
        let start = place.checked_sub(1).map_or(0, |before| self.cells[before].0);
        Cell { text: &self.text[start..end], kind }
    }

    /// The cells that are not empty, with their places.
    pub fn filled(&self) -> impl Iterator<Item = (usize, Cell<'_>)> {
        (0..self.width()).map(|place| (place, self.cell(place))).filter(|(_, c)| !c.is_empty())
    }

    pub fn first(&self) -> Cell<'_> {
        self.filled().next().map_or(self.cell(0), |(_, cell)| cell)
    }

    /// Empty cells count.
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    pub fn is_blank(&self) -> bool {
        self.text.is_empty()
    }

    pub fn size(&self) -> usize {
        self.text.len() + size_of_val(self.cells.as_slice())
    }

    pub fn repeats(&self, other: &Self) -> bool {
        self.text.eq_ignore_ascii_case(&other.text) && self.cells == other.cells
    }
}
