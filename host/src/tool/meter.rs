//! A time limit for schema validation.
//!
//! Schemas are untrusted and validation runs outside the sandbox, where a few `$ref`s under an
//! `anyOf` can take exponential time. So each costly part of a schema is put behind a keyword that
//! unwinds the check once time is up. A pass over a text cannot be stopped, so its worst cost is
//! judged first.

use std::{
    cell::Cell,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    time::{Duration, Instant},
};

use fancy_regex::Regex;
use jsonschema::{
    Keyword, PatternOptions, ValidationError, Validator,
    json::{JsonText, JsonTextNode, Node},
};
use serde_json::{Map, Value, json};

use super::{
    pattern::{DEEPEST, LONGEST, Pattern, Watched},
    subschemas::NAME_SCHEMAS,
};

/// Many times what the largest honest value takes.
pub(super) const LIMIT: Duration = Duration::from_secs(2);
/// About as many steps of matching as fit in that time, at worst.
const LONGEST_MATCH: u64 = 1 << 28;
/// What any other costly part counts for.
const STEPS: u64 = 256;
const STEPS_BETWEEN_CLOCK_READS: u64 = 1 << 16;
/// A list with more entries is costly to go through for each part of a value.
const SHORT_LIST: usize = 64;
const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
pub(super) const KEYWORD: &str = "x-ptc-meter";

#[derive(Clone, Copy, Default)]
struct Spent {
    steps: u64,
    since: Option<Instant>,
    limit: Duration,
}

thread_local! {
    static SPENT: Cell<Spent> = Cell::default();
}

fn spend(matching: u64) {
    let mut spent = SPENT.get();
    spent.steps = spent.steps.saturating_add(matching).saturating_add(STEPS);
    if spent.steps >= STEPS_BETWEEN_CLOCK_READS {
        spent.steps = 0;
        let elapsed = spent.since.get_or_insert_with(Instant::now).elapsed();
        if matching > LONGEST_MATCH || elapsed > spent.limit {
            give_up();
        }
    }
    SPENT.set(spent);
}

fn give_up() -> ! {
    resume_unwind(Box::new(()))
}

struct Meter {
    /// Of the pattern behind it, or 0.
    width: u64,
    /// Of the long lists behind it.
    entries: u64,
}

impl<'i> Keyword<'i, JsonText> for Meter {
    fn is_valid(&self, instance: JsonTextNode<'i>) -> bool {
        let text = (self.width > 0).then(|| instance.as_string()).flatten();
        let matching = self.width.saturating_mul(text.map_or(0, |text| text.len() as u64));
        spend(matching.saturating_add(self.entries));
        true
    }

    fn validate(&self, instance: JsonTextNode<'i>) -> Result<(), ValidationError<'i>> {
        self.is_valid(instance);
        Ok(())
    }
}

/// Takes the place of a `pattern` that backtracks, which the validator could not be stopped in.
struct Backtracking {
    source: String,
    width: u64,
    regex: Regex,
}

impl Backtracking {
    fn compile(source: &str) -> Option<Self> {
        let pattern = Pattern::read(source)?;
        let regex = pattern.compile(LONGEST_MATCH)?;
        Some(Self { source: source.into(), width: pattern.width, regex })
    }
}

impl<'i> Keyword<'i, JsonText> for Backtracking {
    fn is_valid(&self, instance: JsonTextNode<'i>) -> bool {
        let Some(text) = instance.as_string() else { return true };
        spend(self.width.max(STEPS_BETWEEN_CLOCK_READS));
        let pass = self.width.saturating_mul(text.len() as u64);
        self.regex.is_match(&Watched(&text, || spend(pass))).unwrap_or_else(|_| give_up())
    }

    fn validate(&self, instance: JsonTextNode<'i>) -> Result<(), ValidationError<'i>> {
        match self.is_valid(instance) {
            true => Ok(()),
            false => Err(ValidationError::custom(format!("it does not match \"{}\"", self.source))),
        }
    }
}

#[derive(Debug)]
pub(super) struct Metered {
    validator: Validator<JsonText>,
    /// Of all the patterns for keys, which no keyword can be put in front of.
    key_width: u64,
}

impl Metered {
    pub fn compile(schema: &Value) -> Result<Self, String> {
        let in_literals = may_refer_to_literal(schema);
        let (mut schema, mut key_width) = (schema.clone(), 0);
        add_meters(&mut schema, false, in_literals, &mut key_width);
        let validator = jsonschema::options_for::<JsonText>()
            .offline()
            .with_pattern_options(PatternOptions::regex())
            .with_keyword(KEYWORD, |_, value, _| match value {
                Value::String(source) => match Backtracking::compile(source) {
                    Some(pattern) => Ok(Box::new(pattern)),
                    None => Err(ValidationError::schema(format!(
                        "a pattern must be valid in JavaScript with the `u` flag, within {LONGEST} \
                         bytes and {DEEPEST} groups deep, unlike {value}"
                    ))),
                },
                costs => {
                    let [width, entries] = [0, 1].map(|at| costs[at].as_u64().unwrap_or(0));
                    Ok(Box::new(Meter { width, entries }))
                }
            })
            .build(&schema)
            .map_err(|error| crate::text::shorten(&error.to_string(), 300).into_owned())?;
        Ok(Self { validator, key_width })
    }

    /// Runs a check of a value that is `bytes` long. None if it takes more than `limit`.
    pub fn within<T>(
        &self,
        limit: Duration,
        bytes: usize,
        check: impl FnOnce(&Validator<JsonText>) -> T,
    ) -> Option<T> {
        SPENT.set(Spent { limit, ..Spent::default() });
        let verdict = catch_unwind(AssertUnwindSafe(|| {
            spend(self.key_width.saturating_mul(bytes as u64));
            check(&self.validator)
        }));
        verdict.ok()
    }
}

/// With `has_names`, the keys are an author's names and not keywords.
fn add_meters(schema: &mut Value, has_names: bool, in_literals: bool, key_width: &mut u64) {
    let fields = match schema {
        Value::Array(items) => {
            return items.iter_mut().for_each(|it| add_meters(it, false, in_literals, key_width));
        }
        Value::Object(fields) => fields,
        _ => return,
    };
    for (name, value) in &mut *fields {
        let is_among = |keywords: &[&str]| !has_names && keywords.contains(&&**name);
        // A literal must stay as it is, unless a reference could use it as a schema.
        if in_literals || !is_among(&["const", "enum"]) {
            add_meters(value, is_among(NAME_SCHEMAS), in_literals, key_width);
        }
    }
    let keys = fields.get("patternProperties").and_then(Value::as_object);
    let keys = keys.into_iter().flat_map(Map::keys).map(|key| (Pattern::read(key), key));
    let mut unusable = None;
    for (pattern, key) in keys {
        match pattern {
            Some(Pattern { width, .. }) => *key_width = key_width.saturating_add(width),
            None => unusable = Some(key.clone()),
        }
    }
    // The validator must not read it, and the meter says what is wrong.
    if let Some(key) = unusable {
        fields.remove("patternProperties");
        fields.insert("pattern".into(), key.into());
    }
    guard(fields);
}

/// Whether a reference could lead into a `const` or an `enum`, or take names for keywords, and so
/// use a literal as a schema.
fn may_refer_to_literal(schema: &Value) -> bool {
    let strays = |to: &str| {
        ["/const", "/enum", "%"].iter().any(|part| to.contains(part))
            || NAME_SCHEMAS.iter().any(|names| to.ends_with(names))
    };
    match schema {
        Value::Array(items) => items.iter().any(may_refer_to_literal),
        Value::Object(fields) => fields.iter().any(|(name, value)| {
            REFERENCES.contains(&&**name) && value.as_str().is_some_and(strays)
                || may_refer_to_literal(value)
        }),
        _ => false,
    }
}

/// Moves a schema's costly keywords behind a meter, since keywords side by side are checked in no
/// set order.
fn guard(fields: &mut Map<String, Value>) {
    let pattern = fields.get("pattern").and_then(Value::as_str).map(Pattern::read);
    let (width, backtracking) = match pattern {
        None => (0, None),
        Some(Some(Pattern { width, backtracks: false, .. })) => (width, None),
        Some(_) => (0, fields.remove("pattern")),
    };
    let (mut steps, mut entries) =
        (Vec::from_iter(backtracking.map(|it| json!({ KEYWORD: it }))), 0);
    for name in REFERENCES.into_iter().chain(["pattern"]) {
        if fields.get(name).is_some_and(Value::is_string) {
            steps.push(json!({ name: fields.remove(name) }));
        }
    }
    for name in ["enum", "required"] {
        let length = fields.get(name).and_then(Value::as_array).map_or(0, Vec::len);
        if length > SHORT_LIST {
            entries += length;
            steps.push(json!({ name: fields.remove(name) }));
        }
    }
    let branches = |name: &&str| fields.get(*name).is_some_and(Value::is_array);
    let costly = !steps.is_empty() || ["allOf", "anyOf", "oneOf"].iter().any(branches);
    if costly && let Value::Array(all) = fields.entry("allOf").or_insert(json!([])) {
        all.push(json!({ KEYWORD: [width, entries] }));
        all.extend(steps);
    }
}
