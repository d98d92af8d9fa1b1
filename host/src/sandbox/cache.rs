//! Compiled code and descriptions on disk, so that a warm start neither compiles nor runs a guest.
//!
//! Whoever can write here can run code as the host, so a folder that others can write is not used.
//! Anything missing or unreadable is made again. Code is mapped as it is, with no checksum.

use std::{
    borrow::Cow,
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use serde::{Serialize, de::DeserializeOwned};
use wasmtime::{Engine, component::Component};

use crate::{
    digest,
    event::{Event, Listener},
};

/// Past this, the oldest files go.
const MOST_BYTES: u64 = 2 << 30;

/// The coarsest file times in use. A file younger than this could change and keep its stamp.
const TIME_RESOLUTION: Duration = Duration::from_secs(2);

/// Changes when this program does, and with it the embedded guests and how tools are described.
static PROGRAM: LazyLock<Option<Stamp>> =
    LazyLock::new(|| Stamp::new(&std::env::current_exe().ok()?.metadata().ok()?));

pub(crate) fn folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|p| p.is_absolute());
    Some(chosen.or_else(dirs::cache_dir)?.join("ptc-host"))
}

/// Stands for a file's bytes without reading them.
pub(super) struct Stamp(String);

impl Stamp {
    pub fn of_file(metadata: &fs::Metadata) -> Option<Self> {
        let age = last_changed(metadata)?.elapsed().ok()?;
        Self::new(metadata).filter(|_| age > TIME_RESOLUTION)
    }

    pub fn of_embedded(name: &str) -> Option<Self> {
        PROGRAM.as_ref().map(|program| Self(format!("{}-{name}", program.0)))
    }

    fn new(metadata: &fs::Metadata) -> Option<Self> {
        let facts = format!(
            "{:?}",
            (metadata.dev(), metadata.ino(), metadata.len(), last_changed(metadata)?)
        );
        Some(Self(digest::hex(facts)[..32].into()))
    }
}

pub(super) struct Cache {
    folder: Option<PathBuf>,
    /// Differs between engines that cannot run each other's code.
    engine: u64,
}

impl Cache {
    pub fn open(engine: &Engine, listener: &Listener) -> Self {
        let folder = folder().filter(|folder| {
            let made = make_private(folder).inspect_err(|error| {
                listener(&Event::Notice(&format!(
                    "plugins are compiled at every start, since `{}` cannot be used: {error}; \
                     set XDG_CACHE_HOME to a folder of your own",
                    folder.display()
                )));
            });
            made.is_ok()
        });
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { folder, engine: hasher.finish() }
    }

    /// The SHA-256 of what `read` gives, which is not called if `stamp` is known.
    pub fn digest<'a>(
        &self,
        stamp: Option<Stamp>,
        read: impl FnOnce() -> Result<Cow<'a, [u8]>>,
    ) -> Result<String> {
        let name = stamp.map(|stamp| format!("{}.digest", stamp.0));
        if let Some(digest) = name.as_ref().and_then(|name| self.read(name)) {
            return Ok(digest);
        }
        let digest = digest::hex(read()?);
        name.inspect(|name| self.write(name, &digest));
        Ok(digest)
    }

    pub fn description<T: DeserializeOwned>(&self, digest: &str) -> Option<T> {
        self.read(&format!("{digest}-{}.json", PROGRAM.as_ref()?.0))
    }

    pub fn keep_description(&self, digest: &str, description: &impl Serialize) {
        PROGRAM
            .as_ref()
            .inspect(|program| self.write(&format!("{digest}-{}.json", program.0), description));
    }

    /// The cached code, or else what `compile` gives.
    pub fn component(
        &self,
        engine: &Engine,
        digest: &str,
        compile: impl FnOnce() -> Result<Component>,
    ) -> Result<Component> {
        let Some(folder) = &self.folder else { return compile() };
        if let Some(component) = self.compiled(engine, digest) {
            return Ok(component);
        }
        // Processes that start together wait for one compilation.
        let path = self.code_path(folder, digest);
        let _turn = File::create(path.with_extension("lock")).inspect(|file| _ = file.lock());
        if let Some(component) = self.compiled(engine, digest) {
            return Ok(component);
        }
        let component = compile()?;
        _ = prune(folder);
        _ = replace(folder, &path, &component.serialize()?, true);
        // Code that is mapped from a file shares its memory image between instances for free.
        Ok(self.compiled(engine, digest).unwrap_or(component))
    }

    pub fn compiled(&self, engine: &Engine, digest: &str) -> Option<Component> {
        let path = self.code_path(self.folder.as_ref()?, digest);
        // SAFETY: only this user can write to the folder, no grant may cover it, and a file in it
        // is wasmtime's own output, which is replaced whole and never changed in place.
        #[expect(unsafe_code)]
        unsafe { Component::deserialize_file(engine, path) }.ok()
    }

    fn code_path(&self, folder: &Path, digest: &str) -> PathBuf {
        folder.join(format!("{digest}-{:x}.cwasm", self.engine))
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.folder.as_ref()?.join(name)).ok()?).ok()
    }

    fn write(&self, name: &str, value: &impl Serialize) {
        if let (Some(folder), Ok(json)) = (&self.folder, serde_json::to_vec(value)) {
            _ = replace(folder, &folder.join(name), &json, false);
        }
    }
}

/// `sync` is for native code, which would be run even if a power cut had left holes in it.
fn replace(folder: &Path, path: &Path, bytes: &[u8], sync: bool) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    if sync {
        file.as_file().sync_data()?;
    }
    Ok(file.persist(path).map(drop)?)
}

fn prune(folder: &Path) -> io::Result<()> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let (entry, metadata) = entry.and_then(|e| e.metadata().map(|m| (e, m))).ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(folder)?.filter_map(describe).collect();
    files.sort();
    let mut kept = 0;
    for (_, size, path) in files.into_iter().rev() {
        kept += size;
        if kept > MOST_BYTES {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

/// Unlike the time of modification, no program can set this.
fn last_changed(metadata: &fs::Metadata) -> Option<SystemTime> {
    let (seconds, nanos) =
        (metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(Duration::new(seconds, nanos))
}

fn make_private(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = folder.metadata()?;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("other users can write to it"));
    }
    Ok(())
}
