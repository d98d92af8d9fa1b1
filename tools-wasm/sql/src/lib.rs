//! Read-only SQL over SQLite files, CSV files, workbooks, and folders of these.

mod engine;
mod names;
mod query;
mod rows;
mod schema;
mod snapshot;
mod source;
mod sums;
mod table;
mod value;
mod vfs;

use ptc_tool::{folders, tool};

use crate::{
    query::Query,
    rows::{Answer, Parameters},
    schema::Schema,
    snapshot::consistently,
    source::Source,
    table::ReadAs,
};

const DEFAULT_MAX_ROWS: usize = 1000;

/// An error is a message for the model, to which each caller may add where it happened.
type Result<T, E = String> = std::result::Result<T, E>;

/// Lists a source's tables, with their columns, keys and a few rows. Call it before sql_query.
#[tool(needs(folder, reason = "it holds the databases, CSV files and workbooks to query"))]
fn sql_schema(
    /// A SQLite, CSV, TSV or xlsx file, or a folder of these; "." is the granted folder.
    source: &str,
    /// Only the tables whose names contain this.
    filter: Option<String>,
    /// As for sql_query.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    read_as: Option<ReadAs>,
) -> ptc_tool::Result<Schema> {
    let path = folders::find(source)?;
    let (filter, read_as) = (filter.unwrap_or_default(), read_as.unwrap_or_default());
    Ok(consistently(|| {
        schema::describe(&Source::open(&path)?.knowing(&read_as)?, &filter, &read_as)
    })?)
}

/// Runs one read-only SQLite SELECT. A CSV file is a table named by its stem, and a workbook has a
/// table for each sheet; with a folder as the source, its files can be joined. Put names with
/// spaces in double quotes. Dates are text, as YYYY-MM-DD. Aggregate in SQL, and heed `notes`.
#[tool(needs(folder, reason = "it holds the databases, CSV files and workbooks to query"))]
fn sql_query(
    /// A SQLite, CSV, TSV or xlsx file, or a folder of these; "." is the granted folder.
    source: &str,
    query: &str,
    /// An array of values for `?`, or an object of values for `:name`.
    params: Option<Parameters>,
    /// Default 1000.
    #[schemars(range(max = 1_000_000))]
    max_rows: Option<usize>,
    /// How to read a CSV file or a sheet, by table name. Give it only when a message asks for it.
    read_as: Option<ReadAs>,
) -> ptc_tool::Result<Answer> {
    let path = folders::find(source)?;
    let params = params.unwrap_or(Parameters::Listed(Vec::new()));
    let (max_rows, read_as) = (max_rows.unwrap_or(DEFAULT_MAX_ROWS), read_as.unwrap_or_default());
    Ok(consistently(|| {
        let source = Source::open(&path)?.knowing(&read_as)?;
        Query::new(query, &source, &read_as)?.run(&params, max_rows)
    })?)
}
