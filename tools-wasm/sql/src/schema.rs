//! Describes a source's tables: columns, keys and a few rows.

use std::fs;

use rusqlite::types::ValueRef;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::{
    Result,
    engine::Engine,
    names::{key, quote, shorten},
    rows::{bounded, to_json},
    source::{DataFile, Found, Kind, Source},
    table::{ReadAs, proceed_if},
};

const SAMPLE_ROWS: usize = 3;
const SAMPLE_CELL_BYTES: usize = 120;
/// What a model can take in. Beyond these, tables are only named, and then only counted.
const MAX_DESCRIBED: usize = 40;
const MAX_NAMED: usize = 200;
/// Describing reads whole files, so it stops after about this much, well inside a call's time.
const READ_BUDGET: u64 = 64 * 1024 * 1024;
/// About how much more work a byte of a zipped workbook is than a byte of CSV.
const WORKBOOK_WEIGHT: u64 = 10;

#[derive(Default, Serialize, JsonSchema)]
pub struct Schema {
    tables: Vec<TableSchema>,
    /// Tables that are not described; ask for them with `filter`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    more_tables: Vec<String>,
    table_count: usize,
    /// Each is a source of its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    subfolders: Vec<String>,
}

#[derive(Default, Serialize, JsonSchema)]
struct TableSchema {
    name: String,
    columns: Vec<ColumnSchema>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    primary_key: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    foreign_keys: Vec<ForeignKey>,
    /// Absent for a view, and in a large database.
    #[serde(skip_serializing_if = "Option::is_none")]
    row_count: Option<u64>,
    sample_rows: Vec<Vec<Value>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    /// Why it cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct ColumnSchema {
    name: String,
    r#type: String,
}

#[derive(Serialize, JsonSchema)]
struct ForeignKey {
    columns: Vec<String>,
    table: String,
    /// Empty for that table's primary key.
    references: Vec<String>,
}

pub fn describe(source: &Source, filter: &str, read_as: &ReadAs) -> Result<Schema> {
    let subfolders = source.subfolders.iter().take(MAX_NAMED).cloned().collect();
    let mut schema = Schema { subfolders, ..Schema::default() };
    let (filter, mut spent) = (key(filter), 0);
    for file in &source.files {
        let tables: Vec<_> = match file.tables() {
            Ok(tables) => tables.into_iter().map(|it| (source.name_of(&it), Ok(it))).collect(),
            Err(error) => vec![(file.name.clone(), Err(error))],
        };
        let is_whole_source = !source.is_folder && tables.len() == 1;
        let mut database = None;
        let is_affordable = spent < READ_BUDGET;
        for (name, found) in tables.into_iter().filter(|(name, _)| key(name).contains(&filter)) {
            schema.table_count += 1;
            if schema.tables.len() >= MAX_DESCRIBED || !is_affordable {
                schema.more_tables.extend((schema.more_tables.len() < MAX_NAMED).then_some(name));
                continue;
            }
            spent += effort(file);
            let described = found.and_then(|found| match (file.kind, found.member) {
                (Kind::Database, Some(table)) => {
                    let engine = database.get_or_insert_with(|| Engine::open(Some(&file.path)));
                    from_database(engine.as_ref()?, table, size(file) < READ_BUDGET)
                }
                _ => {
                    from_grid(found, &name, read_as).map_err(|e| format!("{}: {e}", found.place()))
                }
            });
            schema.tables.push(match described {
                Ok(table) => TableSchema { name, ..table },
                Err(error) if is_whole_source => return Err(error),
                Err(error) => TableSchema { name, error: Some(error), ..TableSchema::default() },
            });
        }
    }
    if schema.table_count == 0 && !filter.is_empty() {
        return Err(format!(
            "no table's name contains `{filter}`. {}",
            source.list_tables(&filter)
        ));
    }
    Ok(schema)
}

fn size(file: &DataFile) -> u64 {
    fs::metadata(&file.path).map_or(0, |metadata| metadata.len())
}

/// For one of the file's tables.
fn effort(file: &DataFile) -> u64 {
    let tables = file.members().map_or(1, |members| members.len().max(1)) as u64;
    match file.kind {
        Kind::Delimited => size(file),
        Kind::Workbook => size(file) * WORKBOOK_WEIGHT / tables,
        Kind::Database | Kind::Foreign => 0,
    }
}

fn from_grid(found: Found<'_>, name: &str, read_as: &ReadAs) -> Result<TableSchema> {
    let table = found.open(name, read_as)?;
    let survey = table.survey(|_| true)?;
    let mut described = TableSchema { row_count: Some(survey.rows), ..TableSchema::default() };
    table.read(&survey, |row| {
        let cells = survey.columns.iter().map(|column| {
            let is_boolean = column.type_name() == "BOOLEAN";
            sample(column.value(row.cell(column.place), &mut String::new()), is_boolean)
        });
        described.sample_rows.push(cells.collect());
        Ok(proceed_if(described.sample_rows.len() < SAMPLE_ROWS))
    })?;
    for column in survey.columns {
        described.notes.extend(column.ambiguity.clone());
        let r#type = column.type_name().into();
        described.columns.push(ColumnSchema { name: column.name, r#type });
    }
    let notes = [described.notes, survey.remarks.warnings, survey.remarks.notes];
    Ok(TableSchema { notes: bounded(notes.concat()), ..described })
}

fn from_database(engine: &Engine, table: &str, count_rows: bool) -> Result<TableSchema> {
    let sql = "SELECT name, type FROM pragma_table_xinfo(?1) WHERE hidden <> 1";
    let columns = engine
        .collect(sql, [table], |row| Ok(ColumnSchema { name: row.get(0)?, r#type: row.get(1)? }))?;
    let sql = "SELECT name FROM pragma_table_info(?1) WHERE pk > 0 ORDER BY pk";
    let primary_key = engine.collect(sql, [table], |row| row.get(0))?;
    let sql = r#"SELECT json_group_array("from" ORDER BY seq), "table",
                        json_group_array("to" ORDER BY seq) FILTER (WHERE "to" NOT NULL)
                 FROM pragma_foreign_key_list(?1) GROUP BY id"#;
    let foreign_keys = engine.collect(sql, [table], |row| {
        let names = |json: String| serde_json::from_str(&json).unwrap_or_default();
        Ok(ForeignKey {
            columns: names(row.get(0)?),
            table: row.get(1)?,
            references: names(row.get(2)?),
        })
    })?;
    let mut described =
        TableSchema { columns, primary_key, foreign_keys, ..TableSchema::default() };

    let sql = "SELECT 1 FROM sqlite_schema WHERE type = 'view' AND name = ?1";
    if !engine.collect(sql, [table], |_| Ok(()))?.is_empty() {
        // Even its first row may take a whole aggregation.
        described.notes.push("a view: query it to see its rows".into());
        return Ok(described);
    }
    let sql = format!("SELECT * FROM {} LIMIT {SAMPLE_ROWS}", quote(table));
    described.sample_rows = engine.collect(&sql, [], |row| {
        (0..row.as_ref().column_count())
            .map(|place| Ok(sample(row.get_ref(place)?, false)))
            .collect()
    })?;
    if count_rows {
        let sql = format!("SELECT count(*) FROM {}", quote(table));
        let counts = engine.collect(&sql, [], |row| row.get::<_, i64>(0))?;
        described.row_count = counts.first().map(|count| count.unsigned_abs());
    }
    Ok(described)
}

fn sample(value: ValueRef<'_>, is_boolean: bool) -> Value {
    match value {
        ValueRef::Blob(bytes) => format!("({} bytes)", bytes.len()).into(),
        _ => match to_json(value, is_boolean) {
            Value::String(text) => shorten(&text, SAMPLE_CELL_BYTES).into(),
            other => other,
        },
    }
}
