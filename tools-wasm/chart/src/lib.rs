//! Draws bar, line and scatter charts from rows, as SVG files.

mod axis;
mod draw;
mod plot;
mod table;

use std::path::Path;

use ptc_tool::{Result, ToolError, folders, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    plot::Plot,
    table::{Row, Table},
};

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Bar,
    Line,
    Scatter,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Names {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize, JsonSchema)]
struct Request {
    kind: Kind,
    /// The file to write, ending in `.svg`.
    path: String,
    /// Objects, or arrays in the order of `columns`, as `sql_query` gives them.
    rows: Vec<Row>,
    /// The names of the columns, if the rows are arrays.
    columns: Option<Vec<String>>,
    /// The column of categories, numbers or ISO dates. By default, the first.
    x: Option<String>,
    /// The column or columns of numbers to draw. By default, all the others.
    y: Option<Names>,
    /// A column whose values split the rows into one series each.
    series: Option<String>,
    title: Option<String>,
    x_label: Option<String>,
    y_label: Option<String>,
    /// From `sql_query`, so that its whole result can be passed.
    truncated: Option<bool>,
    /// Likewise. They are not drawn.
    #[serde(rename = "notes")]
    _notes: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
struct Chart {
    path: String,
    series: Vec<String>,
    /// How many values were drawn. Nulls are not.
    points: usize,
}

/// Draws a bar, line or scatter chart from rows, and saves it as an SVG file.
#[tool(needs(folder, write, reason = "where charts are saved"))]
fn make_chart(request: Request) -> Result<Chart> {
    if !Path::new(&request.path).extension().is_some_and(|it| it.eq_ignore_ascii_case("svg")) {
        return Err(invalid("`path` must end in .svg"));
    }
    if request.truncated == Some(true) {
        return Err(invalid(
            "the rows are only a part of the result; raise the query's `max_rows`",
        ));
    }
    let plot = Plot::new(&request, &Table::new(&request.rows, request.columns.as_deref())?)?;
    let path = folders::write(&request.path, draw::svg(&plot)?.as_bytes())?;
    Ok(Chart {
        path: path.display().to_string(),
        points: plot.values().count(),
        series: plot.series.into_iter().map(|series| series.name).collect(),
    })
}

fn invalid(message: impl Into<String>) -> ToolError {
    ToolError::invalid_arguments(message)
}
