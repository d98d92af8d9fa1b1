//! The folders that the operator has granted, and paths inside them.
//!
//! The host does the confining, and plain `std::fs` works. This module finds the file that a
//! model means, and words errors so that it can try again.

use std::{
    fmt::Display,
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io::{self, Write},
    path::{Component, Path, PathBuf},
};

use crate::{Result, ToolError};

/// A granted folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folder {
    /// Where this plugin sees it, such as `/data`.
    pub path: PathBuf,
    /// Whether files in it may be changed.
    pub writable: bool,
}

/// Every folder that this call may use.
pub fn granted() -> Vec<Folder> {
    #[cfg(target_os = "wasi")]
    {
        use wasip2::filesystem::{preopens::get_directories, types::DescriptorFlags};
        let folders = get_directories().into_iter().map(|(folder, path)| {
            let flags = folder.get_flags().unwrap_or(DescriptorFlags::empty());
            let writable = flags.contains(DescriptorFlags::MUTATE_DIRECTORY);
            Folder { path: Path::new("/").join(path), writable }
        });
        folders.collect()
    }
    #[cfg(not(target_os = "wasi"))]
    crate::testing::folders()
}

/// The existing file or folder that `path` names.
///
/// A relative path is looked for in every granted folder, and must be in just one.
pub fn find(path: &str) -> Result<PathBuf> {
    let mut found = meanings(path, &granted())?;
    if found.len() > 1 {
        found.retain(|meaning| meaning.symlink_metadata().is_ok());
    }
    let found = only(path, found)?;
    found.metadata().map_err(|error| explain(path, &error))?;
    Ok(found)
}

/// Creates or replaces a file, and the folders above it, and gives its full path.
///
/// A reader sees the old contents or the new, never a part. A relative path needs there to be
/// just one writable folder.
pub fn write(path: &str, contents: &[u8]) -> Result<PathBuf> {
    let mut folders = granted();
    // A full path goes to the host even if it is read-only: its refusal names the missing grant.
    folders.retain(|folder| folder.writable || Path::new(path).has_root());
    let mut meanings = meanings(path, &folders)?;
    // `out/a.txt` means `/out/a.txt`, unless there is a folder `/out/out`.
    let rooted = without_dots(&Path::new("/").join(path));
    if meanings.contains(&rooted) {
        meanings.retain(|meaning| *meaning == rooted || meaning.parent().is_some_and(Path::is_dir));
    }
    let target = only(path, meanings)?;
    match target.symlink_metadata() {
        Ok(existing) if existing.is_symlink() => Err(refusal(path, "is a link; name a file")),
        Ok(existing) if !existing.is_file() => Err(refusal(path, "is not a file")),
        _ if path.ends_with('/') => Err(refusal(path, "is not a file")),
        _ => replace(&target, contents).map(|()| target).map_err(|error| explain(path, &error)),
    }
}

/// Words a failed file operation on `path`, and lists the folders that are available.
pub fn explain(path: &str, error: &io::Error) -> ToolError {
    match error.kind() {
        io::ErrorKind::NotFound => refusal(path, "does not exist"),
        io::ErrorKind::PermissionDenied => {
            refusal(path, "is refused: it leads out of its folder, or that access is not granted")
        }
        _ => refusal(path, format_args!("cannot be used: {error}")),
    }
}

fn refusal(path: &str, problem: impl Display) -> ToolError {
    let describe = |folder: &Folder| {
        let access = if folder.writable { "writable" } else { "read-only" };
        format!("{} ({access})", folder.path.display())
    };
    let folders: Vec<_> = granted().iter().map(describe).collect();
    let folders = if folders.is_empty() { "none".to_owned() } else { folders.join(", ") };
    ToolError::new(format!("`{path}` {problem}. Available folders: {folders}"))
}

/// The full paths that `path` could mean, of which there is at least one. A relative path is
/// tried in each folder, and last as a full path that lacks its first slash.
fn meanings(path: &str, folders: &[Folder]) -> Result<Vec<PathBuf>> {
    let roots = folders.iter().map(|folder| folder.path.as_path()).chain([Path::new("/")]);
    let mut meanings = Vec::new();
    for meaning in roots.map(|root| without_dots(&root.join(path))) {
        let inside = folders.iter().any(|folder| meaning.starts_with(&folder.path));
        if inside && !meanings.contains(&meaning) {
            meanings.push(meaning);
        }
    }
    if meanings.is_empty() {
        return Err(refusal(path, "is outside the folders that are granted for this"));
    }
    Ok(meanings)
}

fn only(path: &str, mut meanings: Vec<PathBuf>) -> Result<PathBuf> {
    if meanings.len() > 1 {
        let meanings: Vec<_> = meanings.iter().map(|path| path.to_string_lossy()).collect();
        let choice = meanings.join(" or ");
        return Err(refusal(path, format_args!("could mean {choice}; give the full path")));
    }
    meanings.pop().ok_or_else(|| explain(path, &io::ErrorKind::NotFound.into()))
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}

fn replace(target: &Path, contents: &[u8]) -> io::Result<()> {
    let folder = target.parent().unwrap_or(target);
    if !folder.is_dir() {
        fs::create_dir_all(folder)?;
    }
    // Calls run at the same time, so each needs a name of its own.
    let draft = folder.join(format!(".ptc-{:016x}.tmp", RandomState::new().hash_one(target)));
    let mut file = File::create_new(&draft)?;
    let written = file.write_all(contents).and_then(|()| file.sync_all());
    written.and_then(|()| fs::rename(&draft, target)).inspect_err(|_| drop(fs::remove_file(&draft)))
}
