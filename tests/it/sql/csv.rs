//! CSV files as people save them.

use serde_json::{Value, json};

use super::{Data, assert_holds};

const ALL: &str = "SELECT * FROM t";

fn table(contents: impl AsRef<[u8]>) -> Data {
    Data::new().file("t.csv", contents)
}

/// A column with these cells, beside another so that the file has a separator.
fn column(cells: &[&str]) -> Data {
    let rows: String = cells.iter().map(|cell| format!("row,\"{cell}\"\n")).collect();
    table(format!("name,x\n{rows}"))
}

fn values(cells: &[&str]) -> Value {
    let rows = column(cells).rows("t.csv", "SELECT x FROM t");
    rows.as_array().unwrap().iter().map(|row| row[0].clone()).collect()
}

#[test]
fn text_of_every_length_sorts_by_its_first_difference() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut word = |length| {
        (0..length)
            .map(|n| if n + 3 < length { 'a' } else { ['a', 'b', 'é'][random.usize(..3)] })
            .collect()
    };
    let mut words: Vec<String> = (0..600).map(|n| word(n % 20 + 1)).collect();
    let table = column(&Vec::from_iter(words.iter().map(String::as_str)));

    let rows = table.rows("t.csv", "SELECT group_concat(x ORDER BY x) FROM t");

    words.sort();
    assert_eq!(rows[0][0], words.join(","));
}

#[test]
fn a_byte_order_mark_is_no_part_of_the_first_name() {
    assert_eq!(
        table("\u{feff}Region;Total\r\nNord;12\r\n").query("t.csv", ALL),
        json!({ "columns": ["Region", "Total"], "rows": [["Nord", 12]], "truncated": false })
    );
}

#[test]
fn every_way_of_saving_a_table_gives_the_same_table() {
    const HEADER: &str = "Region,Day,Amount\n";
    const ROWS: &str = "Süd,2024-01-31,1234.5\n\"N, O\",2024-02-03,-7\n";
    let clean = format!("{HEADER}{ROWS}");
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = [
        clean.clone(),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\r\n\r\n"),
        clean.trim_end().into(),
        clean.replace('\n', ",\n"),
        clean.replace('ü', "u\u{308}"),
        clean.replace("1234.5", "１２３４．５").replace("-7", "－７"),
        format!("sep=,\n{clean}"),
        format!("```csv\n{clean}```\n"),
        format!("Sales report,,\n,,\n{clean},,\n  \n"),
        format!("# Exported: 2024-03-01\n# By: export job\n{clean}"),
        format!("Account,12345\nPeriod,2024\n\n{clean}"),
        format!("Where,,How much\n{clean}"),
        format!("{HEADER},,EUR\n{ROWS}"),
        format!("{clean}Total,,1227.5\n"),
        format!("{clean},,1227.5\n"),
        format!("{clean}Total,2 days,1227.5\n"),
        format!("{clean}All,Total,1227.5\n"),
        format!("{clean}ИТОГО\u{a0}:,,1227.5\n"),
        format!("{clean}\u{feff}{}", HEADER.to_uppercase()),
        format!("{HEADER}Total,,1227.5\n{ROWS}"),
        format!("{clean}\nSource: the ledger\n"),
        format!("{HEADER}{}", ROWS.replacen('\n', &format!("\n{HEADER}"), 1)),
        format!("{HEADER}{}", ROWS.replacen('\n', "\nSüd Total,,1234.5\n", 1)),
        "Region, Day, Amount\n Süd , 2024-01-31, 1234.5\n \"N, O\", 2024-02-03, -7\n".into(),
        "Region;Day;Amount\nSüd;31.01.2024;1.234,50 €\nN, O;03.02.2024;-7,00 €\n".into(),
        "Region;Day;Amount\nSüd;31/01/2024;1\u{202f}234,5\nN, O;03/02/2024;−7\n".into(),
        "Region\tDay\tAmount\nSüd\t1/31/24\t$1,234.50\nN, O\t2/3/24\t($7.00)\n".into(),
        "Region|Day|Amount\nSüd|Jan 31, 2024|1'234.5\nN, O|3-Feb-2024|7-\n".into(),
        "Region;Day;Amount\nSüd;2024/1/31;1,2345E+03\nN, O;2024年2月3日;-7\n".into(),
    ];
    for form in forms.map(String::into_bytes).into_iter().chain([utf16]) {
        let answer = table(&form).query("t.csv", ALL);
        assert_eq!(
            (&answer["columns"], &answer["rows"]),
            (
                &json!(["Region", "Day", "Amount"]),
                &json!([["Süd", "2024-01-31", 1234.5], ["N, O", "2024-02-03", -7.0]])
            ),
            "{}\n{answer}",
            String::from_utf8_lossy(&form)
        );
    }
}

#[test]
fn a_windows_code_page_is_recognised_and_it_is_said() {
    let filler = "Nord;1\n".repeat(20_000);
    for (encoding, word) in [
        (encoding_rs::WINDOWS_1252, "Süd"),
        (encoding_rs::WINDOWS_1252, "São Paulo"),
        (encoding_rs::WINDOWS_1251, "Новосибирск"),
        (encoding_rs::SHIFT_JIS, "東京の営業所"),
    ] {
        let data = table(encoding.encode(&format!("a;x\n{filler}{word};2\n")).0);
        let answer = data.query("t.csv", "SELECT a FROM t WHERE x = 2");
        assert_eq!(answer["rows"], json!([[word]]));
        assert_holds(&answer["notes"], &format!("is read as {}", encoding.name()));
    }
}

#[test]
fn what_a_number_would_change_stays_text() {
    for cells in [
        ["01234", "20095"],
        ["12345678901234567890", "1"],
        ["0.12345678901234567890123", "1.5"],
        ["9007199254740993", "1.5"],
        ["+4915112345678", "+15551234567"],
        ["555 123 456", "555 654 321"],
        ["192.168.100.200", "192.168.100.201"],
        ["12E3", "4512"],
        ["12a", "14"],
        ["64 GB", "128 GB"],
        ["$5", "€5"],
        ["1.2.10", "10-11-12"],
        ["NA", "DE"],
        [" padded ", "two\nlines"],
        ["2024-01-31T09:30:00Z", "2024-02-01T00:00:00+01:00"],
    ] {
        assert_eq!(values(&cells), json!(cells));
    }
    assert_eq!(values(&["9007199254740993", "-1", ""]), json!([9007199254740993_i64, -1, null]));
    assert_eq!(values(&["0.30000000000000004", "1e-7"]), json!([0.30000000000000004, 1e-7]));
}

#[test]
fn the_last_of_many_rows_counts_towards_the_type() {
    let mut cells = vec!["7"; 5000];
    cells.push("007");
    let rows = column(&cells).rows("t.csv", "SELECT x, count(*) FROM t GROUP BY x");
    assert_eq!(rows, json!([["007", 1], ["7", 5000]]));
}

#[test]
fn times_are_respelt_and_true_and_false_work_every_way() {
    assert_eq!(
        values(&["1/31/2024 9:05 PM", "2/3/2024 12:00:30 AM"]),
        json!(["2024-01-31 21:05:00", "2024-02-03 00:00:30"])
    );
    assert_eq!(values(&["TRUE", "false"]), json!([true, false]));
    let query = "SELECT sum(x), sum(x = true), sum(x = 'true'), sum(x = 'FALSE') FROM t";
    assert_eq!(column(&["TRUE", "true", "False"]).rows("t.csv", query), json!([[2, 2, 2, 1]]));
}

#[test]
fn a_missing_number_is_null_and_it_is_said() {
    let answer = column(&["2", "n/a", "4", "#DIV/0!"]).query("t.csv", "SELECT avg(x) FROM t");
    assert_eq!(answer["rows"], json!([[3.0]]));
    assert_eq!(answer["notes"], json!([r#"t.csv: `x` has NULL for "n/a" on line 3 and 1 more"#]));
}

#[test]
fn what_is_ambiguous_is_refused_with_an_argument_that_settles_it() {
    let cases: [(&[u8], &str, Value); 6] = [
        (b"a;x\nr;1.234\n", r#""1.234" on line 2"#, json!([["r", 1234]])),
        (b"a,x\r\n\r\nr,01/02/2024\r\n", r#""01/02/2024" on line 3"#, json!([["r", "2024-02-01"]])),
        (
            b"a,x\nr,13/02/2024\nr,02/14/2024\n",
            "mixes two orders",
            json!([["r", "2024-02-13"], ["r", "02/14/2024"]]),
        ),
        (b"a,x\n\"r,1\ns,2\n", "line 2 opens a quote", json!([["\"r", 1], ["s", 2]])),
        (b"a,x\nr,1\ns,2,3\n", "more cells than the header", json!([["r", 1], ["s", 2]])),
        (b"a,x\nr,1\ns,2\nTotal,9\n", "is not the sum", json!([["r", 1], ["s", 2]])),
    ];
    for (contents, cause, rows) in cases {
        assert_eq!(table(contents).rows_once_cured("t.csv", ALL, cause), rows);
    }
}

#[test]
fn an_ambiguous_column_is_settled_by_another_and_stops_only_queries_that_read_it() {
    let settled = table("a;b;c;d\n1.234;0,5;01/02/2024;01/31/2024\n");
    assert_eq!(settled.rows("t.csv", "SELECT a, c FROM t"), json!([[1234, "2024-01-02"]]));

    let open = table("day,n\n01/02/2024,5\n");
    assert_eq!(open.rows("t.csv", "SELECT sum(n) FROM t"), json!([[5]]));
    assert_holds(&open.schema("t.csv")["tables"][0]["notes"], "date_order");
}

#[test]
fn text_among_numbers_is_never_summed_as_zero() {
    let data = column(&["1.5", "about 12", "2"]);
    assert_eq!(data.rows("t.csv", "SELECT x FROM t"), json!([[1.5], ["about 12"], [2.0]]));
    let mean = data.rows_once_cured("t.csv", "SELECT AVG(t.x) FROM t", r#""about 12" on line 3"#);
    assert_eq!(mean, json!([[1.75]]));
    assert_eq!(data.rows("t.csv", "SELECT sum(x = 'about 12') FROM t"), json!([[1]]));
}

#[test]
fn text_is_summed_only_once_it_is_converted() {
    for cells in [["CA$1,200", "CA$300"], ["+1,500", "+100"], ["1,200", "050"], ["7:30", "TBD"]] {
        let data = column(&cells);
        assert_holds(data.error("t.csv", "SELECT sum(2 * t.x) FROM t"), cells[0]);
    }
    let query = "SELECT sum(length(x)), sum(CASE x WHEN 'ab' THEN 1 END), sum(x > 'ab') FROM t";
    assert_eq!(column(&["ab", "cde"]).rows("t.csv", query), json!([[5, 1, 1]]));
    assert_eq!(column(&["007", "3"]).rows("t.csv", "SELECT sum(x) FROM t"), json!([[10]]));
}

#[test]
fn a_sum_is_not_refused_for_a_text_column_of_a_like_name() {
    let data = table("ship,ship cost,tip\nAir,5,no\n").file("ship.csv", "ship,tip\nAir,2\n");
    for query in [
        r#"SELECT sum("ship cost") FROM t GROUP BY ship -- it's sum(ship)"#,
        "SELECT sum(ship.tip) + 3 FROM t JOIN ship USING (ship) WHERE t.tip = 'no'",
        "SELECT sum(ship) + 4 FROM (SELECT count(ship) AS ship FROM t)",
    ] {
        assert_eq!(data.rows(".", query), json!([[5]]));
    }
    assert_holds(data.error(".", "SELECT avg(2 * ([Ship])) AS ship FROM t"), "`ship` is text");
    let filtered =
        column(&["10", "ok", "bob"]).query("t.csv", "SELECT sum(x) FROM t WHERE x = '10'");
    assert_eq!(filtered["rows"], json!([[10]]));
    assert_holds(&filtered["notes"], "`x` is text");
}

#[test]
fn a_reading_that_may_mislead_is_said_with_every_result() {
    for (contents, note) in [
        ("a,x\nr,100\nr,20\nr,1O\n", r#"compares as such, since it has "1O" on line 4"#),
        ("a,x\nr,31-01-24\n", "may hold dates"),
        ("a,x\nr,Jan-24\n", "may hold dates"),
        ("a\tx\nr\t1.234\nr\t900\n", "points read as decimal marks"),
        ("a,x\nr,1.234 €\n", "points read as decimal marks"),
        ("a,x,y\nr,1,4\ns,2,4\nTotal sales,3,4\n", "read as data, not as totals"),
        ("Account,12345\n\na,x\nr,1\n", "above the header, and left out"),
        ("Sales,,May\nregion,rep,city\nN,Ann,Rome\n", r#""header_line": 2"#),
    ] {
        assert_holds(table(contents).query("t.csv", ALL)["notes"][0].as_str().expect(note), note);
    }
}

#[test]
fn settings_for_a_table_that_is_not_there_are_refused() {
    let (data, settings) = (table("a,x\nr,1\n"), json!({ "keep_totals": true }));
    let read = |name: &str| data.query_with("t.csv", ALL, json!({ "read_as": { name: settings } }));
    assert_holds(read("typo"), "names no table: typo. The tables are: t");
    assert_eq!(read("T.csv")["rows"], json!([["r", 1]]));
}

#[test]
fn data_that_looks_like_a_total_or_a_title_is_kept() {
    let count = |contents| table(contents).rows("t.csv", "SELECT count(*) FROM t")[0][0].clone();
    assert_eq!(count("firm,sales\nShell,5\nTotal,7\nBP,3\nTotal Wine,4\n"), 4);
    assert_eq!(count("firm,land,sales\nShell,UK,5\nTotal,FR,5\n"), 2);
    assert_eq!(count("a,b,c,d\nonly,,,\nr,1,2,3\nlast,,,\n"), 3);
    assert_eq!(count("1,Ann,2.5\n2,Bo,3.5\n"), 2);
    assert_eq!(count("amount\n12,5\n13,5\n"), 2);
    assert_eq!(count("a,b\n"), 0);
    assert_eq!(count("name,n,,\nA,1,,\nB,2,,\nC,3,late,Al\nD,4,,\n"), 4);
    assert_eq!(count("name,n\nA,1\nB,2\n\nC,n/a\nD,6\n"), 4);
    assert_eq!(count("name,n\nA,1\nB,2\n\nname,n\nC,5\n"), 3);
    assert_eq!(count("id,firm,sales\n1,Shell,380\n2,BP,240\n3,Total,260\n"), 3);
    assert_eq!(count("id,dish,n,price\nA,Roll,1,4\nB,Tea,1,2\nC,Dim Sum,2,9\n"), 3);
    assert_eq!(count("id,memo,n\nA,First,5\nB,Second,5\nC,Lump sum,10\n"), 3);
    assert_eq!(count("id,shop,n\nA,Aldi,1\nB,Lidl,2\nC,Total Wine,3\nD,Aldi,7\n,,13\n"), 4);
    assert_eq!(count("year,sex,n\n2023,M,1\n2023,F,2\n2023,Total,3\n2024,M,2\n2024,Total,2\n"), 5);
    assert_eq!(count("Report,Q1\nOwner,Bob\n\nProduct,NA,EMEA\nx,1,2\n"), 1);
    assert_eq!(count("Name:,City:\nAnn,Rome\nBob,Oslo\n"), 2);
}

#[test]
fn every_column_gets_a_name_of_its_own() {
    let names = |contents| table(contents).query("t.csv", ALL)["columns"].clone();
    assert_eq!(names(",x\n0,5\n1,6\n"), json!(["column1", "x"]));
    assert_eq!(names("a,A,\"b\"\" c\"\n1,2,3\n"), json!(["a", "A_2", "b\" c"]));
    assert_eq!(names("Region,2023,2024\nNord,5,6\n"), json!(["Region", "2023", "2024"]));
    assert_eq!(
        names("Region,Q1,,Q2,\n,units,sum,units,sum\nNord,1,2,3,4\n"),
        json!(["Region", "Q1 units", "Q1 sum", "Q2 units", "Q2 sum"])
    );
}

#[test]
fn quotes_inside_a_text_stay() {
    let data = Data::new().file("t.tsv", "name\tsize\n\"Weird Al\" Y\t12\" LP\n");
    assert_eq!(data.rows("t.tsv", ALL), json!([["\"Weird Al\" Y", "12\" LP"]]));
}
