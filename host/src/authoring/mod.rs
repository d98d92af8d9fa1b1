//! Plugin projects: making one, and running its language's own toolchain.
//!
//! A project carries its SDK as source, so it builds and tests with no checkout of this program
//! and no package of ours. Nothing here loads what a toolchain builds.

mod files;
mod scaffold;
mod toolchain;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;

use crate::error::usage;

#[derive(Debug, Clone, Copy, ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
}

impl Language {
    /// The file by which a project in this language is known.
    fn marker(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "plugin.py",
            Self::Js => "plugin.js",
        }
    }

    /// The folder of a project that holds its SDK.
    fn sdk_folder(self) -> &'static str {
        match self {
            Self::Python => "ptc_tool",
            Self::Rust | Self::Js => "ptc-tool",
        }
    }

    /// The command that installs the toolchain, from a project's folder.
    pub fn install_command(self) -> &'static str {
        match self {
            Self::Rust => "rustup target add wasm32-wasip2",
            Self::Python => {
                "python3 -m venv .venv && .venv/bin/pip install componentize-py==0.25.1"
            }
            Self::Js => "npm install --save-dev --save-exact @bytecodealliance/jco@1.42.0",
        }
    }

    /// The command that runs a new project's unit tests.
    pub fn test_command(self) -> &'static str {
        match self {
            Self::Rust => "cargo test",
            Self::Python => "python3 -m unittest",
            Self::Js => "npm test",
        }
    }
}

pub(crate) struct Project {
    /// Absolute.
    folder: PathBuf,
    pub language: Language,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Self> {
        let languages = Language::value_variants().iter().copied();
        let found: Vec<_> = languages.filter(|l| folder.join(l.marker()).is_file()).collect();
        match found[..] {
            [language] => Ok(Self { folder: folder.canonicalize()?, language }),
            [] => Err(usage(
                format!("`{}` has no Cargo.toml, plugin.py or plugin.js", folder.display()),
                "name a plugin project's folder, or start one with `ptc-host new NAME`",
            )),
            [first, second, ..] => Err(usage(
                format!(
                    "`{}` has both {} and {}",
                    folder.display(),
                    first.marker(),
                    second.marker()
                ),
                "give each plugin a folder of its own",
            )),
        }
    }

    /// The plugin is named after its folder.
    pub fn plugin_file_name(&self) -> String {
        format!("{}.wasm", self.folder.file_name().unwrap_or("plugin".as_ref()).display())
    }
}
