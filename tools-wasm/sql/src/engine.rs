//! A SQLite connection that runs a caller's statement only if the engine finds that it just reads.

use std::{
    cmp::Ordering,
    collections::HashMap,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use rusqlite::{
    Connection, Error, ErrorCode, OpenFlags, Statement,
    config::DbConfig,
    hooks::{AuthAction, AuthContext, Authorization},
};

use crate::{
    Result,
    names::key,
    table::BOOLEAN,
    value::{boolean, is_one_of},
    vfs,
};

const READ_ONLY: &str = "this tool only reads: the statement must be a SELECT, and may not write, \
                         attach a file or change a setting";
/// These take a name, never a new value.
const DESCRIBING_PRAGMAS: [&str; 7] = [
    "table_list",
    "table_info",
    "table_xinfo",
    "index_list",
    "index_info",
    "index_xinfo",
    "foreign_key_list",
];
const READABLE_PRAGMAS: [&str; 7] = [
    "data_version",
    "page_size",
    "page_count",
    "user_version",
    "application_id",
    "encoding",
    "function_list",
];

/// What the engine reported of the caller's statement.
#[derive(Default)]
pub struct Seen {
    /// Off while this plugin runs statements of its own.
    guarding: bool,
    /// Tables and columns, by their [`key`]s.
    pub reads: HashMap<(String, String), (String, String)>,
    /// It asks SQLite what tables or columns there are.
    pub introspects: bool,
}

pub struct Engine {
    /// For this plugin's own statements.
    pub connection: Connection,
    seen: Arc<Mutex<Seen>>,
}

impl Engine {
    /// With no file, an empty database in memory.
    pub fn open(file: Option<&Path>) -> Result<Self> {
        Self::connect(file).map_err(|error| match file {
            Some(file) => format!("{}: {}", file.display(), explain(error)),
            None => explain(error),
        })
    }

    fn connect(file: Option<&Path>) -> rusqlite::Result<Self> {
        vfs::install();
        // Read-only is for the file layer to say: this flag would also cover the tables we load.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(file.unwrap_or(Path::new("")), flags)?;
        // Otherwise a misspelt "column" is quietly taken as a string.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        // In this mode SQLite indexes a write-ahead log in its own memory, with no shared file.
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
        connection.execute_batch(match file {
            Some(_) => "SELECT 1 FROM sqlite_schema LIMIT 1",
            None => "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF",
        })?;
        connection.create_collation(BOOLEAN, compare_booleans)?;
        let seen = Arc::<Mutex<Seen>>::default();
        let shared = seen.clone();
        connection.authorizer(Some(move |context: AuthContext<'_>| {
            authorize(&mut shared.lock().unwrap_or_else(PoisonError::into_inner), &context)
        }))?;
        Ok(Self { connection, seen })
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Compiles the caller's statement and hands it to `run`, under guard throughout.
    pub fn guarded<T>(&self, sql: &str, run: impl FnOnce(Statement<'_>) -> Result<T>) -> Result<T> {
        *self.seen() = Seen { guarding: true, ..Seen::default() };
        let result = match self.connection.prepare(sql) {
            Ok(statement) if statement.readonly() && statement.column_count() > 0 => run(statement),
            Ok(_) => Err(READ_ONLY.into()),
            Err(error) => Err(explain(error)),
        };
        self.seen().guarding = false;
        result
    }

    pub fn execute(&self, sql: &str) -> Result<()> {
        self.connection.execute_batch(sql).map_err(explain)
    }

    /// Every row of one of this plugin's own queries.
    pub fn collect<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = || self.connection.prepare(sql)?.query_map(parameters, read)?.collect();
        Result::map_err(rows(), explain)
    }

    /// The tables and views of the main database, without SQLite's own.
    pub fn table_names(&self) -> Result<Vec<String>> {
        let sql = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type <> 'shadow'
                   AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name";
        self.collect(sql, [], |row| row.get(0))
    }
}

/// Writes are not refused here, because some virtual tables compile one as they open. They are
/// caught by `Statement::readonly`, which lets through the statements refused here.
fn authorize(seen: &mut Seen, context: &AuthContext<'_>) -> Authorization {
    let allowed = match context.action {
        _ if !seen.guarding => true,
        AuthAction::Read { table_name, column_name } => {
            seen.introspects |= table_name.starts_with("sqlite_") && column_name != "ROWID";
            seen.introspects |= table_name.starts_with("pragma_");
            let names = (table_name.into(), column_name.into());
            seen.reads.insert((key(table_name), key(column_name)), names);
            true
        }
        AuthAction::Pragma { pragma_name, pragma_value } => {
            let describes = is_one_of(pragma_name, &DESCRIBING_PRAGMAS);
            seen.introspects |= describes;
            describes || (pragma_value.is_none() && is_one_of(pragma_name, &READABLE_PRAGMAS))
        }
        AuthAction::Attach { .. }
        | AuthAction::Detach { .. }
        | AuthAction::Transaction { .. }
        | AuthAction::Savepoint { .. }
        | AuthAction::Unknown { .. } => false,
        _ => true,
    };
    if allowed { Authorization::Allow } else { Authorization::Deny }
}

/// A column of true and false holds '1' and '0', so that `paid`, `paid = true` and `sum(paid)`
/// work. This makes `paid = 'TRUE'` work too.
fn compare_booleans(left: &str, right: &str) -> Ordering {
    let digit = |text| boolean(text).map_or(text, |truth| if truth { "1" } else { "0" });
    digit(left).cmp(digit(right))
}

pub fn explain(error: Error) -> String {
    match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::AuthorizationForStatementDenied | ErrorCode::ReadOnly), _) => {
            READ_ONLY.into()
        }
        (Some(ErrorCode::NotADatabase), _) => "it is not a SQLite database, or is encrypted".into(),
        (_, Error::MultipleStatement) => "the query holds several statements; send one".into(),
        (_, Error::Empty) => "the query is empty".into(),
        (_, Error::SqlInputError { msg, .. } | Error::SqliteFailure(_, Some(msg))) => msg,
        (_, other) => other.to_string(),
    }
}
