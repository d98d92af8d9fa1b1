//! A plugin's account of its tools, checked and in the form that is cached.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::functions::{Export, Skipped};
use crate::{
    text::shorten,
    tool::{Callers, MAX_NAME_LENGTH, Need, Schema, ToolSpec, is_valid_name, wrap},
};

#[derive(Serialize, Deserialize)]
pub(super) struct Description {
    pub tools: Vec<Described>,
    pub skipped: Vec<Skipped>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Described {
    pub spec: ToolSpec,
    /// None in the `ptc:tool` world.
    pub export: Option<Export>,
    /// Its result goes inside `{"result": …}`, even when it happens to be an object.
    pub wrapped: bool,
}

/// A tool as a plugin of either form declares it, with nothing checked.
pub(super) struct Declared {
    pub name: String,
    pub description: String,
    pub input: Value,
    pub output: Option<Value>,
    pub callers: Callers,
    pub needs: Vec<Need>,
    pub export: Option<Export>,
}

impl Declared {
    pub fn check(self) -> Result<Described, String> {
        let Self { name, description, input, output, callers, needs, export } = self;
        if !is_valid_name(&name) {
            return Err(format!(
                "the tool name `{}` is not up to {MAX_NAME_LENGTH} letters, digits and \
                 underscores, with no digit first",
                shorten(&name, 100)
            ));
        }
        if !wrap::is_object(&input) && !wrap::is_anything(&input) {
            return Err(format!("the input schema of `{name}` is not of type `object`"));
        }
        let output = output.filter(|schema| !wrap::is_anything(schema));
        let wrapped = output.as_ref().is_some_and(|schema| !wrap::is_object(schema));
        let output = output.map(|schema| if wrapped { wrap::schema(schema) } else { schema });
        let compile = |mut schema: Value| {
            if !schema.is_object() {
                schema = serde_json::json!({});
            }
            // Services and MCP clients look for this at the root.
            schema["type"] = "object".into();
            Schema::new(schema).map_err(|why| format!("a schema of `{name}` is not valid: {why}"))
        };
        let (input, output) = (compile(input)?, output.map(compile).transpose()?);
        let spec = ToolSpec { name, description, input, output, callers, needs };
        Ok(Described { spec, export, wrapped })
    }
}
