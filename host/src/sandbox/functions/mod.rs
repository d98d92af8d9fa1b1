//! The second form of plugin: any component, whose exported functions are its tools.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wasmtime::{
    Engine,
    component::{Component, Val, types::ComponentFunc},
};

use crate::tool::{ToolFailure, ToolSpec};

/// Where a function is among a component's exports.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Export {
    pub interface: Option<String>,
    pub function: String,
}

/// An exported function that cannot be a tool.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Skipped {
    pub function: String,
    pub reason: String,
}

/// Output schemas describe the bare value: the caller wraps whatever is not an object.
pub(super) fn describe(
    _engine: &Engine,
    _component: &Component,
    _bytes: &[u8],
) -> (Vec<(ToolSpec, Export)>, Vec<Skipped>) {
    unimplemented!()
}

/// The parameters for arguments that fit the schema.
pub(super) fn parameters(_ty: &ComponentFunc, _arguments: &Value) -> Result<Vec<Val>, ToolFailure> {
    unimplemented!()
}

/// The function's result as JSON text. A `result`'s error is `failed`.
pub(super) fn result(
    _ty: &ComponentFunc,
    _results: &[Val],
    _limit: usize,
) -> Result<String, ToolFailure> {
    unimplemented!()
}
