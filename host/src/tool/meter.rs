//! A time limit for schema validation.
//!
//! Schemas are untrusted and validation runs outside the sandbox, where a few `$ref`s under an
//! `anyOf` can take exponential time. So each costly part of a schema gets a keyword that fails
//! once time is up, which unwinds the search.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use jsonschema::{
    Keyword, PatternOptions, ValidationError, Validator,
    json::{JsonText, JsonTextNode},
};
use serde_json::{Value, json};

/// Many times what the largest honest value takes.
const LIMIT: Duration = Duration::from_secs(2);
const STEPS_BETWEEN_CLOCK_READS: u32 = 256;
const KEYWORD: &str = "x-ptc-meter";

#[derive(Clone, Copy, Default)]
struct Spent {
    steps: u32,
    since: Option<Instant>,
    too_long: bool,
}

thread_local! {
    static SPENT: Cell<Spent> = Cell::default();
}

struct Meter;

impl<'i> Keyword<'i, JsonText> for Meter {
    fn is_valid(&self, _: JsonTextNode<'i>) -> bool {
        let mut spent = SPENT.get();
        spent.steps = spent.steps.wrapping_add(1);
        if spent.steps.is_multiple_of(STEPS_BETWEEN_CLOCK_READS) {
            spent.too_long = spent.since.get_or_insert_with(Instant::now).elapsed() > LIMIT;
        }
        SPENT.set(spent);
        !spent.too_long
    }

    fn validate(&self, instance: JsonTextNode<'i>) -> Result<(), ValidationError<'i>> {
        if self.is_valid(instance) { Ok(()) } else { Err(ValidationError::custom("out of time")) }
    }
}

pub(super) fn compile(schema: &Value) -> Result<Validator<JsonText>, String> {
    let mut schema = schema.clone();
    add_meters(&mut schema);
    jsonschema::options_for::<JsonText>()
        .offline()
        .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(100_000))
        .with_keyword(KEYWORD, |_, _, _| Ok(Box::new(Meter)))
        .build(&schema)
        .map_err(|error| crate::text::shorten(&error.to_string(), 300).into())
}

/// Runs a check with a validator from [`compile`].
pub(super) fn within_limit(check: impl FnOnce() -> Result<(), String>) -> Result<(), String> {
    SPENT.take();
    let verdict = check();
    if SPENT.take().too_long {
        return Err(format!("checking it against the schema takes more than {LIMIT:?}"));
    }
    verdict
}

fn add_meters(schema: &mut Value) {
    const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
    let fields = match schema {
        Value::Array(items) => return items.iter_mut().for_each(add_meters),
        Value::Object(fields) => fields,
        _ => return,
    };
    for (name, value) in fields.iter_mut() {
        // A literal must stay as it is, unless a reference could use it as a schema.
        if !matches!(&**name, "const" | "enum") || value.to_string().contains("ef\":") {
            add_meters(value);
        }
    }
    let mut steps = vec![json!({ KEYWORD: true })];
    for name in REFERENCES {
        // Behind the meter, since keywords side by side are checked in no set order.
        if fields.get(name).is_some_and(Value::is_string) {
            steps.push(json!({ name: fields.remove(name) }));
        }
    }
    let branches = |name: &&str| fields.get(*name).is_some_and(Value::is_array);
    let costly = steps.len() > 1
        || ["allOf", "anyOf", "oneOf"].iter().any(branches)
        || fields.get("pattern").is_some_and(Value::is_string);
    if costly && let Value::Array(all) = fields.entry("allOf").or_insert(json!([])) {
        all.extend(steps);
    }
}
