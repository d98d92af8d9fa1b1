//! Opens the state file: private to the user, ours, and of this version's format.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::Result;
use parking_lot::Mutex;
use rusqlite::{
    Connection, ErrorCode, TransactionBehavior,
    config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE as NO_CHECKPOINT_ON_CLOSE,
};

use crate::{UsageError, error::usage, journal::store::too_new};

/// Format n is what the first n of these make. One that has been released never changes.
const MIGRATIONS: &[&str] = &[include_str!("format-1.sql")];
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"ptch");
/// How long to wait for another process's write.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(20);
const SMALLEST_DATABASE: u64 = 512;

/// Returns the connection, and the file's real path.
pub(super) fn open(path: &Path) -> Result<(Connection, PathBuf)> {
    create(path)?;
    let path = path.canonicalize()?;
    let metadata = path.metadata()?;
    if !metadata.is_file() || (1..SMALLEST_DATABASE).contains(&metadata.len()) {
        return Err(foreign(&path));
    }
    let mut connection = Connection::open(&path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // Should the file prove not to be ours, closing it must leave its log as it was found.
    connection.set_db_config(NO_CHECKPOINT_ON_CLOSE, log_size(&path) > 0)?;
    migrate(&mut connection, &path)?;
    if metadata.permissions().mode() & 0o077 != 0 {
        make_private(&path)?;
    }
    use_write_ahead_log(&connection)?;
    // A checkpoint flushes the disk twice, which is more than a short process takes in all.
    connection.set_db_config(NO_CHECKPOINT_ON_CLOSE, true)?;
    connection.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
         PRAGMA journal_size_limit = 8388608",
    )?;
    Ok((connection, path))
}

pub(super) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub(super) fn log_size(path: &Path) -> u64 {
    beside(path, "-wal").metadata().map_or(0, |log| log.len())
}

pub(super) fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// SQLite would make the file readable by all. It gives side files the main file's mode.
fn create(path: &Path) -> io::Result<()> {
    // Closing a file drops every lock that the process has on it, those of SQLite included.
    static CREATING: Mutex<()> = Mutex::new(());
    let _alone = CREATING.lock();
    if !path.try_exists()? {
        path.parent().map(create_private_folder).transpose()?;
        File::options().append(true).create(true).mode(0o600).open(path)?;
    }
    Ok(())
}

fn make_private(path: &Path) -> io::Result<()> {
    for suffix in ["", "-wal", "-shm"] {
        match fs::set_permissions(beside(path, suffix), Permissions::from_mode(0o600)) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

fn migrate(connection: &mut Connection, path: &Path) -> Result<()> {
    if format(&connection.transaction()?, path)? == MIGRATIONS.len() {
        return Ok(());
    }
    // Another process may get there first, so look again while holding the write lock.
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let missing = &MIGRATIONS[format(&transaction, path)?..];
    if !missing.is_empty() {
        transaction.execute_batch(&missing.concat())?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
    }
    Ok(transaction.commit()?)
}

/// 0 for an empty database.
fn format(transaction: &rusqlite::Transaction<'_>, path: &Path) -> Result<usize> {
    let number = |sql| transaction.query_row(sql, [], |row| row.get::<_, i64>(0));
    match (number("PRAGMA application_id")?, number("PRAGMA user_version")?) {
        (id, found) if id == i64::from(APPLICATION_ID) => usize::try_from(found)
            .ok()
            .filter(|format| *format <= MIGRATIONS.len())
            .ok_or_else(|| too_new(&describe(path), found, MIGRATIONS.len())),
        (0, 0) if number("SELECT count(*) FROM sqlite_schema")? == 0 => Ok(0),
        _ => Err(foreign(path)),
    }
}

fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    // When two processes switch at once, SQLite fails one of them without waiting.
    let deadline = Instant::now() + BUSY_TIMEOUT;
    loop {
        match connection.query_row("PRAGMA journal_mode = WAL", [], |_| Ok(())) {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && Instant::now() < deadline =>
            {
                std::thread::sleep(Duration::from_millis(fastrand::u64(1..10)));
            }
            done => return done,
        }
    }
}

fn describe(path: &Path) -> String {
    format!("the state file `{}`", path.display())
}

fn foreign(path: &Path) -> anyhow::Error {
    usage(
        format!("`{}` is not a ptc-host state file", path.display()),
        "pass --state a file of its own, which need not exist yet; nothing was changed",
    )
}

/// Adds the file and the cure to an error of SQLite or of the file system.
pub(super) fn explain(error: anyhow::Error, doing: &str, path: &Path) -> anyhow::Error {
    if error.is::<UsageError>() || error.is::<crate::journal::ThreadError>() {
        return error;
    }
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    let kind = error.downcast_ref().map(io::Error::kind);
    let cure = match (code, kind) {
        (Some(ErrorCode::NotADatabase), _) => return foreign(path),
        (Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure), _)
        | (_, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)) => {
            "if the disk is full, free some space and try again; what was recorded is intact"
        }
        (Some(ErrorCode::DatabaseBusy), _) => "another program has it locked; close that program",
        (Some(ErrorCode::DatabaseCorrupt), _) => "restore a backup, or move the file away",
        _ => "check that you own the file and can write to its folder, or pass another --state",
    };
    anyhow::anyhow!("cannot {doing} {}: {error}\nhint: {cure}", describe(path))
}
