//! JSON into a statement's parameters, and its rows back out, within bounds.

use std::{collections::BTreeMap, fmt::Write};

use rusqlite::{
    Statement,
    types::{Value as Sql, ValueRef},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Result, engine::explain, table::BOOLEAN};

/// With room to spare under the host's default limit on a result.
const MAX_BYTES: usize = 6 * 1024 * 1024;
const MAX_NOTES: usize = 20;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Parameters {
    Listed(Vec<Value>),
    Named(BTreeMap<String, Value>),
}

impl Parameters {
    /// Every parameter must be given, as SQLite would take a missing one for NULL.
    pub fn bind(&self, sql: &str, statement: &mut Statement<'_>) -> Result<()> {
        let count = statement.parameter_count();
        if let Self::Listed(values) = self
            && values.len() != count
        {
            let given = values.len();
            return Err(format!("the query has {count} parameters, but `params` has {given}"));
        }
        for slot in 1..=count {
            let value = match (self, statement.parameter_name(slot)) {
                (Self::Listed(values), _) => &values[slot - 1],
                (Self::Named(values), Some(name)) => {
                    let value = values.get(name).or_else(|| values.get(&name[1..]));
                    value.ok_or_else(|| format!("`params` has no value for {name}"))?
                }
                (Self::Named(_), None) => return Err("for `?`, `params` must be an array".into()),
            };
            if value.is_array() && follows_in(sql) {
                return Err(
                    "a list would be one text; write `IN (SELECT value FROM json_each(?))`".into(),
                );
            }
            statement.raw_bind_parameter(slot, to_sql(value)).map_err(explain)?;
        }
        Ok(())
    }
}

fn follows_in(sql: &str) -> bool {
    let sql = sql.to_ascii_lowercase().replace(char::is_whitespace, "");
    ["in(?", "in(:", "in(@", "in($"].iter().any(|start| sql.contains(start))
        && !sql.contains("json")
}

fn to_sql(value: &Value) -> Sql {
    match (value, value.as_i64(), value.as_f64()) {
        (Value::Null, ..) => Sql::Null,
        (Value::Bool(truth), ..) => Sql::Integer((*truth).into()),
        (Value::String(text), ..) => blob(text).map_or_else(|| Sql::Text(text.clone()), Sql::Blob),
        (_, Some(whole), _) => Sql::Integer(whole),
        (_, _, Some(real)) if !value.is_u64() => Sql::Real(real),
        // An array or an object, for `json_each`; or an id too long to be an integer.
        _ => Sql::Text(value.to_string()),
    }
}

/// As [`to_json`] spells one.
fn blob(text: &str) -> Option<Vec<u8>> {
    let hex = text.strip_prefix("x'")?.strip_suffix('\'')?;
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok()).collect()
}

/// What JSON cannot hold is spelt as in SQL: `x'00ff'`, `Inf`.
pub fn to_json(value: ValueRef<'_>, is_boolean: bool) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(1) | ValueRef::Text(b"1") if is_boolean => true.into(),
        ValueRef::Integer(0) | ValueRef::Text(b"0") if is_boolean => false.into(),
        ValueRef::Integer(whole) => whole.into(),
        ValueRef::Real(real) if real.is_infinite() => {
            if real > 0.0 { "Inf" } else { "-Inf" }.into()
        }
        ValueRef::Real(real) => real.into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => match (value, str::from_utf8(bytes)) {
            (ValueRef::Text(_), Ok(text)) => text.into(),
            _ => {
                let mut hex = String::from("x'");
                bytes.iter().for_each(|byte| write!(hex, "{byte:02x}").unwrap_or_default());
                (hex + "'").into()
            }
        },
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Answer {
    columns: Vec<String>,
    /// Each row has a value for each column.
    rows: Vec<Vec<Value>>,
    /// The query has more rows than these.
    truncated: bool,
    /// What to know about the rows: where they were cut, and how the files were read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

impl Answer {
    pub fn collect(
        statement: &mut Statement<'_>,
        max_rows: usize,
        notes: Vec<String>,
    ) -> Result<Self> {
        let columns = statement.column_names().map(str::to_owned).collect();
        let booleans: Vec<_> =
            statement.columns().map(|c| c.decl_type() == Some(BOOLEAN)).collect();
        let mut answer =
            Self { columns, rows: Vec::new(), truncated: false, notes: bounded(notes) };
        let (mut rows, mut bytes, mut scratch) = (statement.raw_query(), 0, Vec::new());
        while let Some(row) = rows.next().map_err(explain)? {
            if answer.rows.len() == max_rows {
                return Ok(answer.cut("`max_rows`; raise it, aggregate, or page with OFFSET"));
            }
            let too_large = || format!("{MAX_BYTES} bytes; select less, or page with OFFSET");
            let mut values = Vec::with_capacity(booleans.len());
            for (place, is_boolean) in booleans.iter().enumerate() {
                let value = row.get_ref(place).map_err(explain)?;
                if value.as_bytes().is_ok_and(|cell| cell.len() > MAX_BYTES) {
                    return Ok(answer.cut(&too_large()));
                }
                let value = to_json(value, *is_boolean);
                scratch.clear();
                serde_json::to_writer(&mut scratch, &value).map_err(|error| error.to_string())?;
                bytes += scratch.len() + 1;
                if bytes > MAX_BYTES {
                    return Ok(answer.cut(&too_large()));
                }
                values.push(value);
            }
            answer.rows.push(values);
        }
        Ok(answer)
    }

    fn cut(mut self, limit: &str) -> Self {
        self.truncated = true;
        self.notes.insert(0, format!("cut after {} rows, at {limit}", self.rows.len()));
        self
    }
}

pub fn bounded(mut notes: Vec<String>) -> Vec<String> {
    if notes.len() > MAX_NOTES {
        let more = notes.drain(MAX_NOTES..).count();
        notes.push(format!("and {more} more notes; query fewer columns to see them"));
    }
    notes
}
