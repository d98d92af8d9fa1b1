//! Turns TOML into a [`Config`], and its faults into a place, a cause and a cure.

use std::{
    cell::RefCell,
    fmt,
    marker::PhantomData,
    ops::{Deref, Range},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor, value::MapAccessDeserializer},
};

use super::Config;
use crate::{error::usage, text::did_you_mean};

thread_local! {
    /// The folder of the file being read: serde has no way to hand it to a field.
    static FOLDER: RefCell<PathBuf> = RefCell::default();
}

/// The text that a configuration came from.
#[derive(Clone, Default)]
pub(super) struct Origin {
    pub file: Option<PathBuf>,
    text: Arc<str>,
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.fmt(f)
    }
}

impl Origin {
    pub fn locate(&self, span: Range<usize>) -> String {
        let before = self.text.get(..span.start).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        let file = self.file.as_deref().unwrap_or("configuration".as_ref());
        format!("{}:{line}:{column}", file.display())
    }
}

pub(super) fn parse(text: &str, file: Option<&Path>) -> Result<Config> {
    let origin = Origin { file: file.map(Into::into), text: text.into() };
    FOLDER.set(file.and_then(Path::parent).map(Into::into).unwrap_or_default());
    match toml::from_str::<Config>(text) {
        Ok(config) => Ok(Config { origin, ..config }),
        Err(error) => {
            let (cause, cure) = explain(error.message());
            Err(usage(format!("{}: {cause}", origin.locate(error.span().unwrap_or(0..0))), cure))
        }
    }
}

/// By the words of the parser's message.
const CURES: [(&[&str], &str); 6] = [
    (&["escape", "unicode"], r"put a Windows path in single quotes, as in 'C:\data'"),
    (&["a sequence"], r#"write a list, such as `["npx", "-y", "server"]` or `["one"]`"#),
    (&["a duration"], r#"write it with a unit, such as `"30s"`"#),
    (&["a nonzero u16"], "write a whole number from 1 to 65535"),
    (&["wanted string or table"], "write one of its values as text in quotes"),
    (&["duplicate key"], "write each key and table once, and merge their contents"),
];

fn explain(message: &str) -> (String, String) {
    if let Some((cause, cure)) = message.split_once("\nhint: ") {
        return (cause.into(), cure.into());
    }
    // The text may be a key that was pasted in, so these two do not repeat it.
    if message.ends_with("`env`, `file`, `entra`") {
        let cure =
            r#"keep its value elsewhere, and write `{ env = "NAME" }` or `{ file = "PATH" }`"#;
        return ("this does not say where a secret is".into(), cure.into());
    }
    let message = match message.rsplit_once("\", expected ") {
        Some((_, form)) if message.starts_with("invalid type") => {
            let form = if form.starts_with("struct ") { "a table" } else { form };
            &format!("this text should be {form}")
        }
        _ => message,
    };
    let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
    let unknown = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find(|(start, _)| message.starts_with(start));
    if let (Some((_, noun)), [typed, known @ ..]) = (unknown, &quoted[..]) {
        let cure = did_you_mean(&typed.to_lowercase(), known.iter().copied())
            .unwrap_or_else(|| format!("use one of `{}`", known.join("`, `")));
        return (format!("unknown {noun} `{typed}`"), cure);
    }
    let cure = CURES.iter().find(|(words, _)| words.iter().any(|word| message.contains(word)));
    let cure = cure.map_or("docs/configuration.md shows every key and its form", |(_, cure)| cure);
    (message.replace("missing field", "missing key"), cure.into())
}

/// A path in the configuration, made relative to its file.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ConfigPath(PathBuf);

impl ConfigPath {
    pub(super) fn new(written: &str) -> Self {
        Self(in_home(written).unwrap_or_else(|| FOLDER.with_borrow(|folder| folder.join(written))))
    }
}

/// The meaning of a path that starts at `~`, where no shell has seen to it.
pub(crate) fn in_home(written: &str) -> Option<PathBuf> {
    let rest = Path::new(written).strip_prefix("~").ok()?;
    Some(dirs::home_dir()?.join(rest))
}

impl Deref for ConfigPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for ConfigPath {
    fn as_ref(&self) -> &Path {
        self
    }
}

impl<'de> Deserialize<'de> for ConfigPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::new(&String::deserialize(deserializer)?))
    }
}

/// A string or a table. Unlike an untagged enum, it keeps the table's own error.
#[derive(Debug, Clone)]
pub(crate) enum TextOr<T> {
    Text(String),
    Table(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for TextOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = TextOr<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a table")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Ok(TextOr::Text(text.into()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map)).map(TextOr::Table)
            }
        }

        deserializer.deserialize_any(Either(PhantomData))
    }
}
