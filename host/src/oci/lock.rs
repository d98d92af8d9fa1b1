//! The lock file, which pins plugins in its own folder to their bytes.
//!
//! It can only make the host refuse a plugin, so it is safe to read from anyone's folder.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{ErrorKind, Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::Address;
use crate::error::usage;

const FILE_NAME: &str = "ptc.lock";
const HEADER: &str = "# Written by `ptc-host add`. It pins plugins, and grants them nothing.\n\
                      # The digests decide the version: change it with `ptc-host add REFERENCE`.\n\n";

/// Room for some ten thousand plugins.
const LARGEST: u64 = 4 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pin {
    /// As it was asked for.
    pub reference: Address,
    /// The digest of the manifest that the reference then meant.
    pub manifest: String,
    /// The digest of the plugin's bytes.
    pub digest: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lock {
    /// By file name.
    #[serde(default)]
    pub plugins: BTreeMap<String, Pin>,
}

/// Refuses a plugin file that a lock file pins to other bytes.
pub(crate) fn check_pin(plugin: &Path, digest: &str) -> Result<()> {
    check_name(plugin, digest)?;
    if plugin.is_symlink() { check_name(&plugin.canonicalize()?, digest) } else { Ok(()) }
}

fn check_name(plugin: &Path, digest: &str) -> Result<()> {
    let folder = plugin.parent().unwrap_or(plugin);
    let lock = Lock::read(folder)?;
    match plugin.file_name().and_then(|name| lock.plugins.get(name.to_str()?)) {
        Some(pin) if pin.digest != digest => Err(usage(
            format!(
                "`{}` has changed since it was pinned: `{}` has {}, and the file is {digest}",
                plugin.display(),
                Lock::path(folder).display(),
                pin.digest,
            ),
            format!(
                "restore it with `ptc-host add --tools {}`; or, if you meant to change it, \
                 remove its entry from the lock file",
                plugin.display(),
            ),
        )),
        _ => Ok(()),
    }
}

/// Refuses a folder that lacks a plugin which it pins, as a fresh clone does.
pub(crate) fn check_present(folder: &Path) -> Result<()> {
    let lock = Lock::read(folder)?;
    let Some(name) = lock.plugins.keys().find(|name| !folder.join(name).exists()) else {
        return Ok(());
    };
    Err(usage(
        format!("`{}` pins `{name}`, which is missing", Lock::path(folder).display()),
        format!("restore it with `ptc-host add --tools {}`, or remove its entry", folder.display()),
    ))
}

/// Whether `name` is a plugin's file, directly in a folder and not hidden.
pub(crate) fn is_plugin_file_name(name: &str) -> bool {
    name.ends_with(".wasm")
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b))
}

impl Lock {
    pub(crate) fn path(folder: &Path) -> PathBuf {
        folder.join(FILE_NAME)
    }

    /// Empty if the folder has none. One that cannot be read is an error, or damage would unpin.
    pub(crate) fn read(folder: &Path) -> Result<Arc<Self>> {
        let path = Self::path(folder);
        Self::read_file(&path).map_err(|error| {
            usage(
                format!("cannot read the lock file `{}`: {error:#}", path.display()),
                "mend that line, such as a merge conflict, or restore the file from version control",
            )
        })
    }

    fn read_file(path: &Path) -> Result<Arc<Self>> {
        // Every plugin in a folder asks for the same file.
        static LAST: Mutex<Option<(String, Arc<Lock>)>> = Mutex::new(None);

        let metadata = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Arc::default()),
            metadata => metadata?,
        };
        ensure!(metadata.is_file() && metadata.len() <= LARGEST, "it is not a file of up to 4 MiB");
        let mut text = String::new();
        File::open(path)?.take(LARGEST).read_to_string(&mut text)?;
        let mut last = LAST.lock();
        if let Some((_, lock)) = last.as_ref().filter(|(seen, _)| *seen == text) {
            return Ok(lock.clone());
        }
        // The message alone: the file may be a link to something that must not be quoted.
        let lock: Self = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            anyhow::anyhow!("line {}: {}", before.matches('\n').count() + 1, error.message())
        })?;
        for name in lock.plugins.keys() {
            ensure!(is_plugin_file_name(name), "{name:?} is not the name of a `.wasm` file");
        }
        Ok(last.insert((text, Arc::new(lock))).1.clone())
    }

    /// Writes a plugin and its pin. Each file appears whole or not at all.
    pub(crate) fn install(folder: &Path, file_name: &str, bytes: &[u8], pin: Pin) -> Result<()> {
        let install = || {
            fs::create_dir_all(folder)?;
            // Held to the end, or two commands at once would lose a pin.
            let turn = File::open(folder)?;
            turn.lock()?;
            let mut lock = Arc::unwrap_or_clone(Self::read(folder)?);
            lock.plugins.insert(file_name.into(), pin);
            let plugin = staged(folder, bytes)?;
            let lock = staged(folder, format!("{HEADER}{}", toml::to_string(&lock)?).as_bytes())?;
            // In this order, a crash between the two never leaves a plugin without its pin.
            lock.persist(Self::path(folder))?;
            plugin.persist(folder.join(file_name))?;
            anyhow::Ok(())
        };
        install().with_context(|| format!("cannot write `{}`", folder.join(file_name).display()))
    }
}

fn staged(folder: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    // Made as any new file is: a temporary one would be private to this user.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}
