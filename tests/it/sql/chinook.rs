//! The known answers of the Chinook sample database, through every door.

use std::fs;

use serde_json::{Value, json};

use super::Data;
use crate::{mcp::peer::Peer, support::shared};

fn chinook() -> Data {
    Data::new().file("chinook.sqlite", fs::read(shared("data/chinook.sqlite")).unwrap())
}

/// The arguments for `sql_query`, and the rows that each must give.
fn known_answers() -> (Vec<Value>, Vec<Value>) {
    let known = [
        ("SELECT round(sum(Total), 2) FROM Invoice", json!([[2328.6]])),
        (
            "SELECT date(min(InvoiceDate)), date(max(InvoiceDate)) FROM Invoice",
            json!([["2021-01-01", "2025-12-22"]]),
        ),
        (
            "SELECT BillingCountry, round(sum(Total), 2) FROM Invoice
             GROUP BY 1 ORDER BY 2 DESC LIMIT 3",
            json!([["USA", 523.06], ["Canada", 303.96], ["France", 195.1]]),
        ),
        (
            "SELECT g.Name, round(sum(l.UnitPrice * l.Quantity), 2) FROM InvoiceLine l
             JOIN Track USING (TrackId) JOIN Genre g USING (GenreId)
             GROUP BY 1 ORDER BY 2 DESC LIMIT 2",
            json!([["Rock", 826.65], ["Latin", 382.14]]),
        ),
        ("SELECT count(*) FROM Track WHERE Composer IS NULL", json!([[977]])),
    ];
    let ask = |(query, rows)| (json!({ "source": "chinook.sqlite", "query": query }), rows);
    known.into_iter().map(ask).unzip()
}

#[test]
#[ignore = "needs the Chinook database"]
fn the_answers_are_right_through_call() {
    let (data, (questions, answers)) = (chinook(), known_answers());
    let ask = |question| data.0.call("sql_query", question)["rows"].clone();
    assert_eq!(questions.into_iter().map(ask).collect::<Vec<_>>(), answers);
    assert_eq!(data.schema("chinook.sqlite")["table_count"], 11);
}

#[test]
#[ignore = "needs the Chinook database"]
fn the_answers_are_right_through_a_program() {
    let (data, (questions, answers)) = (chinook(), known_answers());
    let program = format!(
        "const results = await Promise.all({}.map(it => tools.sql_query(it)));
         return results.map(result => result.rows);",
        json!(questions)
    );
    assert_eq!(data.0.run_with_input(&["exec", "-"], program).exits(0).json(), json!(answers));
}

#[test]
#[ignore = "needs the Chinook database"]
fn the_answers_are_right_over_mcp() {
    let (data, (questions, answers)) = (chinook(), known_answers());
    let mut peer = Peer::start(&data.0, &[]);
    let ask = |question| peer.call("sql_query", question)["structuredContent"]["rows"].clone();
    assert_eq!(questions.into_iter().map(ask).collect::<Vec<_>>(), answers);
}
