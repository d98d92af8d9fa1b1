//! Lists, reads, searches and writes the files in granted folders.

mod keywords;
mod list;
mod names;
mod read;
mod search;
mod text;
mod walk;

use ptc_tool::{Result, folders, tool};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
struct Written {
    path: String,
    bytes: usize,
}

/// Creates a text file, or replaces the whole of one. Missing folders are created.
#[tool(needs(folder, write, reason = "the files to write"))]
fn write_file(path: &str, content: &str) -> Result<Written> {
    let path = folders::write(&names::as_stored(path), content.as_bytes())?;
    Ok(Written { path: path.display().to_string(), bytes: content.len() })
}
