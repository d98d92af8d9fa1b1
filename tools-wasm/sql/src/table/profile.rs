//! Counts what the cells of one column could be, under every convention at once.

use super::{
    remarks::Tally,
    row::{Cell, Kind},
};
use crate::value::{
    boolean,
    date::{Date, DateOrder, is_iso},
    is_missing,
    number::{DecimalMark, Number, Numeral},
};

/// The largest whole number that a float holds together with all below it.
const MAX_EXACT_REAL: u64 = 1 << f64::MANTISSA_DIGITS;

#[derive(Default)]
pub struct Profile {
    /// Cells that are neither empty nor `missing`.
    pub values: u64,
    pub missing: Tally,
    pub formulas: Tally,
    pub shown_in_per_cent: Tally,
    pub booleans: u64,
    /// The first cell that SQLite would not read whole as a number.
    pub unplain: Tally,
    /// In the order of [`DecimalMark::BOTH`].
    pub numbers: [Numbers; 2],
    /// Numbers like `1.234` and like `1,234`, whose value depends on the decimal mark.
    pub two_ways_with_point: Tally,
    pub two_ways_with_comma: Tally,
    pub unit: String,
    pub other_units: Tally,
    /// In the order of [`DateOrder::BOTH`].
    pub dates: [Dates; 2],
    pub two_way_dates: Tally,
    pub spelling: DateSpelling,
}

/// The column as read with one decimal mark.
#[derive(Default)]
pub struct Numbers {
    pub count: u64,
    /// Numbers with a unit such as `kg`, which are not in `count`.
    pub measures: Tally,
    pub has_fractions: bool,
    pub has_negatives: bool,
    pub lossy: Tally,
    pub beyond_real: Tally,
    pub may_be_codes: Tally,
    pub dialled: u64,
    pub strays: Tally,
    /// Some stray is a word or a phrase, not a code like `12a` or `A-17`.
    pub has_wordy_strays: bool,
    /// How many could be a spreadsheet's count of days for a recent date.
    pub like_serial_days: u64,
}

/// The column as read with one order of day and month.
#[derive(Default)]
pub struct Dates {
    pub count: u64,
    pub strays: Tally,
    /// Dates that exist only in this order.
    pub proofs: Tally,
}

#[derive(Default)]
pub struct DateSpelling {
    pub not_iso: Tally,
    pub undotted: bool,
    pub short_years: Tally,
    pub with_t: bool,
    pub with_space: bool,
}

impl Profile {
    pub fn see(&mut self, cell: Cell<'_>, line: u64) {
        let text = cell.bare();
        if text.is_empty() {
            return;
        }
        let has_digits = text.bytes().any(|byte| byte.is_ascii_digit());
        if (!has_digits || text.starts_with('#')) && is_missing(text) {
            return self.missing.add(line, text);
        }
        self.values += 1;
        match cell.kind {
            Kind::Formula => self.formulas.add(line, text),
            Kind::Fraction => self.shown_in_per_cent.add(line, text),
            Kind::Text | Kind::Number => {}
        }
        if !self.unplain.any() && !is_plain(text) {
            self.unplain.add(line, text);
        }
        self.booleans += u64::from(boolean(text).is_some());
        let is_iso = is_iso(text);
        let numeral = if has_digits && !is_iso { cell.numeral() } else { None };
        let is_number = self.see_number(numeral, text, line, has_digits);
        let date = if has_digits && !is_iso && !is_number { Date::parse(text) } else { None };
        self.see_date(is_iso, date, text, line);
    }

    fn see_number(
        &mut self,
        numeral: Option<Numeral<'_>>,
        text: &str,
        line: u64,
        has_digits: bool,
    ) -> bool {
        let mut values = [None; 2];
        for (index, mark) in DecimalMark::BOTH.into_iter().enumerate() {
            let numbers = &mut self.numbers[index];
            let read = numeral.as_ref().and_then(|numeral| Some((numeral, numeral.read(mark)?)));
            if let Some((numeral, reading)) = &read {
                values[index] = Some(reading.number);
                numbers.see(numeral, reading.number, text, line);
                if reading.lossy {
                    numbers.lossy.add(line, text);
                }
            }
            if read.is_none_or(|(numeral, _)| numeral.is_measure()) {
                numbers.strays.add(line, text);
                let in_code = |byte: u8| byte.is_ascii_alphanumeric() || b"-_/.".contains(&byte);
                numbers.has_wordy_strays =
                    numbers.has_wordy_strays || !has_digits || !text.bytes().all(in_code);
            }
        }
        match values {
            [None, None] => return false,
            [Some(a), Some(b)] if a != b && text.contains(',') => {
                self.two_ways_with_comma.add(line, text);
            }
            [Some(a), Some(b)] if a != b => self.two_ways_with_point.add(line, text),
            _ => {}
        }
        match numeral.map_or("", |numeral| numeral.unit) {
            "" => {}
            unit if self.unit.is_empty() => self.unit = unit.into(),
            unit if self.unit != unit => self.other_units.add(line, text),
            _ => {}
        }
        true
    }

    fn see_date(&mut self, is_iso: bool, date: Option<Date>, text: &str, line: u64) {
        let days = DateOrder::BOTH.map(|order| date.as_ref().and_then(|date| date.read(order)));
        for (index, dates) in self.dates.iter_mut().enumerate() {
            if is_iso || days[index].is_some() {
                dates.count += 1;
            } else {
                dates.strays.add(line, text);
            }
            if days[index].is_some() && days[1 - index].is_none() {
                dates.proofs.add(line, text);
            }
        }
        let spelling = &mut self.spelling;
        if is_iso {
            spelling.with_t |= text.as_bytes().get(10) == Some(&b'T');
            spelling.with_space |= text.as_bytes().get(10) == Some(&b' ');
        } else if let Some(date) = date {
            spelling.not_iso.add(line, text);
            spelling.undotted |= !date.dotted;
            if date.short_year {
                spelling.short_years.add(line, text);
            }
            if matches!(days, [Some(a), Some(b)] if a != b) {
                self.two_way_dates.add(line, text);
            }
        }
    }

    /// The decimal mark, if every value is a number with it and some are none without it.
    pub fn proven_mark(&self) -> Option<DecimalMark> {
        let fits = |index: usize| self.numbers[index].count == self.values;
        (0..2).find(|index| fits(*index) && !fits(1 - index)).map(|index| DecimalMark::BOTH[index])
    }

    /// The order, if every value is a date in it and some are none in the other.
    pub fn proven_order(&self) -> Option<DateOrder> {
        let fits = |index: usize| self.dates[index].count == self.values;
        (0..2).find(|index| fits(*index) && !fits(1 - index)).map(|index| DateOrder::BOTH[index])
    }
}

fn is_plain(text: &str) -> bool {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text).as_bytes();
    let mut others = digits.iter().filter(|byte| !byte.is_ascii_digit());
    matches!((others.next(), others.next()), (None | Some(b'.'), None))
}

impl Numbers {
    fn see(&mut self, numeral: &Numeral<'_>, number: Number, text: &str, line: u64) {
        if numeral.is_measure() {
            self.measures.add(line, text);
        } else {
            self.count += 1;
        }
        self.has_negatives |= numeral.negative;
        self.dialled += u64::from(numeral.is_dialled());
        self.like_serial_days += u64::from((30_000.0..60_000.0).contains(&number.as_real()));
        let may_be_code = numeral.may_be_code();
        if may_be_code {
            self.may_be_codes.add(line, text);
        }
        match number {
            Number::Whole(whole) if whole.unsigned_abs() > MAX_EXACT_REAL => {
                self.beyond_real.add(line, text);
            }
            Number::Whole(_) => {}
            Number::Real(_) => self.has_fractions |= numeral.plus || !may_be_code,
        }
    }

    /// Numbers, with a unit or without.
    pub fn all(&self) -> u64 {
        self.count + self.measures.count
    }
}
