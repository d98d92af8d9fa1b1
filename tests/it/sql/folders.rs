//! A folder as one source.

use serde_json::json;

use super::{Data, assert_holds, workbook::Workbook};

fn mixed() -> Data {
    let plan =
        Workbook::default().sheet("Goals", &["region|goal", "Nord|10"]).sheet("Notes", &["text"]);
    let data = Data::new()
        .file("sales.csv", "id,region,amount\n1,Nord,5\n2,Nord,7\n")
        .file("Price list 2.0.TSV", "id\tprice\n1\t2\n")
        .file("plan.xlsx", plan.bytes())
        .file("teams.xlsx", Workbook::default().sheet("Sheet1", &["region|size", "Nord|3"]).bytes())
        .file("~$plan.xlsx", "lock")
        .file("broken.xlsx", "not a workbook");
    let tables = "CREATE TABLE regions (region, head); INSERT INTO regions VALUES ('Nord', 'Kiel');
                  CREATE TABLE sales (amount); INSERT INTO sales VALUES (1000)";
    data.database("crm.sqlite", tables);
    data
}

#[test]
fn files_of_every_kind_can_be_joined() {
    let query = "SELECT head, sum(amount), goal, size FROM sales
                 JOIN regions USING (region) JOIN plan.Goals USING (region) NATURAL JOIN teams";
    assert_eq!(mixed().rows("/data", query), json!([["Kiel", 12, 10, 3]]));
}

#[test]
fn every_name_in_the_schema_works_in_quotes() {
    let data = mixed();
    let schema = data.schema(".");
    let tables = schema["tables"].as_array().unwrap();
    let (broken, read): (Vec<_>, Vec<_>) =
        tables.iter().partition(|table| table["error"].is_string());

    let names: Vec<_> = read.iter().map(|table| table["name"].as_str().unwrap()).collect();
    let expected = [
        "Price list 2.0",
        "crm.regions",
        "crm.sales",
        "plan.Goals",
        "plan.Notes",
        "sales",
        "teams",
    ];
    assert_eq!(names, expected);
    for (name, table) in names.iter().zip(read) {
        assert_eq!(data.rows(".", &format!(r#"SELECT * FROM "{name}""#)), table["sample_rows"]);
    }
    assert_holds(&broken[0]["error"], "broken.xlsx: it cannot be read as a workbook");
}

#[test]
fn a_database_may_be_named_as_sqlites_own_schema() {
    let data = Data::new().file("items.csv", "n\n99\n");
    data.database("main.db", "CREATE TABLE items (n); INSERT INTO items VALUES (7)");
    assert_holds(data.schema("."), "main_db.items");
    assert_eq!(data.rows(".", "SELECT n FROM main_db.items"), json!([[7]]));
}

#[test]
fn a_bare_name_means_the_same_table_whatever_else_the_query_names() {
    let data = mixed();
    let query = "SELECT a.amount, sum(b.amount) FROM crm.sales a, sales b";
    assert_eq!(data.rows(".", query), json!([[1000, 12]]));

    data.database("old.db", "CREATE TABLE regions (region)");
    for query in ["SELECT * FROM regions", "SELECT * FROM crm.sales, regions"] {
        assert_holds(data.error(".", query), r#"use one of "crm.regions", "old.regions""#);
    }
}

#[test]
fn files_with_one_stem_are_told_apart_by_their_names() {
    let data = Data::new().file("t.csv", "a\n1\n").file("t.tsv", "a\n2\n");
    assert_holds(data.error(".", "SELECT a FROM t"), r#"use one of "t.csv", "t.tsv""#);
    assert_eq!(data.rows(".", r#"SELECT a FROM "t.tsv""#), json!([[2]]));
}

#[test]
fn errors_list_the_tables_and_columns() {
    let data = mixed();
    assert_holds(data.error(".", "SELECT * FROM sale"), r#""plan.Notes", sales, teams"#);
    assert_holds(data.error(".", "SELECT sum FROM sales"), "sales are: id, region, amount");
    assert_holds(data.error(".", "SELECT name FROM sqlite_master"), "use sql_schema");
    assert_holds(data.error("sales.csv", "PRAGMA table_info(sales)"), "use sql_schema");
}
