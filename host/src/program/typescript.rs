//! Tools as TypeScript declarations, which say what a JSON Schema says in fewer tokens.
//!
//! Schemas are untrusted. What a `$ref` points to is written out once, so that the text stays in
//! proportion to them, and what has no type here is `unknown`.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::tool::{Schema, ToolSpec, is_valid_name, subschemas};

const DEEPEST: usize = 48;

/// What a type cannot say, and a comment does.
const CONSTRAINTS: [&str; 12] = [
    "default",
    "format",
    "pattern",
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];

/// How a program calls this one tool.
pub(crate) fn declaration(spec: &ToolSpec) -> String {
    declarations([spec])
}

pub(super) fn declarations<'a>(specs: impl IntoIterator<Item = &'a ToolSpec>) -> String {
    let (mut aliases, mut members) = (String::new(), String::new());
    for ToolSpec { name, description, input, output, .. } in specs {
        let mut declare = |schema: &Schema, role| {
            Writer::new(schema.value(), format!("{name}_{role}")).write(&mut aliases)
        };
        let arguments = match declare(input, "in") {
            none if none == "{}" => String::new(),
            arguments => format!("args: {arguments}"),
        };
        let result = output.as_ref().map_or("any".into(), |output| declare(output, "out"));
        if !description.trim().is_empty() {
            members += &format!("  {}\n", comment(description));
        }
        members += &format!("  {name}({arguments}): Promise<{result}>;\n");
    }
    format!("{aliases}declare const tools: {{\n{members}}};")
}

/// Writes the type of one schema.
struct Writer<'a> {
    root: &'a Value,
    prefix: String,
    uses: HashMap<&'a str, usize>,
    /// The references that have a name. The others are used once, and written in place.
    named: IndexMap<&'a str, String>,
}

impl<'a> Writer<'a> {
    fn new(root: &'a Value, prefix: String) -> Self {
        let mut uses = HashMap::new();
        count_references(root, &mut uses);
        Self { root, prefix, uses, named: IndexMap::new() }
    }

    fn write(mut self, aliases: &mut String) -> String {
        let root = self.type_of(self.root, 0);
        let mut written = 0;
        while let Some((&reference, name)) = self.named.get_index(written) {
            let (name, target) = (name.clone(), self.target(reference));
            *aliases += &format!("type {name} = {};\n", self.type_of(target, 0));
            written += 1;
        }
        root
    }

    fn target(&self, reference: &str) -> &'a Value {
        subschemas::target(self.root, reference).unwrap_or(&Value::Null)
    }

    fn type_of(&mut self, schema: &'a Value, depth: usize) -> String {
        if *schema == false {
            return "never".into();
        }
        if depth > DEEPEST {
            return "unknown".into();
        }
        let depth = depth + 1;
        let mut parts = vec![self.own_type(schema, depth)];
        parts.extend(schema["$ref"].as_str().map(|reference| self.refer(reference, depth)));
        parts.extend(list(&schema["allOf"]).iter().map(|part| self.type_of(part, depth)));
        for choices in ["anyOf", "oneOf"].map(|keyword| list(&schema[keyword])) {
            parts.push(union(choices.iter().map(|choice| self.type_of(choice, depth))));
        }
        parts.retain(|part| part != "unknown");
        match &parts[..] {
            [] => "unknown".into(),
            [only] => only.clone(),
            _ => parts.iter().map(|part| grouped(part)).collect::<Vec<_>>().join(" & "),
        }
    }

    fn refer(&mut self, reference: &'a str, depth: usize) -> String {
        if self.uses.remove(reference) == Some(1) && reference != "#" {
            return self.type_of(self.target(reference), depth);
        }
        let name = format!("{}{}", self.prefix, self.named.len() + 1);
        self.named.entry(reference).or_insert(name).clone()
    }

    /// As far as the schema says it without other schemas beside it.
    fn own_type(&mut self, schema: &'a Value, depth: usize) -> String {
        if let Some(only) = schema.get("const") {
            return only.to_string();
        }
        if let Some(choices) = schema["enum"].as_array() {
            return union(choices.iter().map(Value::to_string));
        }
        let kinds: IndexSet<_> = match &schema["type"] {
            Value::String(kind) => [kind.as_str()].into(),
            Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).collect(),
            _ if schema["properties"].is_object() => ["object"].into(),
            _ => [].into(),
        };
        union(kinds.into_iter().map(|kind| match kind {
            "string" | "boolean" | "null" | "number" => kind.into(),
            "integer" => "number".into(),
            "array" => self.array(schema, depth),
            "object" => self.object(schema, depth),
            _ => "unknown".into(),
        }))
    }

    fn array(&mut self, schema: &'a Value, depth: usize) -> String {
        let Some(fixed) = schema["prefixItems"].as_array().or(schema["items"].as_array()) else {
            return format!("{}[]", grouped(&self.type_of(&schema["items"], depth)));
        };
        let mut items: Vec<_> = fixed.iter().map(|item| self.type_of(item, depth)).collect();
        if schema["items"].is_object() {
            items.push(format!("...{}[]", grouped(&self.type_of(&schema["items"], depth))));
        }
        format!("[{}]", items.join(", "))
    }

    fn object(&mut self, schema: &'a Value, depth: usize) -> String {
        let required: IndexSet<_> =
            list(&schema["required"]).iter().filter_map(Value::as_str).collect();
        let mut fields = Vec::new();
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let mark = if required.contains(name.as_str()) { "" } else { "?" };
            let name =
                if is_valid_name(name) { name.clone() } else { Value::from(&**name).to_string() };
            fields.push(format!("{}{name}{mark}: {}", notes(field), self.type_of(field, depth)));
        }
        let others = &schema["additionalProperties"];
        if others.is_object() || (*others != false && !schema["properties"].is_object()) {
            fields.push(format!("[key: string]: {}", self.type_of(others, depth)));
        }
        if fields.is_empty() { "{}".into() } else { format!("{{ {} }}", fields.join("; ")) }
    }
}

fn count_references<'a>(schema: &'a Value, uses: &mut HashMap<&'a str, usize>) {
    if let Some(reference) = schema["$ref"].as_str() {
        *uses.entry(reference).or_default() += 1;
    }
    let fields = schema.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(list(schema)).for_each(|inner| count_references(inner, uses));
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn union(types: impl Iterator<Item = String>) -> String {
    let types: IndexSet<_> = types.collect();
    if types.is_empty() || types.contains("unknown") {
        return "unknown".into();
    }
    Vec::from_iter(types).join(" | ")
}

/// Brackets that were not needed do no harm.
fn grouped(inner: &str) -> String {
    if inner.contains(['|', '&']) { format!("({inner})") } else { inner.into() }
}

/// The comment before a field, if there is anything to say.
fn notes(field: &Value) -> String {
    let format = field["format"].as_str().unwrap_or_default();
    let is_number_format =
        ["int", "uint", "float", "double"].iter().any(|it| format.starts_with(it));
    let says_something = |keyword: &str, value: &Value| match keyword {
        "format" => !is_number_format,
        "minimum" => !(is_number_format && *value == 0),
        _ => !value.is_null(),
    };
    let constraints = CONSTRAINTS.into_iter().filter_map(|keyword| {
        let value = field.get(keyword).filter(|value| says_something(keyword, value))?;
        Some(format!("@{keyword} {value}"))
    });
    let description = field["description"].as_str().map(str::to_owned);
    let notes = description.into_iter().chain(constraints).collect::<Vec<_>>().join(" ");
    if notes.trim().is_empty() { String::new() } else { format!("{} ", comment(&notes)) }
}

/// The text can end neither the comment nor the Markdown fence around it.
fn comment(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("/** {} */", line.replace("*/", "*\\/"))
}

#[cfg(test)]
mod tests;
