//! A CEL expression over a call: `deny_if` or `ask_if`.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use cel::{Context, Env, ExecutionError, Program};
use regex::Regex;
use serde_json::Value;

use crate::text::{did_you_mean, shorten};

static STANDARD: LazyLock<Arc<Env>> = LazyLock::new(|| Arc::new(Env::stdlib()));

/// CEL's names for its types, which an expression may use as values.
const TYPES: &str = "bool bytes double int list map null_type string type uint";

pub(super) struct Condition(Program);

impl Condition {
    /// `arguments` is the tool's schema.
    pub fn compile(source: &str, arguments: &Value) -> Result<Self, String> {
        let program = STANDARD.compile(source).map_err(|errors| {
            errors.errors.first().map_or("it is not CEL".into(), |error| error.msg.clone())
        })?;
        let squeezed = source.replace(char::is_whitespace, "");
        // Macros such as `exists(x, …)` bind names of their own, and hidden ones starting with `@`.
        let is_bound =
            |name: &str| name.starts_with('@') || squeezed.contains(&format!("({name},"));
        let is_known = |name: &str| {
            matches!(name, "args" | "user") || TYPES.split(' ').any(|known| known == name)
        };
        let references = program.references();
        let unknown = references.variables().into_iter().find(|n| !is_known(n) && !is_bound(n));
        let unknown = unknown.map(|name| format!("there is no variable `{name}`"));
        match unknown.or_else(|| impossible_argument(source, arguments)) {
            Some(fault) => Err(fault),
            None => Ok(Self(program)),
        }
    }

    /// The error says why it cannot be evaluated.
    pub fn holds(&self, arguments: &Value, user: Option<&str>) -> Result<bool, String> {
        let mut context = Context::with_env(STANDARD.clone());
        context.add_variable_from_value("args", to_cel(arguments));
        context.add_variable_from_value("user", user.unwrap_or_default());
        match self.0.execute(&context) {
            Ok(cel::Value::Bool(holds)) => Ok(holds),
            Ok(_) => Err("it gives neither true nor false".into()),
            Err(ExecutionError::NoSuchKey(key)) => {
                Err(format!("they lack `{}`", shorten(&key, 100)))
            }
            Err(ExecutionError::UndeclaredReference(name)) => Err(format!("CEL has no `{name}`")),
            Err(ExecutionError::FunctionError { function, .. }) => {
                Err(format!("`{function}` failed"))
            }
            Err(_) => Err("a value is not of the type that it expects".into()),
        }
    }
}

/// Misspelt inside `has(…)`, an argument would keep the rule from ever holding.
fn impossible_argument(source: &str, schema: &Value) -> Option<String> {
    static TEXT_OR_ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
        let named = r#"\bargs\.(\w+)(\s*\()?|\bargs\[["'](\w+)["']\]|["'](\w+)["']\s*in\s+args\b(\s*[.\[])?"#;
        let passed_over = r#"(?s:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|\.args\b"#;
        Regex::new(&format!("{named}|{passed_over}")).expect("it is a constant")
    });
    let is_closed =
        schema["additionalProperties"] == false && schema["patternProperties"].is_null();
    let known = schema["properties"].as_object().filter(|_| is_closed)?;
    // A method's name is no argument, and nor is a key of something inside one.
    let fields =
        TEXT_OR_ARGUMENT.captures_iter(source).filter(|it| it.get(2).or(it.get(5)).is_none());
    let mut names = fields.filter_map(|it| Some(it.get(1).or(it.get(3)).or(it.get(4))?.as_str()));
    let name = names.find(|name| !known.contains_key(*name))?;
    let meant = did_you_mean(name, known.keys().map(String::as_str));
    Some(format!(
        "the tool takes no `{name}`{}",
        meant.map_or(String::new(), |it| format!("; {it}"))
    ))
}

/// Serde would make every positive integer a `uint`, which CEL refuses to add to a plain `1`.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => (number.as_i64().map(Into::into))
            .or(number.as_u64().map(Into::into))
            .unwrap_or(number.as_f64().unwrap_or(f64::NAN).into()),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, value)| (name.clone(), to_cel(value)));
            fields.collect::<HashMap<_, _>>().into()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn expressions_read_arguments_as_people_expect() {
        let args = json!({ "n": 101, "x": 100.5, "id": u64::MAX, "to": ["a@example.com"] });
        for (source, expected) in [
            ("args.n > 100 && args.x > 100 && args.id > 100", Some(true)),
            ("args.n - 1 > 100.0", Some(false)),
            ("args.to.exists(a, !a.endsWith('@example.com'))", Some(false)),
            ("user == 'reports' && !has(args.other)", Some(true)),
            ("args.missing > 1", None),
            ("args.to > 1", None),
            ("args.n", None),
        ] {
            let condition = Condition::compile(source, &json!({})).unwrap();
            assert_eq!(condition.holds(&args, Some("reports")).ok(), expected, "{source}");
        }
    }

    #[test]
    fn only_an_argument_that_cannot_occur_is_refused() {
        let schema = json!({ "properties": { "to": {} }, "additionalProperties": false });
        let compiles = |source| Condition::compile(source, &schema).is_ok();

        assert!(compiles("args.to == 'args.from' || args.size() > 1 || has(args.to.args.cc)"));
        assert!(compiles("'to' in args && 'cc' in args.to && 'cc' in args['to']"));
        for misspelt in ["args.to == 'a' || has(args.cc)", "'cc' in args", "args['cc'] == 1"] {
            assert!(!compiles(misspelt), "{misspelt}");
        }
    }
}
