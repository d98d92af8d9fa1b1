//! A folder grant, and how one call's arguments narrow it.

use std::{
    fmt,
    path::{Component, Path, PathBuf},
};

use serde_json::Value;

use crate::config::FolderConfig;

#[derive(Debug, Clone)]
pub(super) struct FolderGrant {
    /// The part of the path that is the same for every call, as it was written.
    pub written: PathBuf,
    /// That part with no links in it.
    pub base: PathBuf,
    /// The segments from the first placeholder on.
    below: Vec<Vec<Piece>>,
    pub at: String,
    pub write: bool,
}

#[derive(Debug, Clone, PartialEq)]
enum Piece {
    Text(String),
    Argument(String),
    User,
}

/// A folder that one call may use.
#[derive(Debug, Clone)]
pub(crate) struct NarrowedFolder {
    pub base: PathBuf,
    /// Plain names, each to be opened inside the one before.
    pub below: Vec<String>,
    pub at: String,
    pub write: bool,
}

impl FolderGrant {
    /// Fails with a cause and a cure.
    pub fn new(config: &FolderConfig) -> Result<Self, (String, &'static str)> {
        let has_placeholder = |part: &Component<'_>| {
            part.as_os_str().to_str().is_some_and(|s| s.contains("{arg") || s.contains("{user"))
        };
        let parts = || Path::new(".").join(&config.path);
        let written: PathBuf = parts().components().take_while(|c| !has_placeholder(c)).collect();
        let lacks_one_with = |marks: &[char]| {
            let missing = written.ancestors().take_while(|path| !path.exists());
            missing.filter_map(Path::file_name).any(|name| name.to_string_lossy().contains(marks))
        };
        if lacks_one_with(&['$', '%', '\\']) {
            let cure = "variables are not expanded; write `~/` for home, and `/` between folders";
            return Err((format!("there is no folder `{}`", written.display()), cure));
        }
        // Such as `{customer}`: made into a folder, it would be shared by every call.
        let is_mistyped = lacks_one_with(&['{']);
        let below = parts()
            .components()
            .skip_while(|part| !has_placeholder(part))
            .map(|part| pieces(&part.as_os_str().to_string_lossy()))
            .collect::<Option<_>>()
            .filter(|_| !is_mistyped)
            .ok_or_else(|| {
                let cure = "write `{args.NAME}` or `{user}`, with no `..` after it";
                (format!("cannot read the placeholder in `{}`", config.path.display()), cure)
            })?;
        let at = config.at.strip_suffix('/').filter(|at| !at.is_empty()).unwrap_or(&config.at);
        if !at.starts_with('/') && at != "." {
            return Err((format!("`at = \"{at}\"` is not absolute"), "write it like `/data`"));
        }
        if config.write {
            std::fs::create_dir_all(&written).map_err(|error| {
                let cause = format!("cannot make the folder `{}`: {error}", written.display());
                (cause, "make it yourself, or name one in a place that you can write to")
            })?;
        }
        let base = written.read_dir().and_then(|_| written.canonicalize()).map_err(|error| {
            let cause = format!("cannot open the folder `{}`: {error}", written.display());
            (cause, "name a folder, by a path relative to the configuration file")
        })?;
        Ok(Self { written, base, below, at: at.into(), write: config.write })
    }

    /// How many levels below `base` a call's folder is.
    pub fn depth(&self) -> usize {
        self.below.len()
    }

    /// None if the call lacks a value that the path needs: it then has no such folder.
    pub fn narrow(
        &self,
        arguments: &Value,
        user: Option<&str>,
    ) -> Result<Option<NarrowedFolder>, String> {
        let mut below = Vec::new();
        for pieces in &self.below {
            let mut segment = String::new();
            for piece in pieces {
                let value = match piece {
                    Piece::Text(text) => {
                        segment.push_str(text);
                        continue;
                    }
                    Piece::Argument(name) => &arguments[name],
                    Piece::User => &Value::from(user),
                };
                match value {
                    Value::Null => return Ok(None),
                    Value::String(name) if is_plain(name) => segment.push_str(name),
                    Value::Number(n) if !n.is_f64() => segment.push_str(&n.to_string()),
                    _ => {
                        return Err(format!(
                            "`{piece}` chooses a folder, so it must be one plain name, with no \
                             `/`, `\\` or `..`"
                        ));
                    }
                }
            }
            below.push(segment);
        }
        let (base, at) = (self.base.clone(), self.at.clone());
        Ok(Some(NarrowedFolder { base, below, at, write: self.write }))
    }
}

fn pieces(segment: &str) -> Option<Vec<Piece>> {
    let (mut pieces, mut rest) = (Vec::new(), segment);
    while let Some((text, opened)) = rest.split_once('{') {
        let (name, after) = opened.split_once('}')?;
        pieces.push(Piece::Text(text.into()));
        pieces.push(match name.strip_prefix("args.") {
            Some(name) if !name.is_empty() && !name.contains('.') => Piece::Argument(name.into()),
            None if name == "user" => Piece::User,
            _ => return None,
        });
        rest = after;
    }
    pieces.push(Piece::Text(rest.into()));
    (segment != "..").then_some(pieces)
}

fn is_plain(name: &str) -> bool {
    let special = |c: char| c.is_control() || matches!(c, '/' | '\\');
    // Windows drops dots and spaces from the end of a name.
    name.len() <= 255 && !name.contains(special) && !name.trim_end_matches(['.', ' ']).is_empty()
}

fn describe(f: &mut fmt::Formatter<'_>, path: &Path, at: &str, write: bool) -> fmt::Result {
    write!(f, "{} {} at {at}", if write { "read and write" } else { "read" }, path.display())
}

impl fmt::Display for FolderGrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut path = self.base.clone();
        let written = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            placeholder => format!("{{{placeholder}}}"),
        };
        path.extend(self.below.iter().map(|pieces| pieces.iter().map(written).collect::<String>()));
        describe(f, &path, &self.at, self.write)
    }
}

impl fmt::Display for NarrowedFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut path = self.base.clone();
        path.extend(&self.below);
        describe(f, &path, &self.at, self.write)
    }
}

impl fmt::Display for Piece {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Argument(name) => write!(f, "args.{name}"),
            Self::User => f.write_str("user"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn grant(segment: &str) -> FolderGrant {
        let below = vec![pieces(segment).unwrap()];
        FolderGrant { written: "/b".into(), base: "/b".into(), below, at: "/".into(), write: false }
    }

    #[test]
    fn placeholders_are_filled_in_and_a_missing_one_grants_nothing() {
        let grant = grant("{user}-{args.id}");
        let below = |user| grant.narrow(&json!({ "id": 7 }), user).unwrap().map(|f| f.below);
        assert_eq!(below(Some("reports")), Some(vec!["reports-7".to_owned()]));
        assert_eq!(below(None), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_narrowed_folder_is_one_level_down(name in "[a./\\\\\0 é]{0,5}") {
            match grant("{args.x}").narrow(&json!({ "x": name }), None) {
                Ok(folder) => {
                    let below = folder.unwrap().below.join("/");
                    let parts: Vec<_> = Path::new(&below).components().collect();
                    prop_assert_eq!(parts, [Component::Normal(name.as_ref())]);
                }
                Err(_) => prop_assert!(name.is_empty() || !name.chars().all(char::is_alphabetic)),
            }
        }
    }
}
