//! Runs a query, loading only the tables and columns that it names.
//!
//! SQLite is the only parser of the query. It is compiled again and again: each "no such table"
//! brings in one more table, empty. Once it compiles, the engine has reported which columns it
//! reads, and those are loaded.

use std::collections::HashSet;

use crate::{
    Result,
    engine::{Engine, Seen, explain},
    names::{key, list, mentions, quote, shorten},
    rows::{Answer, Parameters},
    source::{Found, Kind, Source},
    sums::{Summed, summed},
    table::{Column, ReadAs, Survey, Table, proceed_if},
};

/// Starts the name of the missing table that a stand-in view reads. See [`Query::attach`].
const STAND_IN: &str = "?";

/// A join comes back to its pages. A scan does not, and runs faster on a few that stay in the
/// processor's cache.
const JOIN_CACHE_KIB: u32 = 8 << 10;
const SCAN_CACHE_KIB: u32 = 384;

pub struct Query<'a> {
    sql: &'a str,
    source: &'a Source,
    read_as: &'a ReadAs,
    engine: Engine,
    declared: Vec<Declared<'a>>,
    /// Keys of the names that have been given a meaning, and of the schemas that are attached.
    settled: HashSet<String>,
    attached: HashSet<String>,
}

/// A CSV file or sheet that SQLite knows, so far as an empty table.
struct Declared<'a> {
    found: Found<'a>,
    name: String,
    /// Quoted, with its schema.
    target: String,
    table: Table,
}

impl<'a> Query<'a> {
    pub fn new(sql: &'a str, source: &'a Source, read_as: &'a ReadAs) -> Result<Self> {
        let engine = Engine::open(source.database())?;
        let (settled, attached) = Default::default();
        Ok(Self { sql, source, read_as, engine, declared: Vec::new(), settled, attached })
    }

    pub fn run(mut self, parameters: &Parameters, max_rows: usize) -> Result<Answer> {
        while let Err(error) =
            self.engine.guarded(self.sql, |mut it| parameters.bind(self.sql, &mut it))
        {
            match error.strip_prefix("no such table: ") {
                Some(name) => self.bring_in(name.strip_prefix("main.").unwrap_or(name))?,
                None => return Err(self.with_columns(error)),
            }
        }
        let seen = std::mem::take(&mut *self.engine.seen());
        if seen.introspects && self.source.database().is_none() {
            return Err("these files are loaded as a query names them, so SQLite cannot list \
                        their tables or columns; use sql_schema"
                .into());
        }
        // The engine does not report the columns that these kinds of join compare.
        let needs_all = mentions(self.sql, "using") || mentions(self.sql, "natural");
        let mut notes = Vec::new();
        for declared in &self.declared {
            let is_read =
                |column: &str| seen.reads.contains_key(&(key(&declared.name), key(column)));
            let place = declared.found.place();
            let survey = self.load(declared, &seen, |column| needs_all || is_read(column));
            let warnings = survey.map_err(|error| format!("{place}: {error}"))?.remarks.warnings;
            notes.extend(warnings.iter().map(|warning| format!("{place}: {warning}")));
        }
        notes.extend(self.summed_text(&seen));
        let tables: HashSet<_> = seen.reads.keys().map(|(table, _)| table).collect();
        if self.source.database().is_some() {
            let joins = tables.len() > 1 || mentions(self.sql, "join");
            let kib = if joins { JOIN_CACHE_KIB } else { SCAN_CACHE_KIB };
            self.engine.execute(&format!("PRAGMA cache_size = -{kib}"))?;
        }
        self.engine.execute("PRAGMA query_only = ON")?;
        self.engine.guarded(self.sql, |mut statement| {
            parameters.bind(self.sql, &mut statement)?;
            Answer::collect(&mut statement, max_rows, notes)
        })
    }

    /// A database's cells have not been looked at, so this only warns.
    fn summed_text(&self, seen: &Seen) -> Vec<String> {
        let sql = "SELECT name FROM pragma_table_xinfo(?1) \
                   WHERE name = ?2 AND (type LIKE '%text%' OR type LIKE '%char%')";
        let is_stored = |table: &str| self.declared.iter().all(|it| key(&it.name) != key(table));
        let reads = seen.reads.values().filter(|(table, column)| {
            is_stored(table) && summed(self.sql, column) > Some(Summed::Somehow)
        });
        let texts = reads.flat_map(|(table, column)| {
            self.engine.collect(sql, (table, column), |row| row.get(0)).unwrap_or_default()
        });
        let warning =
            |name: String| format!("`{name}` is text, and a sum over it counts `1,200` as 1");
        texts.map(warning).collect()
    }

    /// Gives a meaning to a name that SQLite does not know. It reports `a.b` and `"a.b"` alike.
    fn bring_in(&mut self, name: &str) -> Result<()> {
        let source = self.source;
        let stood_in = name.strip_prefix(STAND_IN).filter(|_| !self.attached.is_empty());
        let name = stood_in.unwrap_or(name);
        let unknown =
            || format!("no such table: {}. {}", shorten(name, 200), source.list_tables(name));
        if source.database().is_some() {
            return Err(unknown());
        } else if stood_in.is_some() {
            self.engine.execute(&format!("DROP VIEW IF EXISTS main.{}", quote(name)))?;
        }
        let spellings =
            [quote(name), format!("[{name}]"), format!("`{name}`"), format!("'{name}'")];
        let is_one_word = stood_in.is_some()
            || !name.contains('.')
            || spellings.iter().any(|spelling| self.sql.contains(spelling));
        if is_one_word && self.settled.insert(key(name)) {
            let qualified = source.find_qualified(name)?.map(|(found, ..)| found);
            let found = qualified.map_or_else(|| source.find(name), |found| Ok(Some(found)))?;
            return self.bring_in_bare(found.ok_or_else(unknown)?, name);
        }
        match source.find_qualified(name)? {
            Some((found, schema, member)) if self.settled.insert(key(&format!("\0{name}"))) => {
                self.attach(found, schema)?;
                match found.file.kind {
                    Kind::Database => Ok(()),
                    _ => self.declare(found, schema, member),
                }
            }
            _ => Err(unknown()),
        }
    }

    fn bring_in_bare(&mut self, found: Found<'a>, name: &str) -> Result<()> {
        let (Kind::Database, Some(member)) = (found.file.kind, found.member) else {
            return self.declare(found, "main", name);
        };
        self.attach(found, &found.file.name)?;
        if key(member) == key(name) {
            return Ok(());
        }
        let (view, schema, table) = (quote(name), quote(&found.file.name), quote(member));
        self.engine.execute(&format!("CREATE TEMP VIEW {view} AS SELECT * FROM {schema}.{table}"))
    }

    /// SQLite looks for a bare name in every attached schema and quietly takes the first match.
    /// A view of a missing table stands in its way, so that the name comes back to `bring_in`.
    fn attach(&mut self, found: Found<'_>, schema: &str) -> Result<()> {
        if !self.attached.insert(key(schema)) {
            return Ok(());
        }
        let is_database = found.file.kind == Kind::Database;
        let path = if is_database { found.file.path.to_string_lossy() } else { "".into() };
        self.engine.connection.execute("ATTACH ?1 AS ?2", (path, schema)).map_err(|error| {
            format!("{}: {}; give that file itself as `source`", found.file.name, explain(error))
        })?;
        for member in found.file.members()? {
            if mentions(self.sql, member) && !self.settled.contains(&key(member)) {
                let (view, missing) = (quote(member), quote(&format!("{STAND_IN}{member}")));
                let sql =
                    format!("CREATE VIEW IF NOT EXISTS main.{view} AS SELECT * FROM {missing}");
                self.engine.execute(&sql)?;
            }
        }
        Ok(())
    }

    fn declare(&mut self, found: Found<'a>, schema: &str, name: &str) -> Result<()> {
        let table = found.open(&self.source.name_of(&found), self.read_as);
        let table = table.map_err(|error| format!("{}: {error}", found.place()))?;
        let target = format!("{}.{}", quote(schema), quote(name));
        let columns: Vec<_> = table.names().map(quote).collect();
        self.engine.execute(&format!("CREATE TABLE {target} ({})", columns.join(", ")))?;
        self.declared.push(Declared { found, name: name.into(), target, table });
        Ok(())
    }

    /// Fails if the query would surely misread the column, and gives a warning if it might.
    fn judge(&self, column: &Column, seen: &Seen) -> Result<Option<String>> {
        let Column { name, ambiguity, unsummable, not_numbers, .. } = column;
        let summed =
            unsummable.as_ref().or(not_numbers.as_ref()).and_then(|_| summed(self.sql, name));
        let has_namesake = || seen.reads.keys().filter(|it| it.1 == key(name)).count() > 1;
        match (ambiguity, summed, unsummable, not_numbers) {
            (Some(why), ..) | (_, Some(_), Some(why), _) => Err(why.clone()),
            (_, Some(Summed::AsItIs), _, Some(why)) if !has_namesake() => Err(why.clone()),
            (_, Some(Summed::AsItIs | Summed::Unless), _, why) => Ok(why.clone()),
            _ => Ok(None),
        }
    }

    /// Columns that are not wanted are left out, so reading one is an error and never a NULL.
    fn load(
        &self,
        declared: &Declared<'_>,
        seen: &Seen,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Survey> {
        let mut survey = declared.table.survey(wanted)?;
        for column in &survey.columns {
            survey.remarks.warnings.extend(self.judge(column, seen)?);
        }
        let declare = |column: &Column| format!("{} {}", quote(&column.name), column.declaration());
        let mut columns: Vec<_> = survey.columns.iter().map(declare).collect();
        if columns.is_empty() {
            columns.push(quote(""));
        }
        let (target, slots) = (&declared.target, vec!["?"; columns.len()].join(", "));
        let create = format!("CREATE TABLE {target} ({})", columns.join(", "));
        self.engine.execute(&format!("DROP TABLE {target}; {create}; BEGIN"))?;
        let insert =
            self.engine.connection.prepare(&format!("INSERT INTO {target} VALUES ({slots})"));
        let mut insert = insert.map_err(explain)?;
        let mut scratch = String::new();
        declared.table.read(&survey, |row| {
            for (slot, column) in (1..).zip(&survey.columns) {
                let value = column.value(row.cell(column.place), &mut scratch);
                insert.raw_bind_parameter::<usize, _>(slot, value).map_err(explain)?;
            }
            insert.raw_execute().map_err(explain)?;
            Ok(proceed_if(true))
        })?;
        self.engine.execute("COMMIT")?;
        Ok(survey)
    }

    /// Adds the columns that there are to an error about one that there is not.
    fn with_columns(&self, mut error: String) -> String {
        let Some(wanted) = error.strip_prefix("no such column: ").map(str::to_owned) else {
            return error;
        };
        let sql = "SELECT schema, name FROM pragma_table_list ORDER BY name";
        let tables = self.engine.collect(sql, [], |row| Ok((row.get(0)?, row.get(1)?)));
        let tables: Vec<(String, String)> = tables.unwrap_or_default();
        for (schema, table) in tables.iter().filter(|(_, name)| mentions(self.sql, name)).take(10) {
            let sql = "SELECT name FROM pragma_table_xinfo(?1, ?2)";
            let columns = self.engine.collect(sql, (table, schema), |row| row.get::<_, String>(0));
            if let Ok(columns) = columns {
                error = format!("{error}\nThe columns of {table} are: {}", list(columns, &wanted));
            }
        }
        error
    }
}
