//! A policy's `storage` rules as `dirs`.

use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;

use super::{
    Table, quoted,
    wassette::{Access, Rules, Storage},
};
use crate::policy::real_path;

const WILDCARDS: [char; 3] = ['*', '?', '['];

struct Folder {
    uri: String,
    on_host: PathBuf,
    /// `on_host`, with no links in it.
    real: PathBuf,
    access: Vec<Access>,
}

pub(super) fn add(table: &mut Table, rules: Rules<Storage>, component_folder: &Path) {
    let [allowed, denied] = rules.lists();
    let mut folders = IndexMap::<PathBuf, Folder>::new();
    for Storage { uri, access } in allowed {
        match whole_folder(&uri) {
            Ok(path) => {
                let on_host: PathBuf = component_folder.join(&path).components().collect();
                let new = Folder { uri, real: real_path(&on_host), on_host, access: Vec::new() };
                folders.entry(path).or_insert(new).access.extend(access);
            }
            Err(why) => table.refuse("storage.allow", &uri, why),
        }
    }
    for folder in folders.values() {
        if !folder.access.contains(&Access::Read) {
            table.refuse(
                "storage.allow",
                &folder.uri,
                "a granted folder can always be read; add `read`",
            );
        } else if folder.on_host.is_file() {
            table.refuse(
                "storage.allow",
                &folder.uri,
                "it is a file, and only folders are granted",
            );
        }
    }
    for rule in denied {
        if let Err(why) = check_denial(&rule, folders.values(), component_folder) {
            table.refuse("storage.deny", &rule.uri, &why);
        }
    }
    let grants = folders.iter().map(|(path, folder)| {
        // A guest starts in `/`, so it finds a relative path there.
        let at = if path.as_os_str().is_empty() { ".".into() } else { Path::new("/").join(path) };
        let write = if folder.access.contains(&Access::Write) { ", write = true" } else { "" };
        format!("{{ path = {}, at = {}{write} }}", quoted(&folder.on_host), quoted(&at))
    });
    table.list("dirs", grants);
}

fn path_of(uri: &str) -> Result<PathBuf, &'static str> {
    let path = uri.strip_prefix("fs://").filter(|path| !path.is_empty());
    let parts = Path::new(path.ok_or("only `fs://` and a path can be read")?).components();
    if parts.clone().any(|part| part == Component::ParentDir) {
        return Err("write the path without `..`");
    }
    Ok(parts.filter(|part| *part != Component::CurDir).collect())
}

fn whole_folder(uri: &str) -> Result<PathBuf, &'static str> {
    let mut path = path_of(uri)?;
    if path.ends_with("**") {
        path.pop();
    }
    match path.to_string_lossy() {
        text if text.contains(WILDCARDS) => Err("only a whole folder is granted, as `fs://dir/**`"),
        text if text.contains('{') => Err("`{` would start a placeholder in the configuration"),
        _ => Ok(path),
    }
}

/// What is not granted is denied already, so a denial holds unless a grant overlaps it.
fn check_denial<'a>(
    rule: &Storage,
    mut folders: impl Iterator<Item = &'a Folder>,
    component_folder: &Path,
) -> Result<(), String> {
    let path = path_of(&rule.uri)?;
    let literal = path.iter().take_while(|part| !part.to_string_lossy().contains(WILDCARDS));
    // Whoever writes `**/*.pem` means anywhere at all.
    let start = if path.starts_with("**") { Path::new("/") } else { component_folder };
    let written = start.join(literal.collect::<PathBuf>());
    let denied = real_path(&written);
    let nested = |a: &Path, b: &Path| a.starts_with(b) || b.starts_with(a);
    let overlapping = folders.find(|folder| {
        (nested(&denied, &folder.real) || nested(&written, &folder.on_host))
            && (rule.access.is_empty() || rule.access.iter().any(|a| folder.access.contains(a)))
    });
    overlapping.map_or(Ok(()), |folder| {
        Err(format!("it overlaps `{}`, and a grant has no exceptions; allow less", folder.uri))
    })
}
