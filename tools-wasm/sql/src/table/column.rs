//! Decides how a column is read, once all of it has been seen.
//!
//! A cell becomes a number only if nothing is lost by it. Where two readings would give different
//! values and the file does not tell which is right, the column is refused.

use rusqlite::types::ValueRef;

use super::{
    format::Format,
    profile::{Numbers, Profile},
    remarks::Remarks,
    row::Cell,
};
use crate::{
    Result,
    names::key,
    value::{
        boolean,
        date::{Date, DateOrder, is_iso, resembles_date},
        is_missing,
        number::{DecimalMark, Number},
    },
};

/// The declared type of a column of true and false, and the name of its collation.
pub const BOOLEAN: &str = "BOOLEAN_TEXT";

/// Nobody takes so long a code for a quantity.
const TELEPHONE_DIGITS: usize = 9;

/// What the rest of the file says about the conventions that it follows.
pub struct Hints {
    pub mark: Option<DecimalMark>,
    pub order: Option<DateOrder>,
    /// None in a sheet.
    pub separator: Option<u8>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Reading {
    #[default]
    Text,
    Boolean,
    Number {
        mark: DecimalMark,
        real: bool,
        /// The caller asked for numbers, so anything else is NULL.
        forced: bool,
    },
    Date {
        order: DateOrder,
        /// Its spellings differ, so even ISO dates are brought into line.
        mixed: bool,
    },
}

#[derive(Default)]
pub struct Column {
    pub name: String,
    pub place: usize,
    reading: Reading,
    pub remarks: Remarks,
    /// Why it cannot be read at all, and the cure.
    pub ambiguity: Option<String>,
    /// Why a sum over it would be wrong, and the cure.
    pub unsummable: Option<String>,
    /// The same for plain text, which a sum may still hold inside a function or a comparison.
    pub not_numbers: Option<String>,
}

impl Column {
    pub fn new(name: &str, place: usize, seen: &Profile, hints: &Hints, format: &Format) -> Self {
        let mut column = Self { name: name.into(), place, ..Self::default() };
        let is_in = |list: &Option<Vec<String>>| list.iter().flatten().any(|n| key(n) == key(name));
        let forced = is_in(&format.settings.number_columns);
        let is_most = |count: u64| count > 0 && count * 2 >= seen.values;
        let decided = if is_in(&format.settings.text_columns) {
            Ok(())
        } else if seen.formulas.any() && !forced {
            Err(format!(
                "has formulas that were saved without their values ({}). Open the workbook in a \
                 spreadsheet and save it, or to see the formulas, {}",
                seen.formulas,
                column.cure(format, "text_columns")
            ))
        } else if forced || seen.numbers.iter().any(|numbers| is_most(numbers.all())) {
            column.read_numbers(seen, hints, format, forced)
        } else if seen.dates.iter().any(|dates| is_most(dates.count)) {
            column.read_dates(seen, hints, format)
        } else {
            if seen.booleans > 0 && seen.booleans == seen.values {
                column.reading = Reading::Boolean;
            }
            Ok(())
        };
        column.ambiguity = decided.err().map(|reason| format!("`{name}` {reason}"));
        let example = &seen.unplain;
        if matches!(column.reading, Reading::Text | Reading::Date { .. }) && example.any() {
            let cure = column.cure(format, "number_columns");
            column.not_numbers = Some(format!(
                "`{name}` is text, such as {example}, which a sum would misread. Convert it inside \
                 the sum, or for NULL where there is no number, {cure}"
            ));
        }
        let is_open = column.ambiguity.is_none() && !is_in(&format.settings.text_columns);
        if column.reading == Reading::Text && is_open && resembles_date(&example.text) {
            column.warn(format!("may hold dates, but is text and sorts as such: {example}"));
        }
        if column.reading != Reading::Text && seen.missing.any() {
            column.warn(format!("has NULL for {}", seen.missing));
        }
        column
    }

    fn read_numbers(
        &mut self,
        seen: &Profile,
        hints: &Hints,
        format: &Format,
        forced: bool,
    ) -> Result<()> {
        let [by_point, by_comma] = &seen.numbers;
        let by_count = (by_point.all() != by_comma.all())
            .then(|| DecimalMark::BOTH[usize::from(by_comma.all() > by_point.all())]);
        let known = format.settings.decimal.or(by_count);
        let numbers = |mark| if mark == DecimalMark::Point { by_point } else { by_comma };
        let likely = numbers(known.unwrap_or(DecimalMark::Point));
        let as_numbers = self.cure(format, "number_columns");
        if !forced && self.stays_text(seen, likely, &as_numbers) {
            return Ok(());
        }
        let mark = match known {
            Some(mark) => mark,
            None => self.infer_mark(seen, hints, format)?,
        };
        let numbers = numbers(mark);
        let real = numbers.has_fractions;
        self.reading = Reading::Number { mark, real, forced };

        let fractions = &seen.shown_in_per_cent;
        if fractions.any() && seen.unit == "%" {
            let cure = self.cure(format, "text_columns");
            return Err(format!(
                "has percentages both as text and as fractions ({fractions}). To see them as they \
                 are, {cure}"
            ));
        } else if fractions.any() {
            self.warn(format!("has fractions that the sheet shows in per cent: {fractions}"));
        }
        if !seen.unit.is_empty() && !seen.other_units.any() {
            self.warn(format!("is in {}", seen.unit));
        }
        let strays = &numbers.strays;
        if forced && numbers.all() < seen.values {
            self.warn(format!(
                "has NULL for {} cells that are not numbers",
                seen.values - numbers.all()
            ));
        } else if !forced && strays.any() {
            self.no_sums(format!(
                "has text among its numbers: {strays}. For NULL there, {as_numbers}"
            ));
        }
        let name = self.name.to_lowercase();
        let is_dated = name.contains("date") || name.contains("datum") || name.ends_with("_at");
        if is_dated && numbers.like_serial_days == seen.values {
            self.warn("may be a spreadsheet's count of days; datetime(x + 2415018.5) is the date");
        }
        Ok(())
    }

    /// Whether these are codes, or numbers that cannot be held or compared as numbers.
    fn stays_text(&mut self, seen: &Profile, numbers: &Numbers, as_numbers: &str) -> bool {
        let is_quantity = numbers.has_fractions || numbers.has_negatives;
        if seen.other_units.any() && numbers.measures.count * 2 >= numbers.strays.count {
            let others = &seen.other_units;
            let units = format!("is text, as it mixes units: {} and {others}", seen.unit);
            self.no_sums(format!("{units}. To drop them, {as_numbers}"));
        } else if numbers.measures.count > numbers.count {
            let measures = &numbers.measures;
            self.no_sums(format!("is text with a unit: {measures}. For numbers, {as_numbers}"));
        } else if numbers.lossy.any() || (numbers.has_fractions && numbers.beyond_real.any()) {
            let lossy = if numbers.lossy.any() { &numbers.lossy } else { &numbers.beyond_real };
            let reason = format!("is text, as a number would change {lossy}");
            if lossy.text.contains(['.', ',']) || numbers.lossy.count == 0 {
                self.no_sums(format!("{reason}. To accept that, {as_numbers}"));
            } else {
                self.remarks.notes.push(format!("`{}` {reason}", self.name));
            }
        } else {
            let has_coded_strays = numbers.strays.any() && !numbers.has_wordy_strays;
            let has_codes =
                numbers.may_be_codes.any() || numbers.dialled == numbers.count || has_coded_strays;
            if !has_codes || is_quantity {
                return false;
            }
            let code = if has_coded_strays { &numbers.strays } else { &numbers.may_be_codes };
            if (1..TELEPHONE_DIGITS).contains(&code.text.len()) {
                self.warn(format!(
                    "is text, and compares as such, since it has {code}. For numbers, {as_numbers}"
                ));
            }
        }
        true
    }

    /// For a column in which every number fits either mark.
    fn infer_mark(
        &mut self,
        seen: &Profile,
        hints: &Hints,
        format: &Format,
    ) -> Result<DecimalMark> {
        let has_commas = seen.two_ways_with_comma.any();
        let example =
            if has_commas { &seen.two_ways_with_comma } else { &seen.two_ways_with_point };
        let other_way = format.cure("decimal", r#"",""#);
        match (hints.mark, hints.separator, has_commas) {
            _ if !example.any() => return Ok(DecimalMark::Point),
            // In such a file `1.234` is nearly always a fraction, so the signs conflict.
            (Some(DecimalMark::Comma), Some(b','), false) => {}
            (Some(mark), ..) => return Ok(mark),
            (None, ..) if matches!(seen.unit.as_str(), "$" | "£") => {
                return Ok(DecimalMark::Point);
            }
            (None, Some(b','), true) => {
                self.warn(format!("has commas read as thousands ({example}); if not, {other_way}"));
                return Ok(DecimalMark::Point);
            }
            (None, Some(b';'), _) | (None, _, true) => {}
            // Few prices have three decimals.
            (None, Some(b','), false) if matches!(seen.unit.as_str(), "" | "%") => {
                return Ok(DecimalMark::Point);
            }
            (None, _, false) => {
                self.warn(format!(
                    "has points read as decimal marks ({example}); if not, {other_way}"
                ));
                return Ok(DecimalMark::Point);
            }
        }
        Err(format!(
            "has {example}, which may be a fraction or thousands. If the decimal mark is a comma, \
             {other_way}; if it is a point, use \".\""
        ))
    }

    fn read_dates(&mut self, seen: &Profile, hints: &Hints, format: &Format) -> Result<()> {
        let ([day_first, month_first], spelling) = (&seen.dates, &seen.spelling);
        let cure = format.cure("date_order", r#""dmy""#);
        let cure = format!("If the day comes first, {cure}; if the month does, use \"mdy\"");
        let proofs = (day_first.proofs.any(), month_first.proofs.any());
        let order = match (format.settings.date_order, proofs, hints.order) {
            (Some(order), ..) => order,
            (_, (true, true), _) => {
                let (one, other) = (&day_first.proofs, &month_first.proofs);
                return Err(format!(
                    "mixes two orders of day and month: {one}, but {other}. {cure}"
                ));
            }
            (_, (true, false), _) => DateOrder::DayFirst,
            (_, (false, true), _) => DateOrder::MonthFirst,
            (.., Some(order)) => order,
            // No country writes the month first with dots.
            _ if !seen.two_way_dates.any() || !spelling.undotted => DateOrder::DayFirst,
            _ => {
                let dates = &seen.two_way_dates;
                return Err(format!("has dates that can be read two ways: {dates}. {cure}"));
            }
        };
        let mixed = spelling.with_t && (spelling.with_space || spelling.not_iso.any());
        self.reading = Reading::Date { order, mixed };
        if spelling.not_iso.any() {
            let (name, dates) = (&self.name, &spelling.not_iso);
            self.remarks
                .notes
                .push(format!("`{name}` is given as YYYY-MM-DD; the file has {dates}"));
        }
        if spelling.short_years.any() {
            self.warn(format!(
                "has two-digit years, read as 1969 to 2068: {}",
                spelling.short_years
            ));
        }
        let strays =
            if order == DateOrder::DayFirst { &day_first.strays } else { &month_first.strays };
        if strays.any() {
            self.warn(format!("has text among its dates: {strays}"));
        }
        Ok(())
    }

    fn warn(&mut self, what: impl AsRef<str>) {
        self.remarks.warnings.push(format!("`{}` {}", self.name, what.as_ref()));
    }

    fn no_sums(&mut self, why: String) {
        self.unsummable = Some(format!("`{}` {why}", self.name));
        self.warn(why);
    }

    fn cure(&self, format: &Format, list: &str) -> String {
        format.cure(list, &serde_json::json!([self.name]).to_string())
    }

    /// For a reader of the schema.
    pub fn type_name(&self) -> &'static str {
        match self.reading {
            Reading::Text => "TEXT",
            Reading::Boolean => "BOOLEAN",
            Reading::Number { real: true, .. } => "REAL",
            Reading::Number { .. } => "INTEGER",
            Reading::Date { .. } => "DATE",
        }
    }

    /// For SQLite, which would turn digits in a column declared as DATE into a number.
    pub fn declaration(&self) -> String {
        match self.reading {
            Reading::Boolean => format!("{BOOLEAN} COLLATE {BOOLEAN}"),
            Reading::Date { .. } => "TEXT".into(),
            _ => self.type_name().into(),
        }
    }

    /// A respelt date is kept in `scratch`.
    pub fn value<'a>(&self, cell: Cell<'a>, scratch: &'a mut String) -> ValueRef<'a> {
        let text = cell.bare();
        let value = match self.reading {
            _ if cell.is_empty() => Some(ValueRef::Null),
            Reading::Text => Some(cell.text.into()),
            Reading::Boolean => boolean(text).map(|truth| ValueRef::Integer(truth.into())),
            Reading::Number { mark, real, forced } => {
                let numeral = cell.numeral().filter(|numeral| forced || !numeral.is_measure());
                match numeral.and_then(|numeral| numeral.read(mark)).map(|read| read.number) {
                    Some(Number::Whole(whole)) if !real => Some(ValueRef::Integer(whole)),
                    Some(number) => Some(ValueRef::Real(number.as_real())),
                    None => forced.then_some(ValueRef::Null),
                }
            }
            Reading::Date { mixed: false, .. } if is_iso(text) => Some(text.into()),
            Reading::Date { order, .. } => {
                let respelt = match is_iso(text) {
                    true => Some(text.replace('T', " ")),
                    false => Date::parse(text).and_then(|date| date.to_iso(order)),
                };
                respelt.map(|respelt| {
                    *scratch = respelt;
                    scratch.as_str().into()
                })
            }
        };
        value.unwrap_or_else(|| if is_missing(text) { ValueRef::Null } else { cell.text.into() })
    }
}
