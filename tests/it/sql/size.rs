//! Sources and sorts too large for a page cache. `benches/sql.py` times the full sizes.

use std::fmt::Write;

use serde_json::json;

use super::{CONFIG, Data, assert_holds};
use crate::support::Project;

#[test]
fn a_large_file_is_sorted_and_grouped_with_no_temporary_folder() {
    let mut csv = String::from("id,text\n");
    (0..100_000).for_each(|id| writeln!(csv, "{id},item {:060}", id % 50_000).unwrap());
    let data = Data::new().file("t.csv", csv);

    let query =
        "SELECT count(*), sum(n) FROM (SELECT sum(id) AS n FROM t GROUP BY text ORDER BY 1)";
    assert_eq!(data.rows("t.csv", query), json!([[50_000, 4_999_950_000_i64]]));
}

#[test]
fn a_folder_of_many_files_is_summarised_and_only_what_is_named_is_read() {
    let files = (0..1000).map(|n| (format!("day{n:04}.csv"), format!("n\n{n}\n")));
    let data = files.fold(Data::new(), |data, (name, text)| data.file(&name, text));
    let data = data.file("unreadable.csv", b"\xff\xff");

    assert_eq!(data.rows(".", "SELECT a.n + b.n FROM day0999 a, day0001 b"), json!([[1000]]));
    assert_holds(data.error(".", "SELECT * FROM dya0777"), "The tables are: day0777,");
    let schema = data.schema(".");
    assert_eq!(
        (&schema["table_count"], schema["tables"].as_array().unwrap().len()),
        (&json!(1001), 40)
    );
    let filtered = data.0.call("sql_schema", json!({ "source": ".", "filter": "0777" }));
    assert_eq!(filtered["tables"][0]["sample_rows"], json!([[777]]));
}

#[test]
fn a_sort_that_outgrows_memory_names_the_limit() {
    let config = format!("{CONFIG}[plugins.sql.limits]\nmemory = \"32MiB\"\n");
    let data = Data(Project::new().config(&config)).file("t.csv", "a\n1\n");
    let query = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)
                 SELECT zeroblob(100000) FROM n ORDER BY -i";

    let answer = data.query("t.csv", query);
    assert_eq!(answer["code"], "out_of_memory", "{answer}");
    assert_holds(&answer["error"], "memory");
}

#[test]
fn integers_and_text_of_every_width_are_sorted_as_sqlite_sorts_them() {
    let data = Data::new();
    let native = data.database(
        "t.db",
        "CREATE TABLE t AS
         WITH RECURSIVE bits(b) AS (SELECT 0 UNION SELECT b + 1 FROM bits WHERE b < 63),
             near(d) AS (VALUES (-1), (0), (1)), signs(s) AS (VALUES (-1), (1))
         SELECT CAST(s * ((1 << b) + d) AS INTEGER) AS n,
             substr('abcdefghijklmnopqrstuvwxyzé', 1, b / 2) || char(100 + 60 * d) AS text
         FROM bits, near, signs",
    );
    for order in ["n", "n DESC", "text", "text DESC", "n, text", "text, n"] {
        let query = format!("SELECT n, text FROM t ORDER BY {order}");
        let mut statement = native.prepare(&query).unwrap();
        let rows = statement.query_map([], |row| <(i64, String)>::try_from(row)).unwrap();
        let rows: Vec<_> = rows.map(Result::unwrap).collect();
        assert_eq!(data.rows("t.db", &query), json!(rows), "{order}");
    }
}
