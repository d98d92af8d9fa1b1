//! `list_files`.

use ptc_tool::{Result, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use walkdir::DirEntry;

use crate::walk::{Scope, Skipped};

const DEFAULT_LIMIT: usize = 200;

#[derive(Deserialize, JsonSchema)]
struct Request {
    #[serde(flatten)]
    scope: Scope,
    /// If false, lists one level only, with its folders. Default true.
    recursive: Option<bool>,
    /// The `next_offset` of an earlier call.
    offset: Option<usize>,
    /// The most entries to return. Default 200.
    #[schemars(range(min = 1))]
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Listing {
    files: Vec<Entry>,
    /// How many match, on all pages.
    total: usize,
    /// Where the next page starts, or null on the last.
    next_offset: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped: Option<Skipped>,
}

#[derive(Serialize, JsonSchema)]
struct Entry {
    /// A folder's ends in a slash.
    path: String,
    /// Null for a folder, or a link that cannot be followed.
    bytes: Option<u64>,
}

/// Lists files and their sizes, in name order. With no arguments it shows what is available.
#[tool(needs(folder, reason = "the files to list"))]
fn list_files(Request { scope, recursive, offset, limit }: Request) -> Result<Listing> {
    let recursive = recursive.unwrap_or(true);
    let mut skipped = Skipped::default();
    let mut entries = scope.entries(if recursive { usize::MAX } else { 1 }, &mut skipped)?;
    entries.retain(|entry| !(recursive && entry.file_type().is_dir()));

    let offset = offset.unwrap_or(0);
    let page = entries.iter().skip(offset).take(limit.unwrap_or(DEFAULT_LIMIT));
    let files: Vec<_> = page.map(describe).collect();
    let next_offset = Some(offset + files.len()).filter(|next| *next < entries.len());
    Ok(Listing { files, total: entries.len(), next_offset, skipped: skipped.if_any() })
}

fn describe(entry: &DirEntry) -> Entry {
    let path = entry.path().display();
    match entry.path().metadata() {
        Ok(metadata) if metadata.is_dir() => Entry { path: format!("{path}/"), bytes: None },
        other => Entry { path: path.to_string(), bytes: other.ok().map(|file| file.len()) },
    }
}
