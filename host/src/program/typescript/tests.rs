use serde_json::json;

use super::*;

/// The aliases, and then the type.
fn written(schema: Value) -> String {
    let mut aliases = String::new();
    let root = Writer::new(&schema, "T".into()).write(&mut aliases);
    aliases + &root
}

#[test]
fn each_keyword_has_its_type() {
    let cases = [
        (json!({"type": ["integer", "number", "null"]}), "number | null"),
        (json!({"type": "array", "items": {"enum": ["a", 1]}}), r#"("a" | 1)[]"#),
        (json!({"type": "array", "prefixItems": [{"const": true}, {}]}), "[true, unknown]"),
        (json!({"type": "object"}), "{ [key: string]: unknown }"),
        (json!({"type": "object", "additionalProperties": false}), "{}"),
        (json!({"oneOf": [{"type": "string"}, false]}), "string | never"),
        (json!({"$ref": "https://example.com/schema"}), "unknown"),
        (
            json!({"properties": {"a": {}}, "allOf": [{"properties": {"b-c": true}}], "required": ["a"]}),
            r#"{ a: unknown } & { "b-c"?: unknown }"#,
        ),
    ];

    for (schema, expected) in cases {
        assert_eq!(written(schema), expected);
    }
}

#[test]
fn a_description_stays_inside_its_comment() {
    let field = json!({"type": "integer", "description": "a */ b\n```", "maximum": 9});

    assert_eq!(
        written(json!({"properties": {"n": field}})),
        r"{ /** a *\/ b ``` @maximum 9 */ n?: number }"
    );
}

#[test]
fn a_recursive_type_gets_a_name_and_one_used_once_does_not() {
    let schema = json!({
        "properties": {"tree": {"$ref": "#/$defs/Node"}, "id": {"$ref": "#/$defs/Id"}},
        "$defs": {
            "Id": {"type": "string"},
            "Node": {"type": "array", "items": {"$ref": "#/$defs/Node"}},
        },
    });

    assert_eq!(written(schema), "type T1 = T1[];\n{ tree?: T1; id?: string }");
}

#[test]
fn references_that_double_at_each_level_stay_short() {
    let level = |n: u32| {
        let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
        (n.to_string(), json!({"properties": {"a": next, "b": next}}))
    };
    let schema = json!({"$ref": "#/$defs/0", "$defs": Value::from_iter((0..200).map(level))});

    assert!(written(schema.clone()).len() < schema.to_string().len());
}
