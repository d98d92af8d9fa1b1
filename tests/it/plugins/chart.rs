//! `make_chart`.

use std::fs;

use regex::Regex;
use serde_json::{Value, json};

use super::assert_fails;
use crate::support::Project;

const FIRST_COLOUR: &str = "#4477AA";

/// The result, and the file if there is one.
fn draw(kind: &str, mut arguments: Value) -> (Value, String) {
    let project = Project::new().config(
        "[plugins.chart]\nfrom = 'builtin:chart'\n\
         dirs = [{ path = 'out', at = '/out', write = true }]",
    );
    (arguments["kind"], arguments["path"]) = (kind.into(), "c.svg".into());
    let result = project.call("make_chart", arguments);
    (result, fs::read_to_string(project.path("out/c.svg")).unwrap_or_default())
}

/// An attribute of each element of the first series.
fn measures(svg: &str, element: &str, attribute: &str) -> Vec<f64> {
    let pattern = format!(r#"<{element}[^>]* {attribute}="(\d+)"[^>]*{FIRST_COLOUR}"#);
    Regex::new(&pattern).unwrap().captures_iter(svg).map(|it| it[1].parse().unwrap()).collect()
}

#[track_caller]
fn assert_ratio(part: f64, whole: f64, ratio: f64) {
    assert!((part / whole - ratio).abs() < 0.01, "{part} / {whole} is not {ratio}");
}

#[test]
fn bars_start_at_zero_and_take_the_rows_of_a_query() {
    let table = json!({ "columns": ["region", "sales"], "rows": [["Süd", 400], ["Nord", 300]] });
    let cut = |truncated| {
        let mut whole = table.clone();
        (whole["truncated"], whole["notes"]) = (json!(truncated), json!(["a note"]));
        draw("bar", whole).0
    };
    assert_fails(&cut(true), "invalid_arguments", "max_rows");
    assert_eq!(cut(false)["points"], 2);

    let (result, svg) = draw("bar", table);

    assert_eq!(result, json!({ "path": "/out/c.svg", "series": ["sales"], "points": 2 }));
    let heights = measures(&svg, "rect", "height");
    assert_ratio(heights[1], heights[0], 0.75);
    assert!(svg.contains("Süd"));
}

#[test]
fn the_first_field_of_an_object_is_x() {
    let rows = json!([{ "year": 2024, "sales": 5, "cost": 3 }]);
    assert_eq!(draw("bar", json!({ "rows": rows })).0["series"], json!(["sales", "cost"]));
}

#[test]
fn dates_and_numbers_stand_at_their_true_distances() {
    let dates = json!([["2024-01-05", 3], [null, 9], ["2024-01-01", 1], ["2024-01-02", 2]]);
    for (kind, rows) in [("line", dates), ("scatter", json!([[0, 1], [10, 2], [40, 3]]))] {
        let (_, svg) = draw(kind, json!({ "columns": ["x", "y"], "rows": rows }));
        let x = measures(&svg, "circle", "cx");
        assert_ratio(x[1] - x[0], x[2] - x[0], 0.25);
    }
}

#[test]
fn a_column_splits_the_rows_into_series_and_a_null_is_not_drawn() {
    let rows = json!([[1, "a", 5], [1, "b", 6], [2, "a", null], [2, "b", 7]]);
    let (result, _) =
        draw("line", json!({ "columns": ["x", "g", "y"], "rows": rows, "series": "g" }));
    assert_eq!((&result["series"], &result["points"]), (&json!(["a", "b"]), &json!(3)));
}

#[test]
fn labels_that_differ_stay_different() {
    let (_, years) =
        draw("line", json!({ "rows": [{ "year": 2023, "n": 1 }, { "year": 2024, "n": 2 }] }));
    assert!(years.contains("2023") && years.contains("2024"), "{years}");
    let plan = |region| json!({ "plan": format!("Enterprise Subscription Annual Plan - {region}"), "n": 1 });
    let (_, plans) = draw("bar", json!({ "rows": [plan("Europe"), plan("Asia")] }));
    assert!(plans.contains("Europe") && plans.contains("Asia"), "{plans}");
}

#[test]
fn text_stays_text() {
    let markup = "</text><script>a&b</script>\u{1}";
    let rows = json!([[markup, 1, 2]]);

    let (_, svg) =
        draw("bar", json!({ "columns": ["x", "y", markup], "rows": rows, "title": markup }));

    assert_eq!(svg.matches("&lt;script&gt;a&amp;b").count(), 3);
    assert!(!svg.contains("<script") && !svg.contains('\u{1}'));
}

#[test]
fn what_cannot_be_drawn_truly_is_refused() {
    for (rows, y, cause) in [
        (json!([["a", 1]]), "sum", "the columns are x, y"),
        (json!([["a", 1], ["b", "n/a"]]), "y", r#"has "n/a" in row 2"#),
        (json!([["a", 1], ["a", 2]]), "y", "several rows have `a`"),
        (json!([["a", null]]), "y", "nothing to draw"),
        (json!([]), "y", "not 0"),
    ] {
        let (result, svg) = draw("bar", json!({ "columns": ["x", "y"], "rows": rows, "y": y }));
        assert_fails(&result, "invalid_arguments", cause);
        assert_eq!(svg, "");
    }
}
