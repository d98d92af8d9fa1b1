//! Finds a component's exported functions, and names the tool for each.

use std::collections::{HashMap, HashSet};

use wasmtime::{
    Engine,
    component::{
        Component,
        types::{ComponentFunc, ComponentItem},
    },
};

use super::{Export, Skipped, identifier, short_name, unversioned};
use crate::tool::{MAX_NAME_LENGTH, is_valid_name};

/// Far more than a model can be offered. One interface exported under many names makes a small
/// file list a million.
const MOST_EXPORTS: usize = 2000;

/// An export's name is copied for each function in it.
const LONGEST_EXPORT_NAME: usize = 512;

pub(super) struct Function {
    pub export: Export,
    pub ty: ComponentFunc,
    /// Or why it can have none.
    pub tool_name: Result<String, String>,
}

/// The functions that may be tools, and the exports that cannot be whatever their types are.
pub(super) fn functions(engine: &Engine, component: &Component) -> (Vec<Function>, Vec<Skipped>) {
    let mut found = Found::default();
    for (name, export) in component.component_type().exports(engine) {
        match export.ty {
            ComponentItem::ComponentInstance(interface) => {
                interface.exports(engine).for_each(|(f, item)| found.add(Some(name), f, item.ty));
            }
            item => found.add(None, name, item),
        }
    }
    if found.beyond_limit > 0 {
        let reason = format!("only a component's first {MOST_EXPORTS} exports are read");
        found.skipped.push(Skipped::new(None, &format!("{} more", found.beyond_limit), reason));
    }
    let names = tool_names(&found.functions.iter().map(|(export, _)| export).collect::<Vec<_>>());
    let named = found.functions.into_iter().zip(names);
    let functions = named.map(|((export, ty), tool_name)| Function { export, ty, tool_name });
    (functions.collect(), found.skipped)
}

#[derive(Default)]
struct Found {
    functions: Vec<(Export, ComponentFunc)>,
    skipped: Vec<Skipped>,
    beyond_limit: usize,
}

impl Found {
    fn add(&mut self, interface: Option<&str>, name: &str, item: ComponentItem) {
        let reason = match item {
            ComponentItem::Type(_) | ComponentItem::Resource(_) => return,
            _ if self.functions.len() + self.skipped.len() >= MOST_EXPORTS => {
                self.beyond_limit += 1;
                return;
            }
            ComponentItem::ComponentFunc(ty) => match other_purpose(interface, name) {
                Some(reason) => reason,
                None => {
                    let interface = interface.map(String::from);
                    self.functions.push((Export { interface, function: name.into() }, ty));
                    return;
                }
            },
            ComponentItem::Component(_) => {
                "it is a definition, as in a WIT package, with no code to run; \
                 build a component that implements it"
            }
            ComponentItem::ComponentInstance(_) => "it is an interface inside an interface",
            ComponentItem::Module(_) | ComponentItem::CoreFunc(_) => "it is core WebAssembly",
        };
        self.skipped.push(Skipped::new(interface, name, reason));
    }
}

/// Why a function is no tool, where its name is enough to tell.
fn other_purpose(interface: Option<&str>, function: &str) -> Option<&'static str> {
    if interface.unwrap_or_default().len() + function.len() > LONGEST_EXPORT_NAME {
        return Some("its name is too long");
    }
    Some(match (interface.map(unversioned), function) {
        (Some("wasi:cli/run"), _) => {
            "it starts a command-line program; build a library that exports each tool as a function"
        }
        (Some("wasi:http/incoming-handler" | "wasi:http/handler"), _) => {
            "it serves HTTP requests; build a library that exports each tool as a function"
        }
        // The first is left in every component that componentize-py makes.
        (Some("exports"), "init") | (None, "wizer-initialize") => {
            "its toolchain calls it while building"
        }
        _ if function.starts_with('[') => {
            "it belongs to a resource, and no resource outlives a call"
        }
        _ => return None,
    })
}

/// Gives each function the shortest name that no other claims: its own, then with its interface,
/// then with its package too. A version is never part of a name.
fn tool_names(exports: &[&Export]) -> Vec<Result<String, String>> {
    let choices: Vec<[String; 3]> = exports.iter().map(|export| choices(export)).collect();
    let mut claims = HashMap::<&str, usize>::new();
    for name in choices.iter().flat_map(HashSet::<&String>::from_iter) {
        *claims.entry(name).or_default() += 1;
    }
    let mut taken = HashSet::new();
    let choose = |choices: &[String; 3]| {
        let [.., longest] = choices;
        let name = choices.iter().find(|name| claims[name.as_str()] == 1).unwrap_or(longest);
        if !is_valid_name(name) {
            Err(format!("a tool's name is at most {MAX_NAME_LENGTH} letters, digits and `_`"))
        } else if !taken.insert(name.clone()) {
            Err(format!("an earlier export is already the tool `{name}`"))
        } else {
            Ok(name.clone())
        }
    };
    choices.iter().map(choose).collect()
}

fn choices(export: &Export) -> [String; 3] {
    let function = identifier(&export.function);
    let within = |scope: &str| format!("{}_{function}", identifier(scope).replace([':', '/'], "_"));
    match export.interface.as_deref() {
        Some(path) => [function.clone(), within(short_name(path)), within(unversioned(path))],
        None => std::array::from_fn(|_| function.clone()),
    }
}
