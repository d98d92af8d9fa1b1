use std::collections::BTreeSet;

use super::*;

fn in_july(location: &str) -> Result<LocalTime> {
    time_in(location, "2025-07-01T12:00:00Z".parse().unwrap())
}

#[test]
fn places_are_found_however_they_are_typed() {
    let cases = [
        ("San Francisco", "America/Los_Angeles"),
        ("San Francisco, CA", "America/Los_Angeles"),
        ("san francisco, california, usa", "America/Los_Angeles"),
        ("são paulo", "America/Sao_Paulo"),
        ("SAO PAULO", "America/Sao_Paulo"),
        ("London", "Europe/London"),
        ("London, Canada", "America/Toronto"),
        ("Paris", "Europe/Paris"),
        ("Paris Texas", "America/Chicago"),
        ("Portland, Maine", "America/New_York"),
        ("Springfield, IL", "America/Chicago"),
        ("New York", "America/New_York"),
        ("Washington, D.C.", "America/New_York"),
        ("Saint Louis, Missouri", "America/Chicago"),
        ("München", "Europe/Berlin"),
        ("Cologne", "Europe/Berlin"),
        ("Lodz", "Europe/Warsaw"),
        ("Bombay", "Asia/Kolkata"),
        ("Delhi", "Asia/Kolkata"),
        ("Rome", "Europe/Rome"),
        ("東京", "Asia/Tokyo"),
        ("Bali, Indonesia", "Asia/Makassar"),
        ("Japan", "Asia/Tokyo"),
        ("Singapore", "Asia/Singapore"),
        ("Hong Kong", "Asia/Hong_Kong"),
        ("EGYPT", "Africa/Cairo"),
        ("europe/paris", "Europe/Paris"),
        ("America/New York", "America/New_York"),
        ("utc", "UTC"),
    ];
    let found = cases.map(|(location, _)| (location, in_july(location).map(|time| time.timezone)));
    let wrong: Vec<_> =
        found.iter().zip(cases).filter(|(a, b)| a.1.as_deref() != Ok(b.1)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn what_is_ambiguous_or_unknown_asks_for_a_zone_name() {
    let abbreviations = ["CST", "cst", "EST", "est", "IST", "PST", "BST", "CET", "WAT", "UTC+2"];
    let places =
        ["Springfield", "Portland", "Georgia", "York", "Bali", "Australia", "Paris, Japan"];
    for location in abbreviations.iter().chain(&places).chain(&["Xyzzy", "", "Mars/Olympus"]) {
        let error = in_july(location).expect_err(location).to_string();
        assert!(error.contains("IANA"), "{error}");
    }
}

#[test]
fn summer_time_is_applied() {
    let time = in_july("San Francisco").unwrap();
    assert_eq!((time.datetime.as_str(), time.is_dst), ("2025-07-01T05:00:00-07:00", true));
    assert_eq!(time.location, "San Francisco, California, United States");
    assert_eq!(in_july("Kathmandu").unwrap().utc_offset, "+05:45");
}

#[test]
fn the_tables_are_sorted_folded_and_name_real_zones() {
    assert!(places::PLACES.lines().is_sorted());
    let names = places::PLACES.lines().map(|line| line.split('\t').next().unwrap());
    let unfolded: BTreeSet<_> = names.filter(|name| places::fold(name) != *name).collect();
    assert!(unfolded.is_empty(), "{unfolded:?}");
    for region in include_str!("../data/regions.tsv").lines() {
        TimeZone::get(region.split('\t').next().unwrap()).unwrap();
    }
}
