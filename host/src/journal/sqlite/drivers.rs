//! Tells whether the process that claimed a thread still lives.
//!
//! A process locks one numbered file, however many threads it drives, and writes its identity
//! there. The system drops the lock when the process dies. Files are reused, never removed.

use std::{
    fs::{File, TryLockError},
    io::{self, ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
    sync::OnceLock,
};

use super::file::create_private_folder;
use crate::journal::store::random;

pub(super) struct Drivers {
    folder: PathBuf,
    own: OnceLock<(String, File)>,
}

impl Drivers {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, own: OnceLock::new() }
    }

    /// This process's identity. Call it with the database's write lock held, so that no claim sees
    /// a file that is locked again but still names its last, dead holder.
    pub fn own(&self) -> io::Result<&str> {
        if let Some((identity, _)) = self.own.get() {
            return Ok(identity);
        }
        create_private_folder(&self.folder)?;
        let mut number = 0;
        loop {
            let path = self.folder.join(number.to_string());
            let mut file =
                File::options().write(true).create(true).truncate(false).mode(0o600).open(path)?;
            match file.try_lock() {
                Ok(()) => {
                    let identity = format!("{number}:{:016x}", random());
                    file.write_all(identity.as_bytes())?;
                    return Ok(&self.own.get_or_init(|| (identity, file)).0);
                }
                Err(TryLockError::WouldBlock) => number += 1,
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }

    pub fn is_alive(&self, identity: &str) -> io::Result<bool> {
        if self.own.get().is_some_and(|(own, _)| own == identity) {
            return Ok(true);
        }
        let number = identity.split_once(':').and_then(|(number, _)| number.parse::<u32>().ok());
        let Some(number) = number else { return Ok(false) };
        let file = match File::open(self.folder.join(number.to_string())) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            file => file?,
        };
        match file.try_lock_shared() {
            Ok(()) => Ok(false),
            Err(TryLockError::WouldBlock) => Ok(io::read_to_string(file)? == identity),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}
