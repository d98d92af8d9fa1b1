//! Folders for guests.
//!
//! Wasmtime keeps paths inside a folder and enforces read-only. This module adds what it lacks:
//! folders opened by handle, a cap on bytes written, and no symbolic links or special files.

mod metered;

use std::{io, path::PathBuf, sync::Arc};

use cap_std::fs::{Permissions, PermissionsExt};
use wasmtime::{
    StoreContextMut,
    component::{Linker, Resource},
};
use wasmtime_wasi::{
    FsPerms, OpenMode, WasiView,
    filesystem::{Descriptor, Dir, WasiFilesystemView},
    p2::{
        DynOutputStream, FsResult, ReaddirIterator,
        bindings::filesystem::types::{
            DescriptorFlags, DescriptorType, ErrorCode, HostDescriptor, OpenFlags, PathFlags,
        },
        pipe::ClosedOutputStream,
    },
};

use self::metered::Metered;
use super::guest::{Allowance, Guest, replacing};
use crate::{
    policy::NarrowedFolder,
    tool::{FailureCode, ToolFailure},
};

const TYPES: &str = "wasi:filesystem/types@0.2.12";
const PREOPENS: &str = "wasi:filesystem/preopens@0.2.12";

/// What a new file, folder or link is charged, so that empty ones are not free.
const ENTRY_BYTES: u64 = 4096;

/// The host holds the whole of a folder's listing for as long as it is open.
const MOST_LISTINGS: usize = 64;

type Fd = Resource<Descriptor>;

#[derive(Default)]
pub(super) struct Folders {
    open: Vec<(Dir, String)>,
    writes: Option<Arc<Allowance>>,
}

impl Folders {
    pub fn open(folders: &[NarrowedFolder], guest: &Guest) -> Result<Self, ToolFailure> {
        let mut open = Vec::new();
        for folder in folders {
            let handle = open_folder(folder).map_err(|error| {
                let (name, at) = (folder.below.join("/"), &folder.at);
                FailureCode::Denied.because(match error.kind() {
                    io::ErrorKind::NotFound if !name.is_empty() => {
                        format!("there is no folder `{name}`")
                    }
                    kind => format!("the folder for `{at}` cannot be opened: {kind}"),
                })
            })?;
            let (perms, mode) = match folder.write {
                true => (FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE),
                false => (FsPerms::ReadOnly, OpenMode::READ),
            };
            open.push((Dir::new(handle.into_std_file(), perms, mode, true), folder.at.clone()));
        }
        let limit = guest.bounds.limits.written;
        let writes = folders.iter().any(|folder| folder.write).then(|| {
            Arc::new(Allowance::new(limit.0, format!("{limit} written"), "written", &guest.trace))
        });
        Ok(Self { open, writes })
    }

    fn explain_refusal(&self) -> String {
        let list = self.open.iter().map(|(dir, at)| match dir.perms {
            FsPerms::ReadOnly => format!("{at} (read-only)"),
            FsPerms::ReadWrite => format!("{at} (writable)"),
        });
        format!(
            "the host refused a file access. The folders available are {}; no path or link may \
             lead out of one, and changing one takes `write = true` in its grant",
            list.collect::<Vec<_>>().join(", ")
        )
    }
}

fn open_folder(folder: &NarrowedFolder) -> io::Result<cap_std::fs::Dir> {
    let mut dir = cap_std::fs::Dir::open_ambient_dir(&folder.base, cap_std::ambient_authority())?;
    for name in &folder.below {
        if folder.write
            && let Err(error) = dir.create_dir(name)
            && error.kind() != io::ErrorKind::AlreadyExists
        {
            return Err(error);
        }
        // A link would stay inside the base, but could lead to another customer's folder.
        if dir.symlink_metadata(name)?.is_symlink() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        dir = dir.open_dir(name)?;
    }
    Ok(dir)
}

/// Whether a link with `..` in it lies anywhere below `path`.
fn holds_climbing_link(base: &cap_std::fs::Dir, path: &str) -> io::Result<bool> {
    let mut unread = vec![PathBuf::from(path)];
    while let Some(folder) = unread.pop() {
        for entry in base.read_dir(&folder)? {
            let entry = entry?;
            let (kind, path) = (entry.file_type()?, folder.join(entry.file_name()));
            if kind.is_dir() {
                unread.push(path);
            } else if kind.is_symlink()
                && base.read_link_contents(path)?.iter().any(|it| it == "..")
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

impl Guest {
    fn writes(&self) -> FsResult<&Arc<Allowance>> {
        Ok(self.folders.writes.as_ref().ok_or(ErrorCode::NotPermitted)?)
    }

    fn charge(&self, bytes: u64) -> FsResult<()> {
        Ok(self.writes()?.take_to_write(bytes).ok_or(ErrorCode::Quota)?)
    }

    /// Charges for the hole that reaching `offset` would leave in the file.
    async fn charge_up_to(&mut self, fd: &Fd, offset: u64) -> FsResult<()> {
        let size = self.filesystem().stat(Fd::new_borrow(fd.rep())).await?.size;
        self.charge(offset.saturating_sub(size))
    }

    fn meter(&mut self, stream: Resource<DynOutputStream>) -> FsResult<Resource<DynOutputStream>> {
        let writes = self.writes()?.clone();
        let slot = self.ctx().table.get_mut(&stream)?;
        let inner = std::mem::replace(slot, Box::new(ClosedOutputStream));
        *slot = Box::new(Metered { inner, writes });
        Ok(stream)
    }

    async fn check_open(
        &mut self,
        fd: &Fd,
        follow: PathFlags,
        path: &str,
        open: OpenFlags,
    ) -> FsResult<()> {
        use DescriptorType::{Directory, RegularFile, SymbolicLink};
        match self.filesystem().stat_at(Fd::new_borrow(fd.rep()), follow, path.into()).await {
            // Opening a pipe or a device could hold this thread for ever.
            Ok(found) if !matches!(found.type_, Directory | RegularFile | SymbolicLink) => {
                Err(ErrorCode::Unsupported.into())
            }
            Err(_) if open.contains(OpenFlags::CREATE) => self.charge(ENTRY_BYTES),
            _ => Ok(()),
        }
    }

    /// A relative link that the operator made could lead out of the folder from another place.
    async fn refuse_links(&mut self, fd: &Fd, path: &str) -> FsResult<()> {
        let found = self
            .filesystem()
            .stat_at(Fd::new_borrow(fd.rep()), PathFlags::empty(), path.into())
            .await?;
        let could_lead_out = match found.type_ {
            DescriptorType::Directory => {
                holds_climbing_link(&self.folder(fd).ok_or(ErrorCode::BadDescriptor)?, path)?
            }
            other => other == DescriptorType::SymbolicLink,
        };
        if could_lead_out { Err(ErrorCode::NotPermitted.into()) } else { Ok(()) }
    }

    fn folder(&mut self, fd: &Fd) -> Option<cap_std::fs::Dir> {
        let Descriptor::Dir(folder) = self.ctx().table.get(fd).ok()? else { return None };
        Some(cap_std::fs::Dir::from_std_file(folder.dir.try_clone().ok()?))
    }

    /// The folder `fd`, and the mode of the file at `path` in it, if there is one.
    fn mode_at(&mut self, fd: &Fd, path: &str) -> Option<(cap_std::fs::Dir, Permissions)> {
        let folder = self.folder(fd)?;
        let file = folder.symlink_metadata(path).ok().filter(|found| found.is_file())?;
        Some((folder, Permissions::from_mode(file.permissions().mode() & 0o777)))
    }

    fn check_listings(&mut self) -> FsResult<()> {
        let open = self.ctx().table.iter_mut().filter(|held| held.is::<ReaddirIterator>());
        if open.count() < MOST_LISTINGS {
            return Ok(());
        }
        let why = format!("a call may have at most {MOST_LISTINGS} folder listings open at once");
        self.trace.obstacle(FailureCode::OutOfMemory, why);
        Err(ErrorCode::InsufficientMemory.into())
    }

    fn answer<T>(&self, result: FsResult<T>) -> wasmtime::Result<(Result<T, ErrorCode>,)> {
        let code = match result {
            Ok(value) => return Ok((Ok(value),)),
            Err(error) => error.downcast()?,
        };
        if code == ErrorCode::NotPermitted {
            self.trace.obstacle(FailureCode::Denied, self.folders.explain_refusal());
        }
        Ok((Err(code),))
    }
}

/// Replaces some of the functions that wasmtime has already linked.
pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    replacing(linker, TYPES, "[method]descriptor.write", link_guarded)
}

fn link_guarded(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    linker.instance(PREOPENS)?.func_wrap("get-directories", |mut store, ()| {
        let guest = store.data_mut();
        let mut directories = Vec::new();
        for (dir, at) in guest.folders.open.clone() {
            directories.push((guest.ctx().table.push(Descriptor::Dir(dir))?, at));
        }
        Ok((directories,))
    })?;

    let mut types = linker.instance(TYPES)?;
    macro_rules! replace {
        ($($name:literal => |$guest:ident, $($arg:ident: $type:ty),*| $body:expr,)*) => {$(
            types.func_wrap_async(
                concat!("[method]descriptor.", $name),
                |mut store: StoreContextMut<'_, Guest>, ($($arg,)*): ($($type,)*)| Box::new(async move {
                    let $guest = store.data_mut();
                    let result = async { $body }.await;
                    $guest.answer(result)
                }),
            )?;
        )*};
    }
    replace! {
        "open-at" => |guest, fd: Fd, follow: PathFlags, path: String, open: OpenFlags, flags: DescriptorFlags| {
            guest.check_open(&fd, follow, &path, open).await?;
            guest.filesystem().open_at(fd, follow, path, open, flags).await
        },
        "write" => |guest, fd: Fd, bytes: Vec<u8>, offset: u64| {
            guest.charge_up_to(&fd, offset).await?;
            guest.charge(bytes.len() as u64)?;
            guest.filesystem().write(fd, bytes, offset).await
        },
        "write-via-stream" => |guest, fd: Fd, offset: u64| {
            guest.charge_up_to(&fd, offset).await?;
            let stream = guest.filesystem().write_via_stream(fd, offset)?;
            guest.meter(stream)
        },
        "append-via-stream" => |guest, fd: Fd| {
            let stream = guest.filesystem().append_via_stream(fd)?;
            guest.meter(stream)
        },
        "set-size" => |guest, fd: Fd, size: u64| {
            guest.charge_up_to(&fd, size).await?;
            guest.filesystem().set_size(fd, size).await
        },
        "create-directory-at" => |guest, fd: Fd, path: String| {
            guest.charge(ENTRY_BYTES)?;
            guest.filesystem().create_directory_at(fd, path).await
        },
        "link-at" => |guest, fd: Fd, follow: PathFlags, path: String, to_fd: Fd, to: String| {
            guest.charge(ENTRY_BYTES)?;
            guest.refuse_links(&fd, &path).await?;
            guest.filesystem().link_at(fd, follow, path, to_fd, to).await
        },
        "rename-at" => |guest, fd: Fd, path: String, to_fd: Fd, to: String| {
            guest.refuse_links(&fd, &path).await?;
            // WASI has no modes, so a guest cannot itself keep a file that it replaces private.
            let replaced = guest.mode_at(&to_fd, &to);
            guest.filesystem().rename_at(fd, path, to_fd, to.clone()).await?;
            replaced.map_or(Ok(()), |(folder, mode)| Ok(folder.set_permissions(&to, mode)?))
        },
        "read-directory" => |guest, fd: Fd| {
            guest.check_listings()?;
            guest.filesystem().read_directory(fd).await
        },
        // The sandbox would not follow a link out of the folder, but the operator's programs would.
        "symlink-at" => |guest, _fd: Fd, _target: String, _path: String| {
            FsResult::<()>::Err(ErrorCode::NotPermitted.into())
        },
        // These are replaced only so that a refusal is explained.
        "stat-at" => |guest, fd: Fd, follow: PathFlags, path: String| {
            guest.filesystem().stat_at(fd, follow, path).await
        },
        "unlink-file-at" => |guest, fd: Fd, path: String| {
            guest.filesystem().unlink_file_at(fd, path).await
        },
        "remove-directory-at" => |guest, fd: Fd, path: String| {
            guest.filesystem().remove_directory_at(fd, path).await
        },
    }
    Ok(())
}
