//! `search_files`.

use std::path::{Path, PathBuf};

use ptc_tool::{Result, ToolError, tool};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    keywords, text,
    walk::{Scope, Skipped},
};

const DEFAULT_LIMIT: usize = 20;
const EXCERPT_BYTES: usize = 300;

#[derive(Deserialize, JsonSchema)]
struct Request {
    /// Keywords. Any may match, and the best files come first.
    query: String,
    /// Read `query` as a regular expression, and give its lines in order. `(?i)` ignores case.
    regex: Option<bool>,
    #[serde(flatten)]
    scope: Scope,
    /// The most lines to return. Default 20.
    #[schemars(range(min = 1, max = 10_000))]
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Found {
    matches: Vec<Match>,
    /// How many lines match, shown or not.
    total: usize,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped: Option<Skipped>,
}

#[derive(Serialize, JsonSchema)]
pub struct Match {
    path: String,
    line: usize,
    text: String,
}

impl Match {
    /// Of a long line, this keeps the part around byte `at`.
    pub fn new(path: &Path, number: usize, line: &str, at: usize) -> Self {
        let start = at.saturating_sub(EXCERPT_BYTES / 3);
        let start = start.min(line.len().saturating_sub(EXCERPT_BYTES));
        let end = line.len().min(start + EXCERPT_BYTES);
        let excerpt = line[line.floor_char_boundary(start)..line.ceil_char_boundary(end)].trim();
        let mark = |is_cut| if is_cut { "…" } else { "" };
        let text = format!("{}{excerpt}{}", mark(start > 0), mark(end < line.len()));
        Self { path: path.display().to_string(), line: number, text }
    }
}

/// Searches text files by keywords or a regular expression, giving each match's file and line.
#[tool(needs(folder, reason = "the files to search"))]
fn search_files(Request { query, regex, scope, limit }: Request) -> Result<Found> {
    let mut skipped = Skipped::default();
    let entries = scope.entries(usize::MAX, &mut skipped)?.into_iter();
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    let files: Vec<_> = files.map(|entry| entry.into_path()).collect();
    let search = if regex == Some(true) { by_regex } else { keywords::search };
    let query = text::composed(&query);
    let (matches, total) = search(&query, &files, limit.unwrap_or(DEFAULT_LIMIT), &mut skipped)?;
    Ok(Found { truncated: matches.len() < total, matches, total, skipped: skipped.if_any() })
}

fn by_regex(
    query: &str,
    files: &[PathBuf],
    limit: usize,
    skipped: &mut Skipped,
) -> Result<(Vec<Match>, usize)> {
    let regex = Regex::new(query).map_err(|why| ToolError::invalid_arguments(why.to_string()))?;
    let (mut matches, mut total) = (Vec::new(), 0);
    for file in files {
        let read = text::each_line(file, |number, line| {
            if let Some(found) = regex.find(line) {
                total += 1;
                if matches.len() < limit {
                    matches.push(Match::new(file, number, line, found.start()));
                }
            }
        });
        if !read.is_ok_and(|pass| !pass.may_have_missed(query)) {
            skipped.add(file);
        }
    }
    Ok((matches, total))
}
