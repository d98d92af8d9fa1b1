//! The second form of plugin: any component, whose exported functions are its tools.
//!
//! This module turns WIT types into JSON Schema and WIT values into JSON and back. It runs no
//! guest. The types are the guest's to choose, so every walk over them has a budget.

mod docs;
mod exports;
mod from_json;
mod schema;
mod to_json;

use serde::{Deserialize, Serialize};
use wasmtime::{Engine, component::Component};

use self::{docs::Docs, exports::Function, schema::Schemas};
pub(super) use self::{from_json::parameters, to_json::result};
use super::description::{Declared, Description};
use crate::{text::shorten, tool::Callers};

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

impl Skipped {
    fn new(interface: Option<&str>, name: &str, reason: impl Into<String>) -> Self {
        let name = shorten(name, 200);
        let function = match interface {
            Some(interface) => format!("{}#{name}", shorten(interface, 200)),
            None => name.into(),
        };
        Self { function, reason: reason.into() }
    }
}

pub(super) fn describe(engine: &Engine, component: &Component, bytes: &[u8]) -> Description {
    let (functions, mut skipped) = exports::functions(engine, component);
    let docs = Docs::read(bytes);
    let mut schemas = Schemas::new(&docs);
    let mut tools = Vec::new();
    for function in functions {
        match declare(&function, &docs, &mut schemas).and_then(Declared::check) {
            Ok(tool) => tools.push(tool),
            Err(reason) => {
                let Export { interface, function } = function.export;
                skipped.push(Skipped::new(interface.as_deref(), &function, reason));
            }
        }
    }
    Description { tools, skipped }
}

fn declare(function: &Function, docs: &Docs, schemas: &mut Schemas) -> Result<Declared, String> {
    let name = function.tool_name.clone()?;
    let interface = function.export.interface.as_deref().map(short_name);
    let (input, output) = schemas.of_function(&function.ty, interface)?;
    let undocumented = || match interface {
        Some(interface) => format!("The `{name}` function of `{}`.", shorten(interface, 200)),
        None => format!("The `{name}` function."),
    };
    Ok(Declared {
        description: docs
            .function(interface, &function.export.function)
            .unwrap_or_else(undocumented),
        input,
        output: Some(output),
        export: Some(function.export.clone()),
        callers: Callers::ANY,
        needs: Vec::new(),
        name,
    })
}

/// A WIT name as a JavaScript identifier. WIT has no `_`, so distinct names stay distinct.
fn identifier(name: &str) -> String {
    name.replace('-', "_")
}

/// `acme:shop/orders@1.2.3` without its version.
fn unversioned(interface: &str) -> &str {
    interface.split_once('@').map_or(interface, |(path, _)| path)
}

/// The `orders` of `acme:shop/orders@1.2.3`.
fn short_name(interface: &str) -> &str {
    let path = unversioned(interface);
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
