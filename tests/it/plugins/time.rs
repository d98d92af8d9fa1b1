//! `get_current_time`. The plugin's own tests try many more places.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::assert_fails;
use crate::support::Project;

fn time_in(location: &str) -> Value {
    let project = Project::new().config("[plugins.time]\nfrom = 'builtin:time'");
    project.call("get_current_time", json!({ "location": location }))
}

#[test]
fn a_city_or_a_zone_gives_the_time_now_and_names_the_zone() {
    for (location, zone) in [
        ("San Francisco", "America/Los_Angeles"),
        ("são paulo", "America/Sao_Paulo"),
        ("Springfield, Illinois", "America/Chicago"),
        ("Asia/Kathmandu", "Asia/Kathmandu"),
    ] {
        let time = time_in(location);
        assert_eq!(time["timezone"], zone, "{time}");
        let instant: Timestamp = time["datetime"].as_str().unwrap().parse().unwrap();
        assert!(Timestamp::now().duration_since(instant).abs() < SignedDuration::from_mins(10));
    }
    assert_eq!(time_in("Kathmandu")["utc_offset"], "+05:45");
}

#[test]
fn an_ambiguous_or_unknown_place_is_never_guessed() {
    for location in ["CST", "Springfield", "Xyzzy", "Mars/Olympus", ""] {
        assert_fails(&time_in(location), "failed", "IANA zone name");
    }
    assert_fails(&time_in("Portland"), "failed", "Maine, United States (America/New_York)");
}
