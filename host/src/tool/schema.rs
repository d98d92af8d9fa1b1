//! A JSON Schema from a plugin or server.
//!
//! It stays text until it is used, so that a large catalog costs little at start-up.

use std::sync::{Arc, OnceLock};

use jsonschema::json::JsonText;
use serde::{Deserialize, Serialize};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

use super::{
    complaints::complaints,
    meter::{LIMIT, Metered},
};

/// A JSON Schema. It serialises as the schema itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Schema {
    json: Arc<RawValue>,
    #[serde(skip)]
    value: OnceLock<Arc<Value>>,
    #[serde(skip)]
    validator: OnceLock<Result<Arc<Metered>, String>>,
}

impl Schema {
    /// Fails if `value` is not a usable schema. Nothing outside it is ever fetched.
    pub(crate) fn new(value: Value) -> Result<Self, String> {
        let json: Arc<RawValue> = to_raw_value(&value).map_err(|e| e.to_string())?.into();
        super::json::settle(json.get()).map_err(|why| format!("it is {why}"))?;
        let schema = Self { json, value: Arc::new(value).into(), validator: OnceLock::new() };
        schema.validator()?;
        Ok(schema)
    }

    /// Does what the first schema would otherwise wait a millisecond for.
    pub(crate) fn warm_up() {
        _ = Self::new(serde_json::json!({ "type": "object" }));
    }

    /// The schema as JSON text.
    pub fn json(&self) -> &RawValue {
        &self.json
    }

    /// The schema, parsed.
    pub fn value(&self) -> &Value {
        // `false` accepts nothing, which is the safe reading of a schema that cannot be read.
        let parse = || serde_json::from_str(self.json.get()).unwrap_or(Value::Bool(false));
        self.value.get_or_init(|| Arc::new(parse()))
    }

    fn validator(&self) -> Result<&Metered, String> {
        let build = || Metered::compile(self.value()).map(Arc::new);
        self.validator.get_or_init(build).as_deref().map_err(Clone::clone)
    }

    /// Says where and how `json` does not fit.
    pub(crate) fn check(&self, json: &str) -> Result<(), String> {
        let metered = self.validator()?;
        let document =
            JsonText::parse(json.as_bytes()).map_err(|e| format!("it is not JSON: {e}"))?;
        match metered.within(LIMIT, json.len(), |validator| validator.is_valid(document.root())) {
            Some(true) => Ok(()),
            Some(false) => Err(complaints(self, metered, json, document.root())),
            None => Err(format!("checking it against the schema takes more than {LIMIT:?}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(schema: Value, value: Value) -> Result<(), String> {
        Schema::new(schema).unwrap().check(&value.to_string())
    }

    fn is_too_slow(checked: Result<(), String>) -> bool {
        checked.is_err_and(|why| why.contains("takes more than"))
    }

    #[test]
    fn a_pattern_is_enforced() {
        assert!(check(json!({"pattern": "^a"}), json!("b")).unwrap_err().contains("^a"));
        assert_eq!(check(json!({"pattern": "^a"}), json!("a".repeat(1 << 20))), Ok(()));
        for (pattern, fitting, other) in [
            (r"^(?!\.)(?!.*\.\.)[\w.]+@\w+$", "a.b@c", "a..b@c"),
            (r"(?<!-)\d", "-a1", "-1"),
            (r"^(.)\1$", "éé", "éa"),
            (r"\bcat\b", "a cat", "cats"),
            (r"\bcat\b(?!-)", "écaté", "cats"),
            (r"(?!-)a\B", "ab", "aé"),
            (r"^\cJ\/$", "\n/", "J/"),
        ] {
            let schema = json!({"pattern": pattern});
            assert_eq!(check(schema.clone(), json!(fitting)), Ok(()), "{pattern}");
            assert!(check(schema.clone(), json!(other)).unwrap_err().contains(pattern));
            assert_eq!(check(json!({"not": schema}), json!(other)), Ok(()));
            assert!(check(json!({"not": schema}), json!(fitting)).is_err());
        }
        assert!(Schema::new(json!({"pattern": "(a"})).unwrap_err().contains("(a"));
        let ruled_out = check(json!({"not": {"pattern": "a"}}), json!("a")).unwrap_err();
        assert_eq!(ruled_out, "the value is of a form that the schema rules out");
    }

    #[test]
    fn a_match_that_could_outlast_the_limit_is_not_begun() {
        let (wide, long) = ("a[ab]{2000}c", "ab".repeat(100_000));
        assert!(is_too_slow(check(json!({"pattern": wide}), json!(long))));
        assert!(!is_too_slow(check(json!({"pattern": wide}), json!("ab"))));
        let keys = json!({"patternProperties": {wide: false}});
        assert!(is_too_slow(check(keys.clone(), json!({long: 1}))));
        assert_eq!(check(keys, json!({"ab": 1})), Ok(()));
    }

    #[test]
    fn a_match_that_backtracks_for_too_long_is_stopped() {
        let rereads = json!({"pattern": "^(?:(?=.*b).)*$"});
        assert_eq!(check(rereads.clone(), json!("aab")), Ok(()));
        assert!(is_too_slow(check(rereads, json!("a".repeat(500_000) + "b"))));
        for marks in [0, 1500] {
            let blind = format!("^{}{}(?!)", "((?=)|(?=))".repeat(60), "(?=)".repeat(marks));
            assert!(is_too_slow(check(json!({"pattern": blind}), json!(""))));
        }
    }

    #[test]
    fn a_pattern_that_could_take_too_long_to_read_is_refused() {
        let nested = |open: &str, times| open.repeat(times) + "a" + &"(?:))".repeat(times) + "*";
        let hidden = format!("(?x){}", nested("(?:#)\n", 60));
        for pattern in [nested("(?:", 60), nested("(?:[)]", 60), hidden, r"\cJ".repeat(60_000)] {
            for schema in [json!({"pattern": pattern}), json!({"patternProperties": {pattern: {}}})]
            {
                assert!(Schema::new(schema).unwrap_err().contains("16 groups deep"));
            }
        }
        assert_eq!(check(json!({"pattern": nested("(?:", 15)}), json!("a")), Ok(()));
    }

    #[test]
    fn a_schema_nests_no_deeper_than_a_value() {
        let nested = |depth| (1..depth).fold(json!({}), |inner, _| json!({"items": inner}));
        assert_eq!(check(nested(100), json!([])), Ok(()));
        assert!(Schema::new(nested(101)).unwrap_err().contains("100 deep"));
    }

    #[test]
    fn a_literal_is_left_alone_unless_it_is_used_as_a_schema() {
        let literal = json!({"pattern": "a[ab]{2000}c"});
        assert_eq!(check(json!({"const": literal}), literal.clone()), Ok(()));
        let used = json!({"$ref": "#/$defs/it/const", "$defs": {"it": {"const": literal}}});
        assert!(is_too_slow(check(used, json!("ab".repeat(100_000)))));
    }

    #[test]
    fn references_that_double_at_each_step_are_given_up_on() {
        let step =
            |n: u32| json!({"anyOf": vec![json!({"$ref": format!("#/$defs/{}", n + 1)}); 2]});
        let mut steps: Value = (0..60).map(|n| (n.to_string(), step(n))).collect();
        steps["60"] = json!({"type": "string"});
        let schema = json!({"$ref": "#/$defs/0", "$defs": steps});
        assert!(is_too_slow(check(schema.clone(), json!(1))));
        assert_eq!(check(schema, json!("a")), Ok(()));
    }

    #[test]
    fn a_property_that_is_named_like_a_keyword_is_a_schema() {
        for name in ["enum", "const"] {
            let schema = |pattern| json!({"properties": {name: {"pattern": pattern}}});
            assert!(is_too_slow(check(
                schema("a[ab]{2000}c"),
                json!({name: "ab".repeat(100_000)})
            )));
            assert_eq!(check(schema("^(?!x)"), json!({name: "a"})), Ok(()));
        }
    }

    #[test]
    fn a_long_list_is_enforced_within_the_limit() {
        let schema = json!({"items": {"enum": Vec::from_iter((0..20_000).map(|n| [n]))}});
        assert_eq!(check(schema.clone(), json!([[19_999]])), Ok(()));
        assert!(check(schema.clone(), json!([[20_000]])).unwrap_err().contains("`/0`"));
        assert!(is_too_slow(check(schema, json!(vec![[19_999]; 500_000]))));
    }

    #[test]
    fn fewer_complaints_are_gathered_about_a_large_value() {
        let optional = |schema| json!({"anyOf": [schema, {"type": "null"}]});
        let record = json!({"required": ["a", "b"], "properties": {"a": optional(json!({}))}});
        let complaint = |schema: &Value, n| check(schema.clone(), json!(vec![json!({}); n]));
        let list = json!({"type": "array", "items": record});
        assert_eq!(complaint(&list, 2).unwrap_err().matches("is a required").count(), 4);
        assert_eq!(
            complaint(&list, 200_000).unwrap_err(),
            r#"in `/0`: "a" is a required property"#
        );
        assert!(complaint(&optional(list.clone()), 2).unwrap_err().contains("anyOf"));
        assert!(complaint(&optional(list), 200_000).unwrap_err().contains("rules out"));
    }
}
