//! The tools of this plugin, which `#[tool]` registers at link time.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::{Result, ToolError, schema::output_schema};

pub struct Tool {
    pub name: &'static str,
    pub docs: &'static str,
    pub callers: Callers,
    pub needs: &'static [Need],
    /// Functions, so that a call builds no schema.
    pub input_schema: fn() -> Value,
    pub output_schema: fn() -> Option<Value>,
    pub run: fn(&str) -> Result<String>,
}

inventory::collect!(Tool);

pub enum Callers {
    Any,
    Direct,
    Programmatic,
}

pub struct Need {
    pub access: Access,
    pub reason: &'static str,
}

pub enum Access {
    Folder { at: Option<&'static str>, write: bool },
    Http { origin: Option<&'static str>, methods: &'static [&'static str] },
    Env(&'static str),
    Secret(&'static str),
}

impl Tool {
    /// By name, since the linker's order is arbitrary.
    pub(crate) fn all() -> Vec<&'static Self> {
        let mut tools: Vec<_> = inventory::iter::<Self>().collect();
        tools.sort_unstable_by_key(|tool| tool.name);
        tools
    }

    pub(crate) fn call(name: &str, arguments: &str) -> Result<String> {
        match inventory::iter::<Self>().find(|tool| tool.name == name) {
            Some(tool) => (tool.run)(arguments),
            None => crate::bail!("this plugin has no tool `{name}`"),
        }
    }

    pub(crate) fn description(&self) -> String {
        let lines = self.docs.lines().map(|line| line.strip_prefix(' ').unwrap_or(line));
        lines.collect::<Vec<_>>().join("\n").trim().to_owned()
    }
}

/// Handles a function's return type. A `Result` can be serialised like any value, so one trait
/// cannot tell them apart; Rust's preference for inherent functions over a trait's can.
pub struct Returns<R>(PhantomData<R>);

impl<T: Serialize + JsonSchema, E: Into<ToolError>> Returns<Result<T, E>> {
    pub fn schema() -> Option<Value> {
        output_schema::<T>()
    }

    pub fn write(returned: Result<T, E>) -> Result<String> {
        <Returns<T> as Infallible<T>>::write(returned.map_err(Into::into)?)
    }
}

pub trait Infallible<T: Serialize + JsonSchema> {
    fn schema() -> Option<Value> {
        output_schema::<T>()
    }

    fn write(returned: T) -> Result<String> {
        Ok(serde_json::to_string(&returned)?)
    }
}

impl<T: Serialize + JsonSchema> Infallible<T> for Returns<T> {}
