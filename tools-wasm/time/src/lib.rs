//! The time in a city or zone, from the IANA time-zone database.

mod places;

use jiff::{Timestamp, tz::TimeZone};
use ptc_tool::{Result, bail, tool};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Serialize, JsonSchema)]
struct LocalTime {
    /// The location as it was understood.
    location: String,
    /// The IANA name of the zone.
    timezone: String,
    /// Such as `2025-07-01T09:30:00-07:00`.
    datetime: String,
    weekday: String,
    /// Such as `-07:00`.
    utc_offset: String,
    is_dst: bool,
}

/// Returns the current date and time in a city or time zone.
#[tool]
fn get_current_time(
    /// A city (`Tokyo`), a city with its country or US state (`Portland, Oregon`), or an IANA
    /// zone (`Europe/Paris`).
    location: &str,
) -> Result<LocalTime> {
    time_in(location.trim(), Timestamp::now())
}

fn time_in(location: &str, now: Timestamp) -> Result<LocalTime> {
    let (location, zone) = locate(location)?;
    let local = now.to_zoned_datetime(zone.clone());
    Ok(LocalTime {
        location,
        timezone: zone.iana_name().unwrap_or_default().to_owned(),
        datetime: local.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(),
        weekday: local.strftime("%A").to_string(),
        utc_offset: local.strftime("%:z").to_string(),
        is_dst: zone.to_offset_info(now).dst().is_dst(),
    })
}

fn locate(location: &str) -> Result<(String, TimeZone)> {
    // The database also has names such as `EST`, which ignores summer time and is seldom meant.
    let names_a_zone = location.contains('/')
        || ["UTC", "GMT"].iter().any(|name| name.eq_ignore_ascii_case(location));
    if names_a_zone && let Ok(zone) = TimeZone::get(&location.replace(' ', "_")) {
        return Ok((location.to_owned(), zone));
    }
    let is_abbreviation = (2..=5).contains(&location.len())
        && location.ends_with('T')
        && location.bytes().all(|byte| byte.is_ascii_uppercase());
    match places::find(location)? {
        // `WAT` and `EAT` must not be taken for towns, but `EGYPT` is a country.
        Some(place) if !is_abbreviation || location.len() == 5 => {
            Ok((place.label(), TimeZone::get(place.zone)?))
        }
        _ if is_abbreviation => bail!(
            "`{location}` is an abbreviation, and those are ambiguous. \
             Give an IANA zone name such as America/Chicago, or a city"
        ),
        _ => bail!(
            "`{location}` is not a known place or zone. \
             Give an IANA zone name such as Europe/Paris, or a large city nearby"
        ),
    }
}

#[cfg(test)]
mod tests;
