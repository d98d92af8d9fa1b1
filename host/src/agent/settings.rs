//! Checks a run's settings, and fills them in from the configuration.

use std::{collections::HashSet, fs, sync::Arc};

use anyhow::Result;
use serde_json::Value;

use super::wire;
use crate::{
    config::{ModelConfig, Settings},
    error::usage,
    program, search, text,
    tool::{Schema, Tool, json},
};

pub(super) fn check(settings: &Settings, tools: &[Arc<Tool>]) -> Result<()> {
    let values = settings.functions.iter().chain(&settings.output_schema);
    // Settings are stored, and JSON that nests too deeply could not be read back.
    for value in values.chain(settings.extra.0.values()) {
        json::settle(&value.to_string())
            .map_err(|error| usage(format!("a setting is {error}"), "flatten it"))?;
    }
    let mut names = HashSet::from([program::TOOL_NAME, search::TOOL_NAME]);
    for function in &settings.functions {
        let Some(name) = function["name"].as_str().filter(|_| function["type"] == "function")
        else {
            let cure = "give each a `name`, and `function` as its `type`";
            return Err(usage("only function tools can be declared for a run", cure));
        };
        let spelt = wire::function_name(name);
        if spelt != name {
            let cause = "a function's name is 1 to 128 ASCII letters, digits, `_` and `-`";
            return Err(usage(cause, format!("use one such as `{spelt}`")));
        }
        if !names.insert(name) || tools.iter().any(|tool| tool.spec.name == name) {
            return Err(usage(format!("there is already a tool named `{name}`"), "rename yours"));
        }
    }
    Ok(())
}

/// A run's settings, with the configuration's where they are silent.
pub(super) fn configured(settings: Settings, config: &ModelConfig) -> Result<Settings> {
    let file = config.output_schema.as_ref().filter(|_| settings.output_schema.is_none());
    Ok(settings.or(Settings {
        instructions: config.instructions.clone(),
        reasoning_effort: config.reasoning_effort.clone(),
        max_output_tokens: config.max_output_tokens,
        output_schema: file.map(|path| read_schema(path)).transpose()?,
        extra: config.extra.clone(),
        ..Settings::default()
    }))
}

pub(crate) fn read_schema(path: &std::path::Path) -> Result<Value> {
    let read = || anyhow::Ok(serde_json::from_str(&text::decode(&fs::read(path)?)?)?);
    read().map_err(|error| {
        let cause = format!("cannot read the output schema `{}`: {error}", path.display());
        usage(cause, "name a file that holds a JSON Schema")
    })
}

pub(super) fn answer_schema(settings: &Settings) -> Result<Option<Schema>> {
    let schema = settings.output_schema.clone().map(Schema::new).transpose();
    schema.map_err(|why| usage(format!("the output schema is not valid: {why}"), "correct it"))
}
