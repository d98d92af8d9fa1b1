//! What `--state` names.

use std::{fmt, path::PathBuf, str::FromStr};

use anyhow::{Context, Result};

use crate::{config::in_home, error::usage};

/// Where threads and audit records are kept.
#[derive(Clone, Default)]
pub enum State {
    /// A SQLite file in the user's state folder.
    #[default]
    Default,
    /// This SQLite file.
    File(PathBuf),
    /// The database at this `postgres://` URL.
    Postgres(String),
    /// Nowhere.
    None,
}

impl FromStr for State {
    type Err = anyhow::Error;

    /// Never fails on a URL, since the argument parser would repeat it, password and all.
    fn from_str(text: &str) -> Result<Self> {
        Ok(match text {
            "" => anyhow::bail!("give a file, a postgres:// URL, or `none`"),
            "none" => Self::None,
            url if url.contains("://") => Self::Postgres(url.into()),
            path => Self::File(in_home(path).unwrap_or(path.into())),
        })
    }
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("Default"),
            Self::File(path) => f.debug_tuple("File").field(path).finish(),
            Self::Postgres(_) => f.debug_tuple("Postgres").finish_non_exhaustive(),
            Self::None => f.write_str("None"),
        }
    }
}

impl State {
    /// The state file, which no grant may expose. Its side files stand beside it.
    pub(crate) fn file(&self) -> Result<Option<PathBuf>> {
        let path = match self {
            Self::Default => dirs::state_dir()
                .or_else(dirs::data_local_dir)
                .ok_or_else(|| {
                    usage("there is no home folder to keep state in", "pass --state PATH or none")
                })?
                .join("ptc-host/state.sqlite"),
            Self::File(path) => path.clone(),
            Self::Postgres(_) | Self::None => return Ok(None),
        };
        std::path::absolute(path).map(Some).context("cannot find the current folder")
    }
}
