//! Workbooks.

use serde_json::json;

use super::{Data, assert_holds, workbook::Workbook};

fn book(rows: &[&str]) -> Data {
    Data::new().file("book.xlsx", Workbook::default().sheet("t", rows).bytes())
}

#[test]
fn each_sheet_is_a_table() {
    let sheets = Workbook::default()
        .sheet("Sales 2024", &["id|amount", "1|2.5", "1|4"])
        .sheet("Empty", &[])
        .sheet("Names", &["id|name", "1|Acme"]);
    let data = Data::new().file("book.xlsx", sheets.bytes());

    let query = r#"SELECT name, sum(amount) FROM "Sales 2024" s JOIN names n ON n.id = s.id"#;
    assert_eq!(data.rows("book.xlsx", query), json!([["Acme", 6.5]]));
    let schema = data.schema("book.xlsx");
    assert_eq!(schema["tables"][0]["columns"][1], json!({ "name": "amount", "type": "REAL" }));
    assert_holds(&schema["tables"][1]["error"], "it is empty");
}

#[test]
fn cells_are_read_as_the_spreadsheet_shows_them() {
    let data = book(&[
        "day|at|zip|code|share|typed",
        "date:45322|time:45322.5|zip:1234|'007|1.234|'12",
        "'2024-02-03|time:45325|zip:20095|12|2.345|13",
    ]);
    assert_eq!(
        data.rows("book.xlsx", "SELECT * FROM t"),
        json!([
            ["2024-01-31", "2024-01-31 12:00:00", "01234", "007", 1.234, 12],
            ["2024-02-03", "2024-02-03 00:00:00", "20095", "12", 2.345, 13],
        ])
    );
}

#[test]
fn a_report_is_read_without_its_title_and_total_and_with_its_merged_labels() {
    let rows =
        ["|Sales", "", "|Region|Item|Amount", "|Nord|a|1", "||b|2", "", "|Süd|a|4", "|Total||7"];
    let data =
        Data::new().file("book.xlsx", Workbook::default().sheet("t", &rows).merge("B4:B5").bytes());

    let answer = data.query("book.xlsx", "SELECT Region, sum(Amount) FROM t GROUP BY 1");
    assert_eq!(answer["rows"], json!([["Nord", 3], ["Süd", 4]]));
    assert_holds(&answer["notes"], "totals are left out");
}

#[test]
fn a_formula_without_a_value_is_not_taken_for_an_empty_cell() {
    let data = book(&["n|double", "2|=A2*2"]);
    assert_eq!(data.rows("book.xlsx", "SELECT n FROM t"), json!([[2]]));
    let shown = data.rows_once_cured("book.xlsx", "SELECT double FROM t", "without their values");
    assert_eq!(shown, json!([["=A2*2"]]));
    let totalled = book(&["name|n", "a|2", "Total|=SUM(B2)"]);
    assert_eq!(totalled.rows("book.xlsx", "SELECT sum(n) FROM t"), json!([[2]]));
}

#[test]
fn a_formula_far_down_is_found_and_costs_no_other_cell_its_format() {
    let mut rows = vec!["zip:1234|1"; 1100];
    (rows[0], rows[1099]) = ("zip|n", "zip:1234|=B2");
    let data = book(&rows);
    assert_eq!(data.rows("book.xlsx", "SELECT DISTINCT zip FROM t"), json!([["01234"]]));
    assert_holds(data.error("book.xlsx", "SELECT n FROM t"), "line 1100");
}

#[test]
fn a_percentage_is_its_fraction_and_is_not_mixed_with_one_in_text() {
    let data = book(&["rate|mixed", "percent:0.07|percent:0.07", "0.3|'30%"]);
    let answer = data.query("book.xlsx", "SELECT rate FROM t");
    assert_eq!(answer["rows"], json!([[0.07], [0.3]]));
    assert_holds(&answer["notes"], "shows in per cent");
    assert_holds(data.error("book.xlsx", "SELECT mixed FROM t"), "both as text and as fractions");
}

#[test]
fn a_merged_number_and_formulas_that_are_all_zero_are_said() {
    let sheet = Workbook::default().sheet("t", &["id|n", "1001|0=1+1", "|0=2+2"]).merge("A2:A3");
    let answer = Data::new().file("book.xlsx", sheet.bytes()).query("book.xlsx", "SELECT * FROM t");
    assert_holds(&answer["notes"], "every formula is 0");
    assert_holds(&answer["notes"], "merged over rows");
}

#[test]
fn an_older_format_is_refused_with_the_cure() {
    let data = Data::new().file("old.xls", [0xd0, 0xcf, 0x11, 0xe0]);
    assert_holds(data.error("old.xls", "SELECT * FROM old"), "save it as .xlsx or .csv");
}
