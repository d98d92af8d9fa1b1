//! The `sql` plugin, through the real binary.

mod chinook;
mod csv;
mod databases;
mod folders;
mod size;
mod workbook;
mod xlsx;

use serde_json::{Value, json};

use crate::support::Project;

const CONFIG: &str = r#"
[plugins.sql]
from = "builtin:sql"
dirs = [{ path = "data", at = "/data" }]
"#;

/// A project whose `data` folder is granted to the plugin.
struct Data(Project);

impl Data {
    fn new() -> Self {
        Self(Project::new().config(CONFIG).file("data/.keep", ""))
    }

    fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.0.write(&format!("data/{name}"), contents);
        self
    }

    /// Makes a SQLite file, and leaves it open.
    fn database(&self, name: &str, sql: &str) -> rusqlite::Connection {
        let connection = rusqlite::Connection::open(self.0.path("data").join(name)).unwrap();
        connection.execute_batch(sql).unwrap();
        connection
    }

    fn query(&self, source: &str, query: &str) -> Value {
        self.query_with(source, query, json!({}))
    }

    fn query_with(&self, source: &str, query: &str, mut more: Value) -> Value {
        (more["source"], more["query"]) = (source.into(), query.into());
        self.0.call("sql_query", more)
    }

    #[track_caller]
    fn rows(&self, source: &str, query: &str) -> Value {
        let answer = self.query(source, query);
        assert_eq!(answer["truncated"], false, "{query}: {answer}");
        answer["rows"].clone()
    }

    #[track_caller]
    fn error(&self, source: &str, query: &str) -> String {
        let answer = self.query(source, query);
        assert_eq!(answer["code"], "failed", "{query}: {answer}");
        answer["error"].as_str().unwrap().into()
    }

    /// The rows of a query that is refused, run again with the argument that its error offers.
    #[track_caller]
    fn rows_once_cured(&self, source: &str, query: &str, cause: &str) -> Value {
        let error = self.error(source, query);
        assert!(error.contains(cause), "{error}");
        let offered = error.split_once(r#""read_as": "#).expect(&error).1;
        let read_as = serde_json::Deserializer::from_str(offered).into_iter::<Value>().next();
        let answer =
            self.query_with(source, query, json!({ "read_as": read_as.unwrap().unwrap() }));
        assert!(answer["rows"].is_array(), "{error}: {answer}");
        answer["rows"].clone()
    }

    fn schema(&self, source: &str) -> Value {
        self.0.call("sql_schema", json!({ "source": source }))
    }
}

#[track_caller]
fn assert_holds(text: impl ToString, wanted: &str) {
    let text = text.to_string();
    assert!(text.contains(wanted), "no {wanted:?} in {text}");
}
