//! Destinations, availability and flights of a made-up travel agency.

use ptc_tool::{Result, tool};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Destination {
    city: &'static str,
    airport: &'static str,
    places_left: u32,
}

const DESTINATIONS: [Destination; 5] = [
    Destination { city: "Barcelona", airport: "BCN", places_left: 6 },
    Destination { city: "Tokyo", airport: "HND", places_left: 0 },
    Destination { city: "Paris", airport: "CDG", places_left: 14 },
    Destination { city: "Bali", airport: "DPS", places_left: 2 },
    Destination { city: "Sydney", airport: "SYD", places_left: 9 },
];

#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Flight {
    number: &'static str,
    from: &'static str,
    to: &'static str,
    departs: &'static str,
    price_eur: u32,
}

const FLIGHTS: [Flight; 4] = [
    Flight { number: "XX 101", from: "LHR", to: "BCN", departs: "08:10", price_eur: 120 },
    Flight { number: "XX 107", from: "LHR", to: "BCN", departs: "17:45", price_eur: 95 },
    Flight { number: "XX 220", from: "LHR", to: "CDG", departs: "09:30", price_eur: 80 },
    Flight { number: "XX 900", from: "CDG", to: "HND", departs: "21:15", price_eur: 870 },
];

/// Lists the cities that can be booked.
#[tool]
fn get_destinations() -> Vec<&'static str> {
    DESTINATIONS.map(|destination| destination.city).to_vec()
}

/// Says how many places are left on the trip to a city.
#[tool]
fn check_availability(city: &str) -> Result<Destination> {
    DESTINATIONS.into_iter().find(|known| known.city.eq_ignore_ascii_case(city)).ok_or_else(|| {
        format!("no trip goes to `{city}`; there are {}", get_destinations().join(", ")).into()
    })
}

/// Lists the flights to a city.
#[tool]
fn get_flights(city: &str) -> Result<Vec<Flight>> {
    let airport = check_availability(city)?.airport;
    Ok(FLIGHTS.into_iter().filter(|flight| flight.to == airport).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flights_go_to_the_city_in_any_letter_case() {
        assert_eq!(get_flights("barcelona").unwrap().len(), 2);
        assert!(get_flights("Atlantis").is_err());
    }
}
