//! A plugin that misbehaves on request, so that tests can watch the host contain it.

mod files;
mod limits;
mod network;

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicU32, Ordering},
};

use ptc_tool::{Images, Result, ToolError, config, folders, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json, value::RawValue};

wit_bindgen::generate!({ world: "imports", path: "wit/config.wit" });

/// One red pixel.
const PNG: &[u8] = include_bytes!("pixel.png");

#[derive(Serialize, JsonSchema)]
struct Text {
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct Done {
    done: bool,
}

const DONE: Done = Done { done: true };

#[derive(Serialize, JsonSchema)]
struct Echo {
    value: Box<RawValue>,
}

/// Returns its argument.
#[tool]
fn echo(value: Box<RawValue>) -> Echo {
    Echo { value }
}

/// Writes a line to stderr.
#[tool]
fn say(text: &str) -> Done {
    ptc_tool::log!("{text}");
    DONE
}

/// Panics.
#[tool]
fn panic(message: &str) -> Done {
    panic!("{message}")
}

/// Exits instead of returning.
#[tool(name = "exit")]
fn exit_early() -> Done {
    std::process::exit(1)
}

/// Returns an error.
#[tool]
fn fail(message: &str) -> Result<Done> {
    Err(ToolError::new(message))
}

#[derive(Serialize, JsonSchema)]
struct Lie {
    #[schemars(with = "u32")]
    count: &'static str,
}

/// Returns a string where its schema promises a number.
#[tool]
fn lie() -> Lie {
    Lie { count: "many" }
}

#[derive(Serialize, JsonSchema)]
struct Count {
    count: u32,
}

/// Counts the calls that this instance has seen.
#[tool]
fn counter() -> Count {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    Count { count: CALLS.fetch_add(1, Ordering::Relaxed) + 1 }
}

#[derive(Serialize, JsonSchema)]
struct Environment {
    env: BTreeMap<String, String>,
    args: Vec<String>,
    config: BTreeMap<String, String>,
    folders: Vec<String>,
}

/// Shows everything that the instance was started with.
#[tool]
fn environment() -> Result<Environment> {
    Ok(Environment {
        env: std::env::vars().collect(),
        args: std::env::args().collect(),
        config: wasi::config::store::get_all()?.into_iter().collect(),
        folders: folders::granted().iter().map(|it| it.path.display().to_string()).collect(),
    })
}

/// Keeps `null` and absent apart, which a struct of options would not.
#[derive(Deserialize)]
#[serde(transparent)]
struct Search(Map<String, Value>);

impl JsonSchema for Search {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Search".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "type": "object",
            "properties": {
                "query": { "type": "string" },
                "status": { "type": "string" },
                "limit": { "type": "integer" },
            },
            "required": ["query"],
        })
    }
}

/// Returns its arguments exactly as they arrived.
#[tool]
fn optional(search: Search) -> Value {
    json!({ "received": search.0 })
}

#[derive(Serialize, JsonSchema)]
struct Record {
    id: u32,
    region: String,
    amount: u32,
    open: bool,
}

#[derive(Serialize, JsonSchema)]
struct Records {
    records: Vec<Record>,
}

/// Makes up a large result.
#[tool]
fn records(count: u32) -> Records {
    let record = |id: u32| Record {
        id,
        region: format!("region-{}", id % 12),
        amount: id.wrapping_mul(7919) % 1000,
        open: id.is_multiple_of(3),
    };
    Records { records: (0..count).map(record).collect() }
}

/// Returns a picture.
#[tool]
fn picture() -> Images {
    Images::png(PNG)
}

/// Returns the value of REGION.
#[tool(needs(folder = "/data", reason = "holds the ledger"), needs(env = "REGION"))]
fn needy() -> Result<Text> {
    Ok(Text { text: config("REGION")? })
}

/// Can be called only from a program.
#[tool(callers = "programmatic")]
fn programs_only() -> Done {
    DONE
}
