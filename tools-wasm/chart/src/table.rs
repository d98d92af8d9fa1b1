//! Rows of either shape, read by column name.

use ptc_tool::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::invalid;

const MOST_ROWS: usize = 50_000;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Row {
    Cells(Vec<Value>),
    Fields(Map<String, Value>),
}

pub struct Table<'a> {
    pub names: Vec<String>,
    rows: &'a [Row],
}

pub struct Column<'a> {
    pub name: String,
    pub cells: Vec<&'a Value>,
}

impl<'a> Table<'a> {
    pub fn new(rows: &'a [Row], names: Option<&[String]>) -> Result<Self> {
        if !(1..=MOST_ROWS).contains(&rows.len()) {
            return Err(invalid(format!("give 1 to {MOST_ROWS} rows, not {}", rows.len())));
        }
        let names: Vec<String> = match names {
            Some(names) => names.to_vec(),
            None => {
                let fields = rows.iter().filter_map(Row::fields).flat_map(Map::keys);
                let union: Map<_, _> = fields.map(|name| (name.clone(), Value::Null)).collect();
                union.into_iter().map(|(name, _)| name).collect()
            }
        };
        let is_ragged = |row: &Row| matches!(row, Row::Cells(cells) if cells.len() != names.len());
        if let Some(index) = rows.iter().position(is_ragged) {
            return Err(invalid(format!(
                "row {} is an array, so `columns` must name each of its cells; it names {}",
                index + 1,
                names.len()
            )));
        }
        Ok(Self { names, rows })
    }

    pub fn column(&self, name: &str) -> Result<Column<'a>> {
        let index = self.names.iter().position(|other| other == name).ok_or_else(|| {
            invalid(format!(
                "there is no column `{name}`; the columns are {}",
                self.names.join(", ")
            ))
        })?;
        if self.names[index + 1..].iter().any(|other| other == name) {
            return Err(invalid(format!("two columns are named `{name}`; rename one")));
        }
        let cells = self.rows.iter().map(|row| match row {
            Row::Cells(cells) => &cells[index],
            Row::Fields(fields) => fields.get(name).unwrap_or(&Value::Null),
        });
        Ok(Column { name: name.to_owned(), cells: cells.collect() })
    }
}

impl Row {
    fn fields(&self) -> Option<&Map<String, Value>> {
        match self {
            Self::Fields(fields) => Some(fields),
            Self::Cells(_) => None,
        }
    }
}

impl Column<'_> {
    pub fn labels(&self) -> Vec<String> {
        let label = |cell: &&Value| match cell {
            Value::String(text) => text.clone(),
            Value::Null => "(none)".to_owned(),
            other => other.to_string(),
        };
        self.cells.iter().map(label).collect()
    }

    /// `None` for a null. Anything else that is not a number is an error, never a zero.
    pub fn numbers(&self) -> Result<Vec<Option<f64>>> {
        let number = |(index, cell): (usize, &&Value)| {
            let number = cell.as_f64().or_else(|| cell.as_str()?.trim().parse().ok());
            // The bound keeps an axis's arithmetic finite.
            match number.filter(|number| number.abs() < 1e100) {
                None if !cell.is_null() => Err(invalid(format!(
                    "column `{}` has {:.60} in row {}, which is not a number that can be drawn",
                    self.name,
                    cell.to_string(),
                    index + 1
                ))),
                number => Ok(number),
            }
        };
        self.cells.iter().enumerate().map(number).collect()
    }
}
