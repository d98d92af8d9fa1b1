//! The store in a SQLite file, which any number of processes on one machine may share.

mod drivers;
mod file;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::{
    Connection, OptionalExtension, Params, Row, Transaction, TransactionBehavior::Immediate, params,
};

use self::drivers::Drivers;
use super::{
    Summary,
    store::{
        Batch, Claim, Held, PAGE_BATCHES, PAGE_BYTES, Range, Select, Store, ThreadInfo, Update,
    },
};

/// A process that finds the file unused reads the whole log, about half a millisecond's worth at
/// this size. Emptying it more often would cost more than that in flushes.
const MAX_IDLE_LOG_BYTES: u64 = 1 << 20;

pub(super) struct Sqlite {
    connection: Mutex<Connection>,
    path: PathBuf,
    drivers: Drivers,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        let (connection, path) = file::open(path).map_err(|e| file::explain(e, "open", path))?;
        let drivers = Drivers::new(file::beside(&path, "-drivers"));
        Ok(Self { connection: Mutex::new(connection), path, drivers })
    }

    fn with<T>(&self, doing: &str, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        work(&self.connection.lock()).map_err(|error| file::explain(error, doing, &self.path))
    }

    fn commit<T>(&self, durable: bool, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.with("write to", |db| {
            db.pragma_update(None, "synchronous", if durable { "FULL" } else { "NORMAL" })?;
            let transaction = Transaction::new_unchecked(db, Immediate)?;
            let done = work(&transaction)?;
            transaction.commit()?;
            Ok(done)
        })
    }

    fn select(&self, db: &Connection, only: &str, values: impl Params) -> Result<Vec<ThreadInfo>> {
        let sql = format!("SELECT * FROM threads WHERE {only} ORDER BY updated DESC");
        db.prepare_cached(&sql)?.query_and_then(values, |row| self.info(row))?.collect()
    }

    fn named(&self, db: &Connection, name: &str) -> Result<Option<ThreadInfo>> {
        Ok(self.select(db, "name = ?1", [name])?.pop())
    }

    fn info(&self, row: &Row<'_>) -> Result<ThreadInfo> {
        let driver: Option<String> = row.get("driver")?;
        Ok(ThreadInfo {
            name: row.get("name")?,
            user: row.get("owner")?,
            door: row.get("door")?,
            created: Timestamp::from_microsecond(row.get("created")?)?,
            updated: Timestamp::from_microsecond(row.get("updated")?)?,
            summary: Summary::from_json(row.get_ref("summary")?.as_bytes()?),
            driven: driver.map_or(Ok(false), |driver| self.drivers.is_alive(&driver))?,
            background: row.get("background")?,
            cancel_requested: row.get("cancel")?,
            writes: row.get("writes")?,
        })
    }
}

impl Store for Sqlite {
    fn claim(&self, claim: &Claim, user: Option<&str>) -> Result<ThreadInfo> {
        self.commit(false, |db| {
            if let Some(refusal) = self.named(db, &claim.name)?.and_then(|old| old.refusal(user)) {
                return Err(refusal.into());
            }
            db.prepare_cached(
                "INSERT INTO threads (name, owner, created, updated, summary, claim, driver)
                 VALUES (?1, ?2, ?3, ?3, x'', ?4, ?5)
                 ON CONFLICT DO UPDATE SET claim = ?4, driver = ?5",
            )?
            .execute(params![
                claim.name,
                user,
                now(),
                claim.token,
                self.drivers.own()?
            ])?;
            self.named(db, &claim.name)?.context("the thread was not added")
        })
    }

    fn write(&self, updates: &[&Update<'_>], durable: bool) -> Result<Vec<i64>> {
        self.commit(durable, |db| {
            let (mut written, now) = (Vec::new(), now());
            for Update { claim, number, user, door, background, summary, entries } in updates {
                let Claim { name, token } = claim;
                let changed = if door.is_some() {
                    db.prepare_cached(
                        "INSERT INTO threads (name, owner, door, created, updated, summary, writes)
                         VALUES (?1, ?2, ?3, ?4, ?4, ?5, ?6)
                         ON CONFLICT DO UPDATE SET updated = ?4, summary = ?5, writes = ?6",
                    )?
                    .execute(params![name, user, door, now, summary, number])?
                } else {
                    db.prepare_cached(
                        "UPDATE threads SET updated = ?3, summary = ?4, writes = ?5,
                             background = ?6, cancel = cancel AND ?6
                         WHERE name = ?1 AND claim = ?2",
                    )?
                    .execute(params![name, token, now, summary, number, background])?
                };
                if changed == 0 {
                    continue;
                }
                if let Some(entries) = entries {
                    db.prepare_cached("INSERT INTO batches VALUES (NULL, ?1, ?2, ?3)")?
                        .execute(params![name, now, entries])?;
                }
                written.push(*token);
            }
            Ok(written)
        })
    }

    fn renew(&self, claims: &[&Claim]) -> Result<Vec<Held>> {
        self.with("read", |db| {
            let snapshot = db.unchecked_transaction()?;
            let mut select = snapshot
                .prepare_cached("SELECT cancel FROM threads WHERE name = ?1 AND claim = ?2")?;
            let mut held = Vec::new();
            for Claim { name, token } in claims {
                let cancel = select.query_row(params![name, token], |row| row.get(0)).optional()?;
                held.extend(
                    cancel.map(|cancel_requested| Held { token: *token, cancel_requested }),
                );
            }
            Ok(held)
        })
    }

    fn release(&self, claims: &[&Claim]) -> Result<()> {
        self.commit(false, |db| {
            for sql in [
                "DELETE FROM threads WHERE name = ?1 AND claim = ?2 AND writes = 0",
                "UPDATE threads SET claim = NULL, driver = NULL WHERE name = ?1 AND claim = ?2",
            ] {
                let mut statement = db.prepare_cached(sql)?;
                for Claim { name, token } in claims {
                    statement.execute(params![name, token])?;
                }
            }
            Ok(())
        })
    }

    fn threads(&self, select: &Select) -> Result<Vec<ThreadInfo>> {
        self.with("read", |db| match select {
            Select::Named(name) => Ok(Vec::from_iter(self.named(db, name)?)),
            Select::Resumable => self.select(db, "door IS NULL", []),
            Select::Background => self.select(db, "background", []),
            Select::IdleSince(time) => self.select(db, "updated < ?1", [time.as_microsecond()]),
        })
    }

    fn batches(&self, Range { thread, written_since, after }: &Range) -> Result<Vec<Batch>> {
        self.with("read", |db| {
            let only = if thread.is_some() { "thread = ?1" } else { "?1 IS NULL" };
            let mut select = db.prepare_cached(&format!(
                "SELECT id, thread, owner, entries FROM batches LEFT JOIN threads ON name = thread
                 WHERE {only} AND id > ?2 AND written >= ?3 ORDER BY id LIMIT {PAGE_BATCHES}"
            ))?;
            let mut rows = select.query(params![thread, after, written_since.as_microsecond()])?;
            let (mut page, mut bytes) = (Vec::new(), 0);
            while bytes < PAGE_BYTES
                && let Some(row) = rows.next()?
            {
                let entries = row.get_ref(3)?.as_bytes()?.to_vec();
                bytes += entries.len();
                page.push(Batch {
                    id: row.get(0)?,
                    thread: row.get(1)?,
                    user: row.get(2)?,
                    entries,
                });
            }
            Ok(page)
        })
    }

    fn request_cancel(&self, name: &str) -> Result<bool> {
        let sql = "UPDATE threads SET cancel = 1 WHERE name = ?1 AND background";
        self.commit(true, |db| Ok(db.execute(sql, [name])? > 0))
    }

    fn delete(&self, names: &[String], idle_since: Timestamp) -> Result<Vec<String>> {
        self.commit(true, |db| {
            let mut deleted = Vec::new();
            for name in names {
                if self.named(db, name)?.is_some_and(|it| !it.driven && it.updated < idle_since) {
                    db.prepare_cached("DELETE FROM batches WHERE thread = ?1")?.execute([name])?;
                    db.prepare_cached("DELETE FROM threads WHERE name = ?1")?.execute([name])?;
                    deleted.push(name.clone());
                }
            }
            Ok(deleted)
        })
    }

    fn scrub(&self) -> Result<()> {
        // `secure_delete` zeroes a row where it is, but not the copies left where it once was.
        self.with("compact", |db| {
            db.execute_batch("VACUUM")?;
            let busy = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_BUSY);
            ensure!(empty_log(db)?, rusqlite::Error::SqliteFailure(busy, None));
            Ok(())
        })
    }

    fn tidy(&self) {
        if file::log_size(&self.path) > MAX_IDLE_LOG_BYTES {
            // If another process is in the way, that one will do it.
            let db = self.connection.lock();
            _ = db.busy_timeout(Duration::ZERO).and_then(|()| empty_log(&db));
            _ = db.busy_timeout(file::BUSY_TIMEOUT);
        }
    }
}

/// Moves the log's pages into the file. False if another process was in the way.
fn empty_log(db: &Connection) -> rusqlite::Result<bool> {
    db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| Ok(!row.get::<_, bool>(0)?))
}

fn now() -> i64 {
    Timestamp::now().as_microsecond()
}
