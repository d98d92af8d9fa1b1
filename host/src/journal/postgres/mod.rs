//! The store in Postgres, which decides who drives a thread.
//!
//! A claim is a lease that its holder keeps renewing, and every write names its claim. Each
//! operation is one statement, so a process that freezes never holds a lock, and each can be
//! repeated when its answer is lost.

mod address;
mod connection;

use anyhow::{Context, Result};
use jiff::Timestamp;
use tokio_postgres::Row;

use self::{
    address::Address,
    connection::{Connections, Values},
};
use super::{
    Summary, ThreadError,
    store::{
        Batch, Claim, Held, PAGE_BATCHES, PAGE_BYTES, Range, Select, Store, ThreadInfo, Update,
    },
};
use crate::net::Network;

const INFO: &str = "name, owner, door, created, updated, summary, background, cancel, writes, \
                    ptc_is_live(lease) AS driven";

pub(super) struct Postgres {
    db: Connections,
    lease_seconds: f64,
}

impl Postgres {
    pub async fn open(url: &str, network: &Network) -> Result<Self> {
        let address = Address::parse(url)?;
        let db = Connections::open(&address, network).await?;
        Ok(Self { db, lease_seconds: address.lease.as_secs_f64() })
    }

    fn select(&self, only: &str, values: Values<'_>) -> Result<Vec<ThreadInfo>> {
        let sql = format!("SELECT {INFO} FROM ptc_threads WHERE {only} ORDER BY updated DESC");
        self.db.query(&sql, values)?.iter().map(info).collect()
    }
}

impl Store for Postgres {
    fn claim(&self, Claim { name, token }: &Claim, user: Option<&str>) -> Result<ThreadInfo> {
        let sql = format!(
            "INSERT INTO ptc_threads AS t (name, owner, created, updated, summary, claim, lease)
             VALUES ($1, $2, $3, $3, '', $4, tstzrange(now(), now() + make_interval(secs => $5)))
             ON CONFLICT (name) DO UPDATE SET claim = $4, lease = excluded.lease
             WHERE t.door IS NULL AND ($2::text IS NULL OR t.owner = $2)
                 AND (t.claim = $4 OR NOT ptc_is_live(t.lease))
             RETURNING {INFO}"
        );
        let now = Timestamp::now().as_microsecond();
        let claimed = self.db.query(&sql, &[name, &user, &now, token, &self.lease_seconds])?;
        if let Some(row) = claimed.first() {
            return info(row);
        }
        let refusal = self.select("name = $1", &[name])?.pop().and_then(|it| it.refusal(user));
        Err(refusal.unwrap_or_else(|| ThreadError::Busy(name.clone())).into())
    }

    /// Every commit is durable, or a restart of the server could leave a gap in a live thread.
    fn write(&self, updates: &[&Update<'_>], _durable: bool) -> Result<Vec<i64>> {
        let written = self.db.query(
            include_str!("write.sql"),
            &[
                &column(updates, |update| &update.claim.name),
                &column(updates, |update| update.claim.token),
                &column(updates, |update| update.number),
                &column(updates, |update| update.user),
                &column(updates, |update| update.door),
                &column(updates, |update| update.background),
                &column(updates, |update| &update.summary),
                &column(updates, |update| &update.entries),
                &Timestamp::now().as_microsecond(),
                &self.lease_seconds,
            ],
        )?;
        written.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    fn renew(&self, claims: &[&Claim]) -> Result<Vec<Held>> {
        let (names, tokens) = names_and_tokens(claims);
        let held = self.db.query_once(
            "WITH renewed AS (
                 UPDATE ptc_threads SET lease = tstzrange(now(), now() + make_interval(secs => $3))
                 WHERE name = ANY($1) AND claim = ANY($2)
                     AND lower(lease) + (upper(lease) - lower(lease)) / 5 < now()
             )
             SELECT claim, cancel FROM ptc_threads WHERE name = ANY($1) AND claim = ANY($2)",
            &[&names, &tokens, &self.lease_seconds],
        )?;
        let read =
            |row: &Row| Ok(Held { token: row.try_get(0)?, cancel_requested: row.try_get(1)? });
        held.iter().map(read).collect()
    }

    fn release(&self, claims: &[&Claim]) -> Result<()> {
        let (names, tokens) = names_and_tokens(claims);
        let sql = "WITH unused AS (
                       DELETE FROM ptc_threads
                       WHERE name = ANY($1) AND claim = ANY($2) AND writes = 0
                   )
                   UPDATE ptc_threads SET claim = NULL, lease = NULL
                   WHERE name = ANY($1) AND claim = ANY($2) AND writes > 0";
        self.db.query_once(sql, &[&names, &tokens]).map(drop)
    }

    fn threads(&self, select: &Select) -> Result<Vec<ThreadInfo>> {
        match select {
            Select::Named(name) => self.select("name = $1", &[name]),
            Select::Resumable => self.select("door IS NULL", &[]),
            Select::Background => self.select("background", &[]),
            Select::IdleSince(time) => self.select("updated < $1", &[&time.as_microsecond()]),
        }
    }

    fn batches(&self, Range { thread, written_since, after }: &Range) -> Result<Vec<Batch>> {
        let only = if thread.is_some() { "thread = $1" } else { "$1::text IS NULL" };
        let sql = format!(
            "SELECT id, thread, (SELECT owner FROM ptc_threads WHERE name = thread), entries FROM (
                 SELECT *, sum(length(entries)) OVER (ORDER BY id) - length(entries) AS before
                 FROM ptc_batches WHERE {only} AND id > $2 AND written >= $3
                 ORDER BY id LIMIT {PAGE_BATCHES}
             ) page WHERE before < {PAGE_BYTES} ORDER BY id"
        );
        let read = |row: &Row| {
            let (id, thread, user) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
            Ok(Batch { id, thread, user, entries: row.try_get(3)? })
        };
        let page = self.db.query(&sql, &[thread, after, &written_since.as_microsecond()])?;
        page.iter().map(read).collect()
    }

    fn request_cancel(&self, name: &str) -> Result<bool> {
        let sql = "UPDATE ptc_threads SET cancel = true WHERE name = $1 AND background RETURNING 1";
        Ok(!self.db.query(sql, &[&name])?.is_empty())
    }

    fn delete(&self, names: &[String], idle_since: Timestamp) -> Result<Vec<String>> {
        let sql = "DELETE FROM ptc_threads
                   WHERE name = ANY($1) AND updated < $2 AND NOT ptc_is_live(lease) RETURNING name";
        let deleted = self.db.query(sql, &[&names, &idle_since.as_microsecond()])?;
        deleted.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    /// The server's own vacuum, logs and backups decide when deleted rows leave its disks.
    fn scrub(&self) -> Result<()> {
        Ok(())
    }
}

fn column<'a, R, T>(rows: &'a [R], field: impl Fn(&'a R) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}

fn names_and_tokens<'a>(claims: &[&'a Claim]) -> (Vec<&'a str>, Vec<i64>) {
    claims.iter().map(|claim| (claim.name.as_str(), claim.token)).unzip()
}

fn info(row: &Row) -> Result<ThreadInfo> {
    let time = |column| Timestamp::from_microsecond(row.try_get(column)?).context("a bad time");
    Ok(ThreadInfo {
        name: row.try_get("name")?,
        user: row.try_get("owner")?,
        door: row.try_get("door")?,
        created: time("created")?,
        updated: time("updated")?,
        summary: Summary::from_json(row.try_get("summary")?),
        driven: row.try_get("driven")?,
        background: row.try_get("background")?,
        cancel_requested: row.try_get("cancel")?,
        writes: row.try_get("writes")?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::tests::postgres_url;

    #[tokio::test]
    #[ignore = "needs Postgres"]
    async fn the_plan_for_a_small_commit_would_serve_a_large_one() {
        let store = Postgres::open(&postgres_url(), &Network::default()).await.unwrap();
        let explain = move || {
            let (text, number, bytes) = (&vec!["t"], &vec![1_i64], &vec![b"[]".as_slice()]);
            let values: Values<'_> =
                &[text, number, number, text, text, &vec![false], bytes, bytes, &1_i64, &1_f64];
            store.db.query(concat!("EXPLAIN ", include_str!("write.sql")), values)
        };

        let rows = tokio::task::spawn_blocking(explain).await.unwrap().unwrap();

        let plan: String = rows.iter().map(|row| row.get::<_, &str>(0)).collect();
        assert!(plan.contains("Join") && !plan.contains("Nested Loop"), "{plan}");
    }
}
