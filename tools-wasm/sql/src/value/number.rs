//! Numbers as people write them: `1,234.50`, `1.234,5 €`, `(12)`, `12-`, `45%`.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

impl DecimalMark {
    pub const BOTH: [Self; 2] = [Self::Point, Self::Comma];
}

#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    Whole(i64),
    Real(f64),
}

impl Number {
    pub fn as_real(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
        }
    }
}

/// A cell that has the outline of a number. Its value still depends on the decimal mark.
#[derive(Default)]
pub struct Numeral<'a> {
    digits: &'a str,
    /// A spreadsheet's own number, which no regional setting has touched.
    native: bool,
    pub negative: bool,
    pub plus: bool,
    /// Such as `$`, `%` or `kg`.
    pub unit: &'a str,
}

pub struct Reading {
    pub number: Number,
    /// The number would lose a leading zero or some of the digits.
    pub lossy: bool,
}

const MINUS: [char; 3] = ['-', '−', '–'];
const GROUP_SEPARATORS: [char; 8] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const CURRENCIES: [&str; 28] = [
    "$", "€", "£", "¥", "￥", "₹", "₩", "₽", "₺", "₪", "R$", "US$", "A$", "C$", "kr", "kr.", "zł",
    "Kč", "CHF", "USD", "EUR", "GBP", "JPY", "CAD", "AUD", "INR", "SEK", "PLN",
];

impl<'a> Numeral<'a> {
    pub fn native(text: &'a str) -> Self {
        let digits = text.trim_start_matches('-');
        Self { digits, native: true, negative: digits.len() < text.len(), ..Self::default() }
    }

    pub fn parse(text: &'a str) -> Option<Self> {
        let mut start = text.bytes().position(|byte| byte.is_ascii_digit())?;
        let end = text.bytes().rposition(|byte| byte.is_ascii_digit())? + 1;
        if text[..start].ends_with(['.', ',']) {
            start -= 1;
        }
        let mut numeral = Self { digits: &text[start..end], ..Self::default() };
        let (mut before, mut after) = (&text[..start], &text[end..]);
        if before.is_empty() && after.is_empty() {
            return Some(numeral);
        }
        if let (Some(opened), Some(closed)) = (strip(before, &['(']), strip(after, &[')'])) {
            (before, after, numeral.negative) = (opened, closed, true);
        } else if let Some(rest) = strip(before, &MINUS) {
            (before, numeral.negative) = (rest, true);
        } else if let Some(rest) = strip(after, &MINUS) {
            (after, numeral.negative) = (rest, true);
        } else if let Some(rest) = before.strip_prefix('+') {
            (before, numeral.plus) = (rest, true);
        }
        let is_word = |unit: &str| {
            unit.len() <= 8 && unit.chars().all(|c| c.is_alphabetic() || "%°/".contains(c))
        };
        numeral.unit = match (before.trim(), after.trim()) {
            ("", unit) if is_word(unit) => unit,
            ("", unit) | (unit, "") if CURRENCIES.contains(&unit) => unit,
            _ => return None,
        };
        Some(numeral)
    }

    /// Whether its unit is other than money or per cent. `64 GB` is as often a name as a quantity.
    pub fn is_measure(&self) -> bool {
        !matches!(self.unit, "" | "%") && !CURRENCIES.contains(&self.unit)
    }

    /// `+44` and `12E3` are codes unless the numbers around them say otherwise.
    pub fn may_be_code(&self) -> bool {
        let is_plain = |byte: u8| byte.is_ascii_digit() || matches!(byte, b'e' | b'E');
        self.plus || (self.digits.bytes().all(is_plain) && self.digits.contains(['e', 'E']))
    }

    /// Written like a telephone number or an IP address: `555 123 456`.
    pub fn is_dialled(&self) -> bool {
        self.digits.len() >= 11
            && self.unit.is_empty()
            && (self.digits.contains(' ') || self.digits.matches('.').count() == 3)
    }

    pub fn read(&self, mark: DecimalMark) -> Option<Reading> {
        let mark = if self.native || mark == DecimalMark::Point { b'.' } else { b',' };
        let (mantissa, exponent) = cut(self.digits, |byte| matches!(byte, b'e' | b'E'));
        let (whole, fraction) = cut(mantissa, |byte| byte == mark);
        if !fraction.is_none_or(is_digits) {
            return None;
        }
        let whole = ungrouped(whole)?;
        let padded = whole.len() > 1 && whole.starts_with('0');
        let sign = if self.negative { -1 } else { 1 };
        if fraction.is_none() && exponent.is_none() {
            let signed = whole.parse::<u64>().map(|whole| i128::from(whole) * i128::from(sign));
            if let Ok(Ok(whole)) = signed.map(i64::try_from) {
                return Some(Reading { number: Number::Whole(whole), lossy: padded });
            }
        }
        let decimals = fraction.unwrap_or_default();
        let real: f64 = match (&whole, mark) {
            (Cow::Borrowed(_), b'.') => self.digits.parse().ok()?,
            _ => format!("{whole}.{decimals}e{}", exponent.unwrap_or("0")).parse().ok()?,
        };
        let is_long_id = fraction.is_none() && exponent.is_none();
        let lossy = !self.native && (padded || is_long_id || !holds(real, &whole, decimals));
        real.is_finite().then(|| Reading { number: Number::Real(real * f64::from(sign)), lossy })
    }
}

/// Takes a sign off either end, since it may stand on either side of a currency.
fn strip<'a>(text: &'a str, signs: &[char]) -> Option<&'a str> {
    let text = text.trim();
    text.strip_prefix(signs).or_else(|| text.strip_suffix(signs))
}

fn cut(text: &str, at: impl Fn(u8) -> bool) -> (&str, Option<&str>) {
    match text.bytes().position(at) {
        Some(place) => (&text[..place], Some(&text[place + 1..])),
        None => (text, None),
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The digits of `1,234,567`, or of the Indian `12,34,567`.
fn ungrouped(whole: &str) -> Option<Cow<'_, str>> {
    if is_digits(whole) {
        return Some(whole.into());
    }
    let separator = whole.chars().find(|c| !c.is_ascii_digit())?;
    let (first, rest) = whole.split_once(separator)?;
    let mut groups = rest.rsplit(separator);
    let regular = GROUP_SEPARATORS.contains(&separator)
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups.next().is_some_and(|last| last.len() == 3 && is_digits(last))
        && groups.all(|group| {
            is_digits(group) && (group.len() == 3 || (group.len() == 2 && separator == ','))
        });
    regular.then(|| whole.replace(separator, "").into())
}

/// Whether printing `real` gives these digits back.
fn holds(real: f64, whole: &str, decimals: &str) -> bool {
    if whole.len() + decimals.len() <= f64::DIGITS as usize && real.is_normal() {
        return true;
    }
    let written = format!("{whole}{decimals}");
    let significant = written.trim_matches('0');
    let printed = format!("{real:.*e}", significant.len().clamp(1, 40) - 1).replace('.', "");
    cut(&printed, |byte| byte == b'e').0.trim_matches('0') == significant
}
