//! Chooses the files that a listing or a search covers.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use ptc_tool::{Result, ToolError, folders};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::{names, text};

const MOST_SKIPPED_NAMED: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub struct Scope {
    /// A folder or file. By default, every available folder.
    path: Option<String>,
    /// Such as `*.md` or `reports/**/*.{csv,tsv}`. Without a slash it matches names at any depth.
    glob: Option<String>,
    /// Include names that start with a dot.
    hidden: Option<bool>,
}

/// What could not be read, so that a partial answer never passes for a whole one.
#[derive(Default, Serialize, JsonSchema)]
#[schemars(description = "What was binary or could not be read, with the first few paths.")]
pub struct Skipped {
    count: usize,
    paths: Vec<String>,
}

impl Skipped {
    pub fn add(&mut self, path: &Path) {
        self.count += 1;
        if self.paths.len() < MOST_SKIPPED_NAMED {
            self.paths.push(path.display().to_string());
        }
    }

    pub fn if_any(self) -> Option<Self> {
        (self.count > 0).then_some(self)
    }
}

impl Scope {
    /// Files, folders and links in name order. Links below the top are not followed.
    pub fn entries(&self, depth: usize, skipped: &mut Skipped) -> Result<Vec<DirEntry>> {
        let glob = self.glob.as_deref().filter(|glob| !glob.is_empty());
        let glob = glob.map(Glob::new).transpose()?;
        let shown = |entry: &DirEntry| {
            let wanted = self.hidden.unwrap_or(glob.as_ref().is_some_and(|glob| glob.names_hidden));
            wanted || entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let roots = self.roots()?;
        let mut entries = Vec::new();
        for root in &roots {
            // A folder granted inside another is walked once, as itself.
            let is_other_root = |entry: &DirEntry| {
                entry.depth() > 0 && roots.iter().any(|other| other == entry.path())
            };
            let walk = WalkDir::new(root).max_depth(depth).sort_by_file_name().into_iter();
            for entry in walk.filter_entry(|entry| shown(entry) && !is_other_root(entry)) {
                match entry {
                    Ok(entry) if entry.depth() == 0 && entry.path().is_dir() => {}
                    Ok(entry) if glob.as_ref().is_some_and(|g| !g.matches(root, entry.path())) => {}
                    Ok(entry) => entries.push(entry),
                    Err(error) => skipped.add(error.path().unwrap_or(root)),
                }
            }
        }
        Ok(entries)
    }

    fn roots(&self) -> Result<Vec<PathBuf>> {
        match self.path.as_deref().unwrap_or_default() {
            "" | "." | "./" | "/" => Ok(folders::granted().into_iter().map(|it| it.path).collect()),
            path => Ok(vec![folders::find(&names::as_stored(path))?]),
        }
    }
}

struct Glob {
    matcher: GlobMatcher,
    names_hidden: bool,
    /// Otherwise `*/a` would take the granted folder itself for the `*`.
    may_be_full: bool,
}

impl Glob {
    fn new(glob: &str) -> Result<Self> {
        let glob = &text::composed(glob.trim_start_matches("./"));
        let anywhere = if glob.contains('/') { "" } else { "**/" };
        let pattern = format!("{anywhere}{}", glob.trim_start_matches('/'));
        let built =
            GlobBuilder::new(&pattern).literal_separator(true).case_insensitive(true).build();
        let built = built.map_err(|error| ToolError::invalid_arguments(error.to_string()))?;
        let names_hidden = glob.split('/').any(|name| name.starts_with('.'));
        let may_be_full = !glob.starts_with("*/");
        Ok(Self { matcher: built.compile_matcher(), names_hidden, may_be_full })
    }

    /// A glob may start at the folder being walked, or spell out the full path.
    fn matches(&self, root: &Path, path: &Path) -> bool {
        let is_match = |it: &Path| self.matcher.is_match(&*text::composed(&it.to_string_lossy()));
        let from = |start: &Path| path.strip_prefix(start).is_ok_and(is_match);
        from(root) || self.may_be_full && from(Path::new("/"))
    }
}
