//! The files that SQLite sees: databases that it can only read, and scratch files in memory.
//!
//! No code here writes to a disk, whatever the grant allows. WASI has no locks either, so a
//! database that another program changes meanwhile is noticed afterwards, by [`crate::snapshot`].

use std::{
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io,
    path::{Path, PathBuf},
    sync::Once,
    time::{Duration, SystemTime},
};

use rsqlite_vfs::{
    AccessMode, FileKind, LockLevel, MemChunksFile, OpenAccess, OpenOptions, OpenRequest,
    OpenedFile, OsCallback, SQLiteIoMethods, SQLiteVfs, SyncOptions, VfsError, VfsErrorCode,
    VfsFile, VfsResult, VfsStore,
};

use crate::snapshot;

/// Each read is a call to the host, which costs more than copying a page does.
const READ_AHEAD: usize = 64 * 1024;
/// A scan skips the pages of other tables and of its own tree.
const NEAR: u64 = 32 * 1024;
const SCRATCH_CHUNK: usize = 256 * 1024;
const MAX_LINKS: usize = 16;

/// Makes this the file layer of every connection.
pub fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        // SAFETY: the callbacks are the library's own, and `Once` makes this the only registration.
        #[expect(unsafe_code, reason = "SQLite has no safe way to register a file layer")]
        let registered =
            unsafe { rsqlite_vfs::register_vfs::<Files, Files>("read-only", (), true) };
        registered.expect("the name is valid and is used once").into_raw();
    });
}

struct Files;

enum Handle {
    Disk(DiskFile),
    Scratch(MemChunksFile),
}

struct DiskFile {
    file: File,
    size: u64,
    ahead: Vec<u8>,
    ahead_start: u64,
    /// Where the last read that went past `ahead` ended.
    last_end: u64,
}

impl DiskFile {
    fn open(path: &str) -> io::Result<Self> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        Ok(Self { file, size, ahead: Vec::new(), ahead_start: 0, last_end: 0 })
    }

    /// Reads ahead in a scan, but not for the scattered pages of a search by index.
    fn read(&mut self, wanted: &mut [u8], offset: u64) -> io::Result<usize> {
        let ahead_end = self.ahead_start + self.ahead.len() as u64;
        if offset < self.ahead_start || offset + wanted.len() as u64 > ahead_end {
            let is_scan =
                offset.abs_diff(ahead_end) <= NEAR || offset.abs_diff(self.last_end) <= NEAR;
            if !is_scan || wanted.len() >= READ_AHEAD {
                self.last_end = offset + wanted.len() as u64;
                return read_at(&self.file, self.size, wanted, offset);
            }
            self.ahead.resize(READ_AHEAD, 0);
            self.ahead_start = offset;
            let count = read_at(&self.file, self.size, &mut self.ahead, offset);
            self.ahead.truncate(*count.as_ref().unwrap_or(&0));
            count?;
        }
        let held = &self.ahead[(offset - self.ahead_start) as usize..];
        let count = held.len().min(wanted.len());
        wanted[..count].copy_from_slice(&held[..count]);
        Ok(count)
    }
}

fn read_at(file: &File, size: u64, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    let count = size.saturating_sub(offset).min(buffer.len() as u64) as usize;
    let mut done = 0;
    while done < count {
        match rustix::io::pread(file, &mut buffer[done..count], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            more => done += more,
        }
    }
    Ok(count)
}

fn failure(code: VfsErrorCode) -> VfsError {
    VfsError::new(code, "".into())
}

impl Handle {
    fn scratch(&mut self) -> VfsResult<&mut MemChunksFile> {
        match self {
            Self::Disk(_) => Err(failure(VfsErrorCode::ReadOnly)),
            Self::Scratch(file) => Ok(file),
        }
    }
}

impl VfsFile for Handle {
    fn read(&mut self, buffer: &mut [u8], offset: u64) -> VfsResult<usize> {
        match self {
            Self::Disk(file) => {
                file.read(buffer, offset).map_err(|_| failure(VfsErrorCode::IoRead))
            }
            Self::Scratch(file) => file.read(buffer, offset),
        }
    }

    fn write(&mut self, buffer: &[u8], offset: u64) -> VfsResult<()> {
        self.scratch()?.write(buffer, offset)
    }

    fn truncate(&mut self, size: u64) -> VfsResult<()> {
        let file = self.scratch()?;
        file.truncate(size.min(file.size()?))
    }

    fn size(&self) -> VfsResult<u64> {
        match self {
            Self::Disk(file) => Ok(file.size),
            Self::Scratch(file) => file.size(),
        }
    }

    fn sync(&mut self, _: SyncOptions) -> VfsResult<()> {
        Ok(())
    }

    fn lock(&mut self, _: LockLevel) -> VfsResult<()> {
        Ok(())
    }

    fn unlock(&mut self, _: LockLevel) -> VfsResult<()> {
        Ok(())
    }

    fn check_reserved_lock(&self) -> VfsResult<bool> {
        // So that SQLite never tries to roll a journal back. `snapshot` looks at the journal.
        Ok(true)
    }
}

impl VfsStore for Files {
    type File = Handle;
    type AppData = ();

    fn open_file(_: &(), request: OpenRequest<'_>) -> VfsResult<OpenedFile<Handle>> {
        let scratch = || Handle::Scratch(MemChunksFile::new(SCRATCH_CHUNK));
        let Some(path) = request.filename.map(|name| name.path()) else {
            return Ok(OpenedFile { file: scratch(), access: request.options.access() });
        };
        let kind = request.options.kind();
        if kind == Some(FileKind::MainDb) {
            snapshot::watch(path);
        }
        let file = match DiskFile::open(path) {
            Ok(file) => Handle::Disk(file),
            // A database in WAL mode that was closed cleanly has no log.
            Err(e) if e.kind() == io::ErrorKind::NotFound && kind == Some(FileKind::Wal) => {
                scratch()
            }
            Err(_) => return Err(failure(VfsErrorCode::CantOpen)),
        };
        Ok(OpenedFile { file, access: OpenAccess::ReadOnly })
    }

    fn close_file(_: &(), _: Option<&str>, _: Handle, _: OpenOptions) -> VfsResult<()> {
        Ok(())
    }

    fn access(_: &(), path: &str, mode: AccessMode) -> VfsResult<bool> {
        Ok(mode != AccessMode::ReadWrite && fs::metadata(path).is_ok_and(|file| file.len() > 0))
    }

    /// Follows links, because a database's log lies beside the real file.
    fn full_pathname(_: &(), path: &str) -> VfsResult<String> {
        let follow = |link: &PathBuf| {
            Some(link.parent().unwrap_or(Path::new("/")).join(fs::read_link(link).ok()?))
        };
        let real = std::iter::successors(Some(path.into()), follow).take(MAX_LINKS).last();
        Ok(real.map_or(path.into(), |real| real.to_string_lossy().into()))
    }

    fn delete_file(_: &(), _: &str, _: bool) -> VfsResult<()> {
        Err(failure(VfsErrorCode::ReadOnly))
    }
}

impl SQLiteIoMethods for Files {
    type Store = Self;
}

impl SQLiteVfs<Self> for Files {
    type Os = Self;

    fn os(_: &()) -> &Self {
        &Self
    }
}

impl OsCallback for Files {
    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }

    fn random(&self, buffer: &mut [u8]) -> usize {
        let seeded = RandomState::new();
        buffer.iter_mut().enumerate().for_each(|(i, byte)| *byte = seeded.hash_one(i) as u8);
        buffer.len()
    }

    fn epoch_timestamp_in_ms(&self) -> VfsResult<i64> {
        let elapsed =
            SystemTime::UNIX_EPOCH.elapsed().map_err(|_| failure(VfsErrorCode::IoRead))?;
        Ok(elapsed.as_millis() as i64)
    }
}
