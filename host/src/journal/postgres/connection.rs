//! Runs statements on Postgres, riding out a restart or a failover.
//!
//! The connections have a runtime of their own, so that busy tools cannot delay a heartbeat.

use std::time::Duration;

use anyhow::{Result, anyhow};
use backon::{ExponentialBuilder, Retryable};
use deadpool_postgres::{Hook, HookError, Manager, Object, Pool, PoolError};
use tokio::{
    runtime::{Builder, Handle, Runtime},
    time::{error::Elapsed, timeout},
};
use tokio_postgres::{Row, error::SqlState, types::ToSql};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::Address;
use crate::{
    UsageError,
    journal::{MAX_QUERIES, store::too_new},
    net::Network,
};

/// Format n is what the first n of these make. One that has been released never changes.
const MIGRATIONS: &[&str] = &[include_str!("format-1.sql")];
const MIGRATION_LOCK: i64 = i64::from_be_bytes(*b"ptc-host");
/// How long a statement keeps trying. Managed servers fail over in about this time.
const PATIENCE: Duration = Duration::from_secs(60);
/// A connection that is silent for this long is taken for dead.
const SILENCE: Duration = Duration::from_secs(20);

pub(super) type Values<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(super) struct Connections {
    pool: Pool,
    description: String,
    handle: Handle,
    runtime: Option<Runtime>,
}

impl Drop for Connections {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Connections {
    /// Tries once, so that a wrong address is reported at once.
    pub async fn open(address: &Address, network: &Network) -> Result<Self> {
        let tls = MakeRustlsConnect::new(address.tls(network)?);
        let manager = Manager::new(address.config.clone(), tls);
        let pool =
            Pool::builder(manager).max_size(MAX_QUERIES + 1).post_create(join_by_hash()).build()?;
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (handle, description) = (runtime.handle().clone(), address.describe());
        let this = Self { pool: pool.clone(), description, handle, runtime: Some(runtime) };
        let description = this.description.clone();
        let migrated = async move { timeout(SILENCE, migrate(&pool, &description)).await? };
        this.handle.spawn(migrated).await?.map_err(|error| this.explain(error))?;
        Ok(this)
    }

    /// The statement must do no harm if it runs twice, since an answer can be lost.
    pub fn query(&self, sql: &str, values: Values<'_>) -> Result<Vec<Row>> {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(20))
            .with_max_delay(Duration::from_millis(500))
            .without_max_times();
        let deadline = std::time::Instant::now() + PATIENCE;
        let retried = (|| self.attempt(sql, values))
            .retry(backoff)
            .when(|error| may_pass(error) && std::time::Instant::now() < deadline);
        self.handle.block_on(retried).map_err(|error| self.explain(error))
    }

    /// For a statement that will be tried again anyway.
    pub fn query_once(&self, sql: &str, values: Values<'_>) -> Result<Vec<Row>> {
        self.handle.block_on(self.attempt(sql, values)).map_err(|error| self.explain(error))
    }

    async fn attempt(&self, sql: &str, values: Values<'_>) -> Result<Vec<Row>> {
        let client = timeout(SILENCE, self.pool.get()).await?.map_err(cause)?;
        let rows = async { client.query(&client.prepare_cached(sql).await?, values).await };
        let rows = timeout(SILENCE, rows).await.map_err(anyhow::Error::new).and_then(|r| Ok(r?));
        if rows.is_err() {
            // It may be hung, or lead to a server that is now a standby.
            drop(Object::take(client));
        }
        rows
    }

    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        if error.is::<UsageError>() {
            return error;
        }
        let cause = format!("{error:#}");
        let cure = if cause.contains("TLS") {
            "name the server's CA with `?sslrootcert=FILE` or `[network] ca_file`; \
             `?sslmode=disable` turns TLS off"
        } else {
            "check that the server is up, and the URL's user, password (or PGPASSWORD) and database"
        };
        anyhow!("cannot use {}: {cause}\nhint: {cure}", self.description)
    }
}

/// A plan is kept for later statements. One with nested loops, made for a few threads, would take
/// a minute to commit a thousand.
fn join_by_hash() -> Hook {
    Hook::async_fn(|client, _| {
        Box::pin(async {
            client.batch_execute("SET enable_nestloop = off").await.map_err(HookError::Backend)
        })
    })
}

/// The pool's own message only repeats its cause.
fn cause(error: PoolError) -> anyhow::Error {
    match error {
        PoolError::Backend(error) | PoolError::PostCreateHook(HookError::Backend(error)) => {
            error.into()
        }
        other => other.into(),
    }
}

fn may_pass(error: &anyhow::Error) -> bool {
    let Some(error) = error.downcast_ref::<tokio_postgres::Error>() else {
        return error.is::<Elapsed>();
    };
    // The classes: a broken connection, a deadlock, and a server that is stopping or starting.
    error.code().is_none_or(|code| {
        ["08", "40", "57"].iter().any(|class| code.code().starts_with(class))
            || [SqlState::TOO_MANY_CONNECTIONS, SqlState::READ_ONLY_SQL_TRANSACTION].contains(code)
    })
}

async fn migrate(pool: &Pool, description: &str) -> Result<()> {
    let mut client = pool.get().await.map_err(cause)?;
    let transaction = client.transaction().await?;
    transaction
        .batch_execute(&format!(
            "SET LOCAL idle_in_transaction_session_timeout = '10s';
             SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"
        ))
        .await?;
    // Asking first lets a role that may not create tables use those that exist.
    if transaction.query_one("SELECT to_regclass('ptc_format') IS NULL", &[]).await?.try_get(0)? {
        let create = "CREATE TABLE ptc_format AS SELECT 0::bigint AS version";
        transaction.batch_execute(create).await?;
    }
    let found: i64 =
        transaction.query_one("SELECT version FROM ptc_format", &[]).await?.try_get(0)?;
    let missing = usize::try_from(found).ok().and_then(|found| MIGRATIONS.get(found..));
    let missing = missing.ok_or_else(|| too_new(description, found, MIGRATIONS.len()))?;
    if !missing.is_empty() {
        transaction.batch_execute(&missing.concat()).await?;
        let latest = MIGRATIONS.len() as i64;
        transaction.execute("UPDATE ptc_format SET version = $1", &[&latest]).await?;
    }
    Ok(transaction.commit().await?)
}
