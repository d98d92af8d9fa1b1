//! Refuses folder grants through which a guest could take over the host, or read its secrets.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Grants, folder::FolderGrant};
use crate::config::Config;

/// A file or folder that the host depends on.
pub(crate) struct Protected {
    pub what: &'static str,
    pub path: PathBuf,
    /// Reading it would do harm too.
    pub private: bool,
}

pub(crate) fn check_overlaps<'a>(
    config: &Config,
    grants: impl IntoIterator<Item = &'a Grants>,
    protected: impl FnOnce() -> Vec<Protected>,
) -> Result<()> {
    let folders: Vec<_> = grants.into_iter().flat_map(|grants| &grants.folders).collect();
    if folders.is_empty() {
        return Ok(());
    }
    for Protected { what, path, private } in protected() {
        let ways = ways_to(&path);
        for (folder, span) in folders.iter().filter(|(folder, _)| folder.write || private) {
            let inside = ways.last().is_some_and(|place| folder.base.starts_with(place));
            if inside || ways.iter().any(|way| way.starts_with(&folder.base)) {
                let harm = if private { "read" } else { "change" };
                let cause = format!(
                    "with `{}`, a plugin could {harm} {what} `{}`",
                    folder.base.display(),
                    path.display()
                );
                let cure = format!("grant a narrower folder, or move {what} out of it");
                return Err(config.error_at(span.clone(), &cause, &cure));
            }
        }
    }
    for (writable, span) in folders.iter().filter(|(folder, _)| folder.write) {
        if let Some((_, held)) = folders.iter().find(|(other, _)| holds_root(writable, other)) {
            let cause = format!(
                "the writable folder `{}` holds the one granted at {}, which a plugin could replace",
                writable.base.display(),
                config.locate(held.clone())
            );
            return Err(config.error_at(span.clone(), &cause, "put the two folders side by side"));
        }
    }
    Ok(())
}

fn holds_root(writable: &FolderGrant, other: &FolderGrant) -> bool {
    let below = |way: &PathBuf| way.starts_with(&writable.base) && *way != writable.base;
    ways_to(&other.written).iter().any(below)
        || other.base == writable.base && other.depth() > writable.depth()
}

/// Each link on the way to `path`, since replacing one redirects it, and last the place itself,
/// which need not exist yet.
fn ways_to(path: &Path) -> Vec<PathBuf> {
    let path = std::path::absolute(path).unwrap_or(path.into());
    let link = |link: &Path| Some(link.parent()?.canonicalize().ok()?.join(link.file_name()?));
    let links = path.ancestors().filter(|step| step.is_symlink()).filter_map(link);
    links.chain([real_path(&path)]).collect()
}

/// Follows links in as much of `path` as exists.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|existing| {
        let mut place = existing.canonicalize().ok()?;
        place.extend(path.strip_prefix(existing).ok()?);
        Some(place)
    });
    resolved.unwrap_or_else(|| path.into())
}
