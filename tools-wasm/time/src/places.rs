//! Finds the zone of a named place, in the tables that data/README.md describes.
//!
//! The tables are searched where they lie: a call has no time to parse them.

use std::cmp::Reverse;

use ptc_tool::{Result, bail};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

pub(crate) const PLACES: &str = include_str!("../data/places.tsv");
const REGIONS: &str = include_str!("../data/regions.tsv");

/// A bare name means its largest city only if that has this many times the people of any namesake
/// in another zone. London is in England, but Portland could be either.
const DOMINANCE: u64 = 10;
const MOST_LISTED: usize = 8;
/// Longer than any name with its state and country.
const LONGEST_LOCATION: usize = 200;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    City,
    /// Another name for a city, which may be historical or obscure.
    Alias,
    /// The part of a country or US state that lies in one zone.
    Region,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub zone: &'static str,
    name: &'static str,
    kind: Kind,
    population: u64,
    /// Names and codes, separated by `|`, with the usual name first.
    state: &'static str,
    country: &'static str,
}

impl Place {
    fn parse(line: &'static str) -> Option<Self> {
        let mut fields = line.split('\t');
        let name = fields.next()?;
        let kind = match fields.next()? {
            "c" => Kind::City,
            "a" => Kind::Alias,
            _ => Kind::Region,
        };
        let mut region = REGIONS.lines().nth(fields.next()?.parse().ok()?)?.split('\t');
        let population = fields.next()?.parse().ok()?;
        let (zone, state, country) = (region.next()?, region.next()?, region.next()?);
        Some(Self { zone, name, kind, population, state, country })
    }

    pub fn label(&self) -> String {
        let capitalise = |word: &str| {
            let (first, rest) = word.split_at(word.ceil_char_boundary(1));
            first.to_uppercase() + rest
        };
        let city = self.name.split(' ').map(capitalise).collect::<Vec<_>>().join(" ");
        let city = if self.kind == Kind::Region { "" } else { &city };
        let names = [city, self.state, self.country].map(|names| names.split('|').next());
        names.into_iter().flatten().filter(|name| !name.is_empty()).collect::<Vec<_>>().join(", ")
    }

    /// Whether `words` are nothing but this place's state, its country, or both.
    fn lies_in(&self, words: &str) -> bool {
        let countries = || self.country.split('|').map(fold);
        let mut states = self.state.split('|').map(fold);
        words.is_empty()
            || countries().any(|country| words == country)
            || states.any(|state| {
                words == state || countries().any(|country| words == format!("{state} {country}"))
            })
    }
}

/// The place that `location` names. It is an error if that could be in more than one zone.
pub fn find(location: &str) -> Result<Option<Place>> {
    if location.len() > LONGEST_LOCATION {
        return Ok(None);
    }
    let words = fold(location);
    // The longest name first: `New York` is not a place called New in York.
    let splits = words.rmatch_indices(' ').map(|(at, _)| (&words[..at], &words[at + 1..]));
    for (name, region) in [(words.as_str(), "")].into_iter().chain(splits) {
        let places: Vec<_> = named(name).filter(|place| place.lies_in(region)).collect();
        if !places.is_empty() {
            return choose(location, places).map(Some);
        }
    }
    let name = fold(location.split(',').next().unwrap_or_default());
    let namesakes: Vec<_> = named(&name).collect();
    if !namesakes.is_empty() {
        bail!(
            "`{location}` was not found; only a country or a US state can follow a city. \
             Give an IANA zone name. Places of that name: {}",
            list(namesakes)
        );
    }
    Ok(None)
}

fn choose(location: &str, mut places: Vec<Place>) -> Result<Place> {
    places.sort_by_key(|place| Reverse(place.population));
    let largest = places[0];
    let is_rival = |other: &Place| {
        other.zone != largest.zone
            && match (largest.kind, other.kind) {
                (Kind::City | Kind::Region, Kind::Alias) => false,
                (Kind::Alias, Kind::City) | (_, Kind::Region) => true,
                _ => other.population * DOMINANCE > largest.population,
            }
    };
    if places.iter().any(is_rival) {
        bail!("`{location}` is ambiguous. Give the IANA zone name of one of: {}", list(places));
    }
    Ok(largest)
}

fn list(mut places: Vec<Place>) -> String {
    places.sort_by_key(|place| Reverse(place.population));
    let entries = places.iter().map(|place| format!("{} ({})", place.label(), place.zone));
    entries.take(MOST_LISTED).collect::<Vec<_>>().join("; ")
}

/// A binary search over bytes, each step of which backs up to the start of its line.
fn named(name: &str) -> impl Iterator<Item = Place> {
    let prefix = format!("{name}\t");
    let table = PLACES.as_bytes();
    let (mut low, mut high) = (0, table.len());
    while low < high {
        let middle = low.midpoint(high);
        let start = table[..middle].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        if table[start..] < *prefix.as_bytes() { low = middle + 1 } else { high = start }
    }
    PLACES[low..].lines().take_while(move |line| line.starts_with(&prefix)).filter_map(Place::parse)
}

/// Drops case, accents and punctuation, so that the ways to type a name agree.
pub(crate) fn fold(name: &str) -> String {
    let mut plain = String::new();
    for letter in name.nfkd().flat_map(char::to_lowercase).filter(|&c| !is_combining_mark(c)) {
        match letter {
            '.' | '\'' | '’' | '‘' => {}
            'ß' => plain.push_str("ss"),
            'æ' => plain.push_str("ae"),
            'ł' => plain.push('l'),
            'ø' => plain.push('o'),
            'đ' => plain.push('d'),
            'ı' => plain.push('i'),
            letter => plain.push(if letter.is_alphanumeric() { letter } else { ' ' }),
        }
    }
    let shorten = |word| match word {
        "saint" | "sankt" => "st",
        "fort" => "ft",
        "mount" => "mt",
        word => word,
    };
    plain.split_whitespace().map(shorten).collect::<Vec<_>>().join(" ")
}
