//! Dates as people write them, turned into the ISO 8601 text that SQLite sorts and computes with.

use schemars::JsonSchema;
use serde::Deserialize;

use super::is_one_of;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
pub enum DateOrder {
    #[serde(rename = "dmy")]
    DayFirst,
    #[serde(rename = "mdy")]
    MonthFirst,
}

impl DateOrder {
    pub const BOTH: [Self; 2] = [Self::DayFirst, Self::MonthFirst];
}

/// Whether SQLite reads this as it stands.
pub fn is_iso(text: &str) -> bool {
    let fits = |bytes: &[u8], pattern: &[u8]| {
        bytes.len() >= pattern.len()
            && bytes.iter().zip(pattern).all(|(byte, wanted)| match wanted {
                b'0' => byte.is_ascii_digit(),
                b'T' => matches!(byte, b'T' | b' '),
                _ => byte == wanted,
            })
    };
    let bytes = text.as_bytes();
    let is_ending = |rest: &[u8]| match rest {
        [rest @ .., b'Z'] | [rest @ .., b'+' | b'-', _, _, b':', _, _] | rest => {
            rest.iter().all(|byte| matches!(byte, b'0'..=b'9' | b':' | b'.'))
        }
    };
    fits(bytes, b"0000-00-00")
        && (bytes.len() == 10 || (fits(&bytes[10..], b"T00:00") && is_ending(&bytes[16..])))
}

/// Whether a person might read it as a date, such as `31-01-24`, `Jan-24` or `31JAN2024`.
pub fn resembles_date(text: &str) -> bool {
    let day = text.split(' ').next().unwrap_or_default();
    let name = text.trim_matches(|c: char| c.is_ascii_digit() || "-/ ".contains(c));
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    (day.len() >= 8 && Date::parse(&day.replace('-', "/")).is_some())
        || (matches!(digits, 1 | 2 | 4..=6) && month(name).is_some())
}

/// A date in any other spelling.
pub struct Date {
    year: u32,
    /// In the order written, unless `order` is known.
    day_and_month: [u32; 2],
    order: Option<DateOrder>,
    /// Empty, or as it follows an ISO date.
    time: String,
    pub dotted: bool,
    pub short_year: bool,
}

impl Date {
    pub fn parse(text: &str) -> Option<Self> {
        if !(6..=48).contains(&text.len()) {
            return None;
        }
        let (day, time) = match text.find(':') {
            Some(colon) => {
                let day = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
                (day.trim_end_matches([' ', 'T', ',']), clock(&text[day.len()..])?)
            }
            None => (text, String::new()),
        };
        let dotted = day.contains('.');
        let ([first, second], year, order) = in_digits(day).or_else(|| in_words(day))?;
        let short_year = year.len() == 2;
        let year = match (year.len(), year.parse().ok()?) {
            (2, year @ 69..) => 1900 + year,
            (2, year) => 2000 + year,
            (4, year @ 1000..) => year,
            _ => return None,
        };
        Some(Self { year, day_and_month: [first, second], order, time, dotted, short_year })
    }

    /// The month and day, if that order gives a day that exists.
    pub fn read(&self, order: DateOrder) -> Option<(u32, u32)> {
        let (day, month) = match (self.order.unwrap_or(order), self.day_and_month) {
            (DateOrder::DayFirst, [day, month]) | (DateOrder::MonthFirst, [month, day]) => {
                (day, month)
            }
        };
        let is_multiple = |of| self.year.is_multiple_of(of);
        let days = match month {
            2 => 28 + u32::from(is_multiple(4) && (!is_multiple(100) || is_multiple(400))),
            4 | 6 | 9 | 11 => 30,
            1..=12 => 31,
            _ => 0,
        };
        (1..=days).contains(&day).then_some((month, day))
    }

    pub fn to_iso(&self, order: DateOrder) -> Option<String> {
        let (month, day) = self.read(order)?;
        Some(format!("{}-{month:02}-{day:02}{}", self.year, self.time))
    }
}

type Parts<'a> = ([u32; 2], &'a str, Option<DateOrder>);

/// `31/01/2024`, `31.01.24`, `2024/1/31` or `2024年1月31日`.
fn in_digits(day: &str) -> Option<Parts<'_>> {
    let (first, rest) = day.split_once(['/', '.', '-', '年'])?;
    let separator = day[first.len()..].chars().next()?;
    let (second, third) = rest.split_once(if separator == '年' { '月' } else { separator })?;
    let (second, third) = (second.trim_start(), third.trim_start().trim_end_matches('日'));
    if first.len() == 4 {
        return Some(([small(second)?, small(third)?], first, Some(DateOrder::MonthFirst)));
    }
    // `1.2.10` is a version and `12-10-11` a sort code more often than either is a date.
    let is_padded = first.len() == 2 && second.len() == 2;
    let is_date = third.len() == 4 || separator == '/' || (separator == '.' && is_padded);
    is_date.then_some(([small(first)?, small(second)?], third, None))
}

/// `31 Jan 2024`, `31-Jan-24`, `31. März 2024` or `Monday, January 31st, 2024`.
fn in_words(day: &str) -> Option<Parts<'_>> {
    const FILLERS: [&str; 17] = [
        "",
        "de",
        "of",
        "monday",
        "tuesday",
        "wednesday",
        "thursday",
        "friday",
        "saturday",
        "sunday",
        "mon",
        "tue",
        "wed",
        "thu",
        "fri",
        "sat",
        "sun",
    ];
    let mut words = day.split([' ', ',', '.', '-', '/']).filter(|word| !is_one_of(word, &FILLERS));
    let (first, second, third, None) = (words.next()?, words.next()?, words.next()?, words.next())
    else {
        return None;
    };
    let ordinal = |word: &str| {
        let bare = ["st", "nd", "rd", "th", "er"].iter().find_map(|end| word.strip_suffix(end));
        small(bare.unwrap_or(word))
    };
    let (day, name, year) = match (ordinal(first), ordinal(second)) {
        (Some(day), None) => (day, second, third),
        (None, Some(day)) => (day, first, third),
        (None, None) if first.len() == 4 => (small(third)?, second, first),
        _ => return None,
    };
    Some(([day, month(name)?], year, Some(DateOrder::DayFirst)))
}

/// In English, German, French, Spanish, Italian, Portuguese and Dutch, in full or cut short.
fn month(name: &str) -> Option<u32> {
    const MONTHS: [&str; 12] = [
        "january januari janvier jänner enero gennaio janeiro",
        "february februari février febrero febbraio fevereiro",
        "march märz mrz mars marzo março maart mrt",
        "april avril abril aprile",
        "may mai mayo maggio maio mei",
        "june juni juin junio giugno junho",
        "july juli juillet julio luglio julho",
        "august augustus août agosto",
        "september septembre septiembre settembre setembro",
        "october oktober octobre octubre ottobre outubro",
        "november novembre noviembre novembro",
        "december dezember décembre diciembre dicembre dezembro",
    ];
    let name = name.to_lowercase();
    let fits = |names: &str| name.len() >= 3 && names.split(' ').any(|n| n.starts_with(&name));
    (1..).zip(MONTHS).find(|(_, names)| fits(names)).map(|(month, _)| month)
}

fn small(digits: &str) -> Option<u32> {
    (digits.len() <= 2).then(|| digits.parse().ok())?
}

/// `9:30 PM` as ` 21:30:00`.
fn clock(text: &str) -> Option<String> {
    let end = text.find(|c: char| !matches!(c, '0'..='9' | ':' | '.')).unwrap_or(text.len());
    let (hour, rest) = text[..end].split_once(':')?;
    let (minute, second) = rest.split_once(':').unwrap_or((rest, "00"));
    let (hour, minute) = (small(hour)?, small(minute)?);
    let suffix = text[end..].trim().to_ascii_uppercase();
    let (hour, zone) = match suffix.as_str() {
        "" => (hour, String::new()),
        "AM" | "A.M." if hour <= 12 => (hour % 12, String::new()),
        "PM" | "P.M." if hour <= 12 => (hour % 12 + 12, String::new()),
        "Z" | "UTC" | "GMT" => (hour, "Z".into()),
        offset => {
            let digits = offset.strip_prefix(['+', '-'])?.replace(':', "");
            let (hours, minutes) = digits.split_at_checked(2)?;
            let minutes = if minutes.is_empty() { 0 } else { small(minutes)? };
            (hour, format!("{}{:02}:{minutes:02}", &offset[..1], small(hours)?))
        }
    };
    let has_seconds = second.split('.').next().is_some_and(|whole| whole.len() == 2);
    (hour < 24 && minute < 60 && has_seconds)
        .then(|| format!(" {hour:02}:{minute:02}:{second}{zone}"))
}
