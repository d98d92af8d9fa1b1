//! SQLite files: queries, parameters, bounds, and never a change.

use std::{collections::BTreeMap, ffi::OsString, fs};

use serde_json::json;

use super::{CONFIG, Data, assert_holds};
use crate::support::Project;

const SHOP: &str = "
    CREATE TABLE Customer (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE Invoice (id INTEGER PRIMARY KEY, customer INTEGER REFERENCES Customer (id), total REAL);
    INSERT INTO Customer VALUES (1, 'Acme'), (9007199254740993, 'Zenith');
    INSERT INTO Invoice VALUES (1, 1, 2.5), (2, 1, 4);";

fn shop() -> Data {
    let data = Data::new();
    data.database("shop.db", SHOP);
    data
}

fn files(data: &Data) -> BTreeMap<OsString, Vec<u8>> {
    let entries = fs::read_dir(data.0.path("data")).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn a_query_gives_columns_and_rows() {
    assert_eq!(
        shop()
            .query("/data/shop.db", "SELECT id, name, x'00ff' AS raw, 9e999 AS far FROM Customer"),
        json!({
            "columns": ["id", "name", "raw", "far"],
            "rows": [[1, "Acme", "x'00ff'", "Inf"], [9007199254740993_i64, "Zenith", "x'00ff'", "Inf"]],
            "truncated": false,
        })
    );
}

#[test]
fn the_schema_has_keys_and_sample_rows() {
    assert_eq!(
        shop().schema("shop.db")["tables"][1],
        json!({
            "name": "Invoice",
            "columns": [
                { "name": "id", "type": "INTEGER" },
                { "name": "customer", "type": "INTEGER" },
                { "name": "total", "type": "REAL" },
            ],
            "primary_key": ["id"],
            "foreign_keys": [{ "columns": ["customer"], "table": "Customer", "references": ["id"] }],
            "row_count": 2,
            "sample_rows": [[1, 1, 2.5], [2, 1, 4.0]],
        })
    );
}

#[test]
fn nothing_is_written_even_under_a_grant_that_allows_it() {
    let config = CONFIG.replace(r#""/data""#, r#""/data", write = true"#);
    let data = Data(Project::new().config(&config)).file("plain.csv", "a\n1\n");
    data.database("shop.db", SHOP);
    let before = files(&data);

    for source in ["shop.db", "."] {
        assert_eq!(data.rows(source, "WITH t AS (SELECT 1) SELECT * FROM t;"), json!([[1]]));
        for statement in [
            "WITH t AS (SELECT 1) DELETE FROM Invoice",
            "UPDATE Invoice SET total = 0 RETURNING id",
            "SELECT 1; ATTACH '/data/new.db' AS new",
            "ATTACH '/data/shop.db' AS again",
            "VACUUM INTO 'x'",
            "VACUUM INTO '/data/x'",
            "CREATE TEMP TABLE t (a)",
            "PRAGMA journal_mode = WAL",
            "PRAGMA query_only = OFF",
            "BEGIN IMMEDIATE",
        ] {
            assert_holds(data.error(source, statement), "this tool only reads");
        }
        assert_holds(data.error(source, "SELECT 1; DELETE FROM Invoice"), "several statements");
    }
    assert_holds(data.error(".", "DELETE FROM plain"), "this tool only reads");
    assert_eq!(files(&data), before);
}

#[test]
fn a_write_ahead_log_is_read_whether_or_not_it_is_there() {
    let data = Data::new();
    data.database("shop.db", &format!("PRAGMA journal_mode = WAL; {SHOP}"));
    let total = |source| data.rows(source, "SELECT sum(total) FROM Invoice");
    assert_eq!(total("shop.db"), json!([[6.5]]));
    assert_eq!(files(&data).into_keys().collect::<Vec<_>>(), [".keep", "shop.db"]);

    let writer = data.database("shop.db", "INSERT INTO Invoice VALUES (3, 1, 10)");
    assert_eq!([total("shop.db"), total(".")], [json!([[16.5]]), json!([[16.5]])]);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("shop.db", data.0.path("data/latest.db")).unwrap();
        assert_eq!(total("latest.db"), json!([[16.5]]));
    }

    writer.execute_batch("BEGIN; DELETE FROM Invoice").unwrap();
    writer.cache_flush().unwrap();
    assert_eq!(total("shop.db"), json!([[16.5]]));
}

#[test]
fn half_of_a_transaction_is_never_read() {
    let data = shop();
    let writer = data.database("shop.db", "BEGIN; DELETE FROM Invoice");
    assert_eq!(data.rows("shop.db", "SELECT count(*) FROM Invoice"), json!([[2]]));

    writer.cache_flush().unwrap();
    let error = data.error("shop.db", "SELECT count(*) FROM Invoice");
    assert_holds(error, "in the middle of a transaction");

    writer.execute_batch("COMMIT").unwrap();
    assert_eq!(data.rows("shop.db", "SELECT count(*) FROM Invoice"), json!([[0]]));
}

#[test]
fn parameters_are_bound_and_none_may_be_missing() {
    let data = shop();
    let with = |query, params| data.query_with("shop.db", query, json!({ "params": params }));

    let by_id = with("SELECT name FROM Customer WHERE id = ?", json!([9007199254740993_i64]));
    assert_eq!(by_id["rows"], json!([["Zenith"]]));
    let by_name =
        with("SELECT id FROM Customer WHERE name = :name", json!({ "name": "' OR 1 --" }));
    assert_eq!(by_name["rows"], json!([]));
    let listed = with("SELECT sum(value) FROM json_each(?)", json!([[1, 2]]));
    assert_eq!(listed["rows"], json!([[3]]));
    assert_holds(with("SELECT ?, ?", json!([1])), "has 2 parameters, but `params` has 1");
    assert_holds(with("SELECT :a", json!({ "b": 1 })), "no value for :a");
}

#[test]
fn rows_are_cut_by_count_and_by_size_and_it_is_said() {
    let data = shop();
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT";
    let cut = |answer: serde_json::Value| {
        (answer["rows"].as_array().unwrap().len(), answer["truncated"] == true)
    };

    assert_eq!(cut(data.query("shop.db", &format!("{endless} i FROM n"))), (1000, true));
    assert_eq!(
        cut(data.query("shop.db", &format!("{endless} hex(zeroblob(2e6)) FROM n"))),
        (1, true)
    );
    let invoices =
        |max| data.query_with("shop.db", "SELECT id FROM Invoice", json!({ "max_rows": max }));
    assert_eq!([cut(invoices(1)), cut(invoices(2))], [(1, true), (2, false)]);
}

#[test]
fn errors_say_what_there_is() {
    let data = shop().file("broken.db", "not a database, though long enough to be taken for one");

    assert_holds(data.error("shop.db", "SELECT * FROM Invoices"), "tables are: Customer, Invoice");
    let misspelt = data.error("shop.db", r#"SELECT "totl" FROM Invoice"#);
    assert_holds(misspelt, "The columns of Invoice are: id, customer, total");
    assert_holds(data.error("missing.db", "SELECT 1"), "Available folders: /data");
    assert_holds(data.error("../ptc.toml", "SELECT 1"), "Available folders: /data");
    assert_holds(data.error("broken.db", "SELECT 1"), "not a SQLite database");
}

#[test]
fn full_text_search_statistics_and_the_clock_work() {
    let data = shop();
    data.database(
        "shop.db",
        "CREATE VIRTUAL TABLE t USING fts5(body); INSERT INTO t VALUES ('a late order')",
    );

    assert_eq!(data.rows("shop.db", "SELECT rowid FROM t WHERE t MATCH 'late'"), json!([[1]]));
    let query = "SELECT median(total), sqrt(max(total)), date('now') > '2024' FROM Invoice";
    assert_eq!(data.rows("shop.db", query), json!([[3.25, 2.0, 1]]));
    assert_eq!(data.rows("shop.db", "PRAGMA table_info(Customer)")[1][1], "name");
}

#[test]
fn a_blob_can_be_passed_back_but_a_list_and_summed_text_do_not_pass_in_silence() {
    let data = Data::new();
    data.database("d.db", "CREATE TABLE t (id, n TEXT); INSERT INTO t VALUES (x'00ff', '1,200')");
    let with = |query, value| data.query_with("d.db", query, json!({ "params": [value] }));

    let id = data.rows("d.db", "SELECT id FROM t")[0][0].clone();
    assert_eq!(with("SELECT n FROM t WHERE id = ?", id)["rows"], json!([["1,200"]]));
    assert_holds(with("SELECT 1 IN (?)", json!([1, 2])), "json_each");
    assert_eq!(
        with("SELECT 1 IN (SELECT value FROM json_each(?))", json!([1]))["rows"],
        json!([[1]])
    );
    assert_holds(&data.query("d.db", "SELECT sum(n) FROM t")["notes"], "`n` is text");
    data.database("e.db", "CREATE TABLE Ärzte (Übertrag TEXT)");
    assert_holds(&data.query("e.db", "SELECT sum(Übertrag) FROM Ärzte")["notes"], "is text");
}
