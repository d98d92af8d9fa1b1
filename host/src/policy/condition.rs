//! A CEL expression over a call: `deny_if` or `ask_if`.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use cel::{Context, Env, Program};
use serde_json::Value;

static STANDARD: LazyLock<Arc<Env>> = LazyLock::new(|| Arc::new(Env::stdlib()));

/// CEL's names for its types, which an expression may use as values.
const TYPES: &str = "bool bytes double int list map null_type string type uint";

pub(super) struct Condition(Program);

impl Condition {
    pub fn compile(source: &str) -> Result<Self, String> {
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
        match unknown.map(|name| format!("there is no variable `{name}`")) {
            Some(fault) => Err(fault),
            None => Ok(Self(program)),
        }
    }

    /// None if it cannot be evaluated, or gives something other than a boolean.
    pub fn holds(&self, arguments: &Value, user: Option<&str>) -> Option<bool> {
        let mut context = Context::with_env(STANDARD.clone());
        context.add_variable_from_value("args", to_cel(arguments));
        context.add_variable_from_value("user", user.unwrap_or_default());
        match self.0.execute(&context) {
            Ok(cel::Value::Bool(holds)) => Some(holds),
            _ => None,
        }
    }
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
            let condition = Condition::compile(source).unwrap();
            assert_eq!(condition.holds(&args, Some("reports")), expected, "{source}");
        }
    }
}
