//! Writes a new project, and a project's copy of the SDK.

use std::{fs, io, path::Path};

use anyhow::{Context, Result, ensure};

use super::{Language, Project, files};
use crate::error::usage;

/// Leaves room for the sample tool's name, which starts with the project's.
const LONGEST_NAME: usize = 48;

impl Project {
    /// Makes a project in `folder`, which must be new or empty.
    pub fn create(folder: &Path, language: Language) -> Result<Self> {
        let absolute = folder.canonicalize().or_else(|_| std::path::absolute(folder))?;
        let name = absolute.file_name().unwrap_or_default().to_string_lossy();
        ensure!(
            is_valid_name(&name),
            usage(
                format!("`{name}` cannot be a plugin's name"),
                format!(
                    "use up to {LONGEST_NAME} letters, digits, `-` and `_`, with a letter first"
                ),
            )
        );
        ensure!(
            is_vacant(folder),
            usage(
                format!("`{}` already exists", folder.display()),
                "choose another name, or an empty folder",
            )
        );
        let project = Self { folder: absolute.clone(), language };
        project.write().with_context(|| format!("cannot write to `{}`", folder.display()))?;
        Ok(project)
    }

    fn write(&self) -> io::Result<()> {
        let readme = files::README
            .replace("INSTALL", self.language.install_command())
            .replace("TEST", self.language.test_command())
            .replace("SDK_FOLDER", self.language.sdk_folder());
        for (path, text) in files::template(self.language).iter().chain(&[("README.md", &*readme)])
        {
            files::write(&self.folder.join(path), &self.personalise(text))?;
        }
        files::write_sdk(self.language, &self.folder.join(self.language.sdk_folder()))
    }

    /// Templates are working code for a project named `sample`.
    fn personalise(&self, template: &str) -> String {
        let name = self.folder.file_name().unwrap_or_default().to_string_lossy();
        let parts = template.split("sample_greet").map(|part| part.replace("sample", &name));
        parts.collect::<Vec<_>>().join(&self.sample_tool())
    }

    /// It is named for the project, so that several new plugins can be loaded together.
    pub fn sample_tool(&self) -> String {
        let name = self.folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let words = name.split(['-', '_']).filter(|word| !word.is_empty());
        words.chain(["greet"]).collect::<Vec<_>>().join("_")
    }

    /// Writes this program's SDK over the project's.
    pub fn update_sdk(&self) -> Result<()> {
        let folder = self.folder.join(self.language.sdk_folder());
        files::write_sdk(self.language, &folder)
            .with_context(|| format!("cannot write the SDK to `{}`", folder.display()))
    }
}

fn is_valid_name(name: &str) -> bool {
    name.len() <= LONGEST_NAME
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
}

fn is_vacant(folder: &Path) -> bool {
    match fs::read_dir(folder) {
        Ok(entries) => entries.flatten().all(|entry| entry.file_name() == ".git"),
        Err(_) => folder.symlink_metadata().is_err(),
    }
}
