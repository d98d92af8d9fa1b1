//! What a caller may say about a file, to settle what the file itself leaves open.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    names::key,
    value::{date::DateOrder, number::DecimalMark},
};

/// Settings by table name.
pub type ReadAs = BTreeMap<String, Settings>;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// Such as windows-1252.
    pub encoding: Option<String>,
    pub separator: Option<String>,
    /// False if quotes are ordinary characters.
    pub quotes: Option<bool>,
    pub decimal: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
    /// The line with the column names, or 0 for none.
    pub header_line: Option<u64>,
    pub last_line: Option<u64>,
    pub keep_totals: Option<bool>,
    pub ignore_extra_cells: Option<bool>,
    /// Columns to leave exactly as written.
    pub text_columns: Option<Vec<String>>,
    /// Columns in which all that is not a number is NULL.
    pub number_columns: Option<Vec<String>>,
}

/// One table's settings.
#[derive(Clone)]
pub struct Format {
    pub table: String,
    pub settings: Settings,
}

impl Format {
    /// Takes the settings under the first of the table's names that has any.
    pub fn new(names: &[&str], read_as: &ReadAs) -> Self {
        let given = |name: &&str| read_as.iter().find(|(table, _)| key(table) == key(name));
        let settings = names.iter().find_map(given).map(|(_, settings)| settings.clone());
        Self { table: names[0].into(), settings: settings.unwrap_or_default() }
    }

    /// The words that end an error: the argument to add, ready to be copied.
    pub fn cure(&self, setting: &str, json: &str) -> String {
        let table = serde_json::Value::from(self.table.as_str());
        format!(r#"add "read_as": {{{table}: {{"{setting}": {json}}}}}"#)
    }
}
