//! Finds the rows of a report that are not data: its totals, and the notes under it.
//!
//! Left in, a total doubles every sum. But Total is also a company, so the label is not enough:
//! the row must add up, or lack something that every other row has.

use std::collections::HashSet;

use super::{
    format::Format,
    remarks::{Remarks, Tally},
    row::{Cell, Kind, Row},
};
use crate::{
    Result,
    value::{is_missing, is_one_of, number::DecimalMark},
};

const TOTALS: [&str; 23] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sub-total",
    "sous-total",
    "sum",
    "summe",
    "gesamt",
    "gesamtsumme",
    "gesamtergebnis",
    "zwischensumme",
    "insgesamt",
    "totale",
    "totaal",
    "summa",
    "total général",
    "total general",
    "итого",
    "всего",
    "合計",
    "合计",
    "总计",
];
const LONGEST_LABEL: usize = 16;
const STATISTICS: [&str; 6] = ["average", "mean", "median", "min", "max", "count"];
/// A total of rounded figures is a little off.
const TOLERANCE: f64 = 0.001;
const EXACTLY: f64 = 1e-9;

#[derive(Clone, Copy, PartialEq)]
enum Label {
    /// `Total`
    Total,
    /// `North Total`, but also `Total Wine`.
    Mentions,
    Other,
}

fn label(row: &Row) -> Label {
    match label_in(row.first().text) {
        label if label != Label::Other && is_numbers_from(row, 1) => label,
        _ => Label::Other,
    }
}

fn label_in(text: &str) -> Label {
    let is_total = |word: &str| match word.is_ascii() {
        true => is_one_of(word, &TOTALS),
        false => word.len() <= LONGEST_LABEL && TOTALS.contains(&&*word.to_lowercase()),
    };
    let text = text.trim_end_matches(|c: char| c == ':' || c.is_whitespace());
    let ends = || text.split_once(' ').zip(text.rsplit_once(' '));
    if is_total(text) {
        Label::Total
    } else if ends().is_some_and(|((first, _), (_, last))| is_total(first) || is_total(last)) {
        Label::Mentions
    } else {
        Label::Other
    }
}

/// A label in any cell, whatever stands beside it: `2024, Total, EUR, 30`.
fn any_label(row: &Row) -> Option<(usize, Cell<'_>)> {
    row.filled().find(|(_, cell)| label_in(cell.text) != Label::Other)
}

fn is_numbers_from(row: &Row, skipped: usize) -> bool {
    let mut cells = row.filled().skip(skipped).map(|(_, cell)| cell);
    cells.all(|cell| cell.is_number() || is_missing(cell.text) || cell.text.starts_with('='))
}

/// A cheap test, so that only a file with such a row pays for a [`Search`].
pub fn may_be_total(row: &Row) -> bool {
    !row.first().text.bytes().all(|byte| byte <= b'9') && label(row) != Label::Other
}

/// As [`may_be_total`], for the last row.
pub fn may_be_trailer(row: &Row, columns: usize) -> bool {
    let (filled, text) = (row.filled().count(), row.first().text);
    text.starts_with("```")
        || text.ends_with(':')
        || any_label(row).is_some()
        || (filled < columns && (filled == 1 || is_numbers_from(row, 0)))
}

/// The sum of each column over some rows, by either decimal mark.
#[derive(Default)]
struct Sums {
    rows: u64,
    columns: Vec<[f64; 2]>,
}

impl Sums {
    fn add(&mut self, numbers: &[Numbers]) {
        self.rows += 1;
        for (place, values) in numbers {
            self.columns.resize(self.columns.len().max(place + 1), [0.0; 2]);
            for (sum, value) in self.columns[*place].iter_mut().zip(values) {
                *sum += value.unwrap_or(0.0);
            }
        }
    }

    /// Whether most of the numbers are these sums. A share or an average beside them is not.
    fn are(&self, numbers: &[Numbers], tolerance: f64) -> bool {
        self.agreeing(numbers, tolerance) * 2 > numbers.len()
    }

    fn agreeing(&self, numbers: &[Numbers], tolerance: f64) -> usize {
        let agrees = |(place, values): &&Numbers| {
            let sums = self.columns.get(*place).into_iter().flatten();
            sums.zip(values).any(|(sum, value)| {
                value.is_some_and(|v| v != 0.0 && (v - sum).abs() <= v.abs() * tolerance)
            })
        };
        numbers.iter().filter(agrees).count()
    }
}

/// A cell's place, and its value by either decimal mark.
type Numbers = (usize, [Option<f64>; 2]);

fn numbers(row: &Row) -> Vec<Numbers> {
    let values = row.filled().map(|(place, cell)| {
        (place, DecimalMark::BOTH.map(|mark| cell.number(mark).map(|number| number.as_real())))
    });
    values.filter(|(_, values)| values.iter().flatten().any(|value| *value != 0.0)).collect()
}

/// What a row is if only its like come after it.
enum Trailer {
    Total,
    Note,
    /// Labelled as a total, but it does not add up.
    Doubtful,
}

/// Is shown every row, and then tells which to leave out.
#[derive(Default)]
pub struct Search {
    all: Sums,
    /// Since the last total.
    group: Sums,
    /// The places that every row of data so far has filled.
    always_filled: Vec<usize>,
    previous_label: String,
    /// A total that stands above its rows.
    leading: Option<Row>,
    totals: Vec<(u64, String)>,
    trailers: Vec<(u64, String, Trailer)>,
    doubtful: Tally,
}

impl Search {
    pub fn see(&mut self, row: &Row) {
        let (label, numbers, text) = (label(row), numbers(row), row.first().text);
        let lacks_a_cell = self.always_filled.iter().any(|place| row.cell(*place).is_empty());
        let after_total = self.group.rows == 0 && !self.totals.is_empty();
        let adds_up = |sums: &Sums| {
            let names_its_row = label == Label::Total || text.contains(&self.previous_label);
            (sums.rows > 1 || names_its_row) && sums.are(&numbers, TOLERANCE)
        };
        let is_total = match label {
            Label::Total if lacks_a_cell || row.filled().any(|it| it.1.kind == Kind::Formula) => {
                true
            }
            Label::Total | Label::Mentions => adds_up(&self.group) || adds_up(&self.all),
            Label::Other => after_total && is_one_of(text, &STATISTICS),
        };
        if is_total {
            self.totals.push((row.line, text.into()));
            self.group = Sums::default();
            self.trailers.clear();
            return;
        } else if label == Label::Total && self.all.rows == 0 && self.leading.is_none() {
            self.leading = Some(row.clone());
            return;
        }

        let is_set_off = row.after_gap || after_total || !self.trailers.is_empty();
        let is_marked = ["```", "# ", "* ", "Source:", "Note:"].iter().any(|m| text.starts_with(m));
        let is_note = match row.filled().count() {
            1 => row.first().is_label() && ((is_set_off && lacks_a_cell) || is_marked),
            count => count == 2 && is_set_off && text.ends_with(':'),
        };
        let is_bare_total = lacks_a_cell
            && self.all.rows > 1
            && self.all.are(&numbers, EXACTLY)
            && is_numbers_from(row, 0);
        let loose_total =
            if label == Label::Total { None } else { self.loose_total(row, &numbers) };
        if label == Label::Total {
            self.doubtful.add(row.line, text);
            self.trailers.push((row.line, text.into(), Trailer::Doubtful));
        } else if let Some(text) = loose_total {
            self.trailers.push((row.line, text.into(), Trailer::Total));
        } else if is_bare_total || is_note {
            let trailer = if is_note { Trailer::Note } else { Trailer::Total };
            self.trailers.push((row.line, text.into(), trailer));
        } else {
            self.trailers.clear();
            if self.all.rows == 0 {
                self.always_filled = row.filled().map(|(place, _)| place).collect();
            }
            self.always_filled.retain(|place| !row.cell(*place).is_empty());
        }
        self.all.add(&numbers);
        self.group.add(&numbers);
        text.clone_into(&mut self.previous_label);
    }

    /// The label of a row that says just `Total` among other text, and is the sum of all above it.
    /// One that comes close to that is noted.
    fn loose_total<'a>(&mut self, row: &'a Row, numbers: &[Numbers]) -> Option<&'a str> {
        let (place, Cell { text, .. }) = any_label(row).filter(|_| self.all.rows > 1)?;
        let figures = &numbers[numbers.partition_point(|(at, _)| *at < place)..];
        if self.all.agreeing(figures, EXACTLY) > 0 {
            self.doubtful.add(row.line, text);
        }
        (label_in(text) == Label::Total && self.all.are(figures, EXACTLY)).then_some(text)
    }

    /// The lines to leave out.
    pub fn finish(mut self, format: &Format, remarks: &mut Remarks) -> Result<HashSet<u64>> {
        let keep_totals = format.settings.keep_totals;
        if let Some(row) = &self.leading {
            if self.all.are(&numbers(row), TOLERANCE) || keep_totals == Some(false) {
                self.totals.insert(0, (row.line, row.first().text.into()));
            } else {
                self.doubtful.add(row.line, row.first().text);
            }
        }
        let mut lines = HashSet::new();
        let (mut totals, mut notes) = (Tally::default(), Tally::default());
        for (line, text, trailer) in self.trailers {
            match (trailer, keep_totals) {
                (Trailer::Note, _) => {
                    notes.add(line, &text);
                    lines.insert(line);
                }
                (Trailer::Doubtful, None) => {
                    return Err(format!(
                        "line {line} is labelled {text:?} but is not the sum of the rows above \
                         it. To leave it out, {}; to read it as data, use true",
                        format.cure("keep_totals", "false")
                    ));
                }
                _ => self.totals.push((line, text)),
            }
        }
        for (line, text) in self.totals.iter().filter(|_| keep_totals != Some(true)) {
            totals.add(*line, text);
            lines.insert(*line);
        }
        if totals.any() {
            let cure = format.cure("keep_totals", "true");
            remarks.warnings.push(format!("totals are left out ({totals}); to keep them, {cure}"));
        }
        if notes.any() {
            remarks.warnings.push(format!("below the table, and left out: {notes}"));
        }
        if self.doubtful.any() && !lines.contains(&self.doubtful.line) && keep_totals.is_none() {
            remarks.warnings.push(format!("read as data, not as totals: {}", self.doubtful));
        }
        Ok(lines)
    }
}
