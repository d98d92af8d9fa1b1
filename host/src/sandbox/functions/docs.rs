//! WIT comments, from a component's `package-docs` section.
//!
//! The section files a type's comments under its name, but a function's type at run time has no
//! names for types, only for their members. So a type is recognised by its members, and where two
//! could be meant, neither one's comments are used. Docs that cannot be read are no docs.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use wasmparser::{
    Parser, Payload, ValidPayload, Validator, WasmFeatures,
    component_types::{ComponentAnyTypeId, ComponentDefinedType, ComponentEntityType},
    types::Types,
};

use super::short_name;
use crate::text::shorten;

const LARGEST_SECTION: usize = 4 << 20;

/// Of a function's comment, or of its interface's, which every tool in it repeats.
const LONGEST_DESCRIPTION: usize = 4 << 10;

/// Of member names, since one large type can be exported under any number of names.
const MOST_BYTES_INDEXED: usize = 8 << 20;

/// Types with the same members, beyond which none is looked for.
const MOST_LOOKALIKES: usize = 64;

#[derive(Default)]
pub(super) struct Docs {
    /// By interface. What the world itself holds is under the empty name.
    scopes: HashMap<String, Scope>,
    /// The component's named types, by their members.
    types: HashMap<String, Vec<TypeName>>,
}

struct TypeName {
    scope: String,
    name: String,
}

#[derive(Deserialize)]
struct Package {
    #[serde(default)]
    worlds: IndexMap<String, World>,
    #[serde(default)]
    interfaces: HashMap<String, Scope>,
}

/// The first version of the section does not tell exports from imports.
#[derive(Default, Deserialize)]
#[serde(default)]
struct World {
    types: HashMap<String, TypeDocs>,
    funcs: HashMap<String, FunctionDocs>,
    func_exports: HashMap<String, FunctionDocs>,
    interfaces: HashMap<String, Scope>,
    interface_exports: HashMap<String, Scope>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scope {
    docs: Option<String>,
    funcs: HashMap<String, FunctionDocs>,
    types: HashMap<String, TypeDocs>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum FunctionDocs {
    Bare(Option<String>),
    Keyed { docs: Option<String> },
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TypeDocs {
    docs: Option<String>,
    items: HashMap<String, String>,
}

impl TypeDocs {
    pub(super) fn text(&self) -> Option<&str> {
        self.docs.as_deref()
    }

    pub(super) fn member(&self, name: &str) -> Option<&str> {
        self.items.get(name).map(String::as_str)
    }
}

impl Docs {
    pub(super) fn read(component: &[u8]) -> Self {
        let Some(Package { worlds, interfaces: mut scopes }) = section(component) else {
            return Self::default();
        };
        let mut own = Scope::default();
        // A component does not say which world it implements. Reversed, the first to speak wins.
        for world in worlds.into_values().rev() {
            own.types.extend(world.types);
            own.funcs.extend(world.funcs.into_iter().chain(world.func_exports));
            scopes.extend(world.interfaces.into_iter().chain(world.interface_exports));
        }
        scopes.insert(String::new(), own);
        Self { scopes, types: named_types(component).unwrap_or_default() }
    }

    /// The function's comment, then its interface's.
    pub(super) fn function(&self, interface: Option<&str>, name: &str) -> Option<String> {
        let scope = self.scopes.get(interface.unwrap_or_default())?;
        let own = scope.funcs.get(name).and_then(|docs| match docs {
            FunctionDocs::Bare(docs) | FunctionDocs::Keyed { docs } => docs.as_ref(),
        });
        let comments = own.into_iter().chain(&scope.docs);
        let comments: Vec<_> = comments.map(|text| shorten(text, LONGEST_DESCRIPTION)).collect();
        (!comments.is_empty()).then(|| comments.join("\n\n"))
    }

    /// The comments on the type with these members, as a function in `interface` means it.
    pub(super) fn of_type(&self, interface: Option<&str>, members: &[&str]) -> Option<&TypeDocs> {
        let all = self.types.get(&members.join(" ")).filter(|all| all.len() <= MOST_LOOKALIKES)?;
        let near: Vec<_> =
            all.iter().filter(|ty| ty.scope == interface.unwrap_or_default()).collect();
        let visible = if near.is_empty() { all.iter().collect() } else { near };
        let name = &visible.first()?.name;
        if visible.iter().any(|ty| ty.name != *name) {
            return None;
        }
        let docs = |ty: &TypeName| self.scopes.get(&ty.scope)?.types.get(&ty.name);
        // A type brought in with `use` keeps its name, and its comments stay where it is defined.
        let elsewhere = || only(all.iter().filter(|ty| ty.name == *name).filter_map(docs));
        only(visible.iter().copied().filter_map(docs)).or_else(elsewhere)
    }
}

/// The one that all of these are.
fn only<'a>(mut docs: impl Iterator<Item = &'a TypeDocs>) -> Option<&'a TypeDocs> {
    let first = docs.next()?;
    docs.all(|other| std::ptr::eq(first, other)).then_some(first)
}

/// The first in the file: a version byte, then JSON.
fn section(component: &[u8]) -> Option<Package> {
    let mut payloads = Parser::new(0).parse_all(component).map_while(Result::ok);
    let section = payloads.find_map(|payload| match payload {
        Payload::CustomSection(section) if section.name() == "package-docs" => Some(section.data()),
        _ => None,
    })?;
    match section {
        [0 | 1, json @ ..] if json.len() <= LARGEST_SECTION => serde_json::from_slice(json).ok(),
        _ => None,
    }
}

fn named_types(component: &[u8]) -> Option<HashMap<String, Vec<TypeName>>> {
    let (types, names) = outline(component)?;
    let mut index = HashMap::<String, Vec<TypeName>>::new();
    let mut bytes_left = MOST_BYTES_INDEXED;
    let mut add = |scope: &str, name: &str, item: &ComponentEntityType| {
        let Some(members) = members(&types, item) else { return Some(()) };
        let bytes: usize = members.iter().chain(&[scope, name]).map(|name| name.len() + 1).sum();
        bytes_left = bytes_left.checked_sub(bytes)?;
        let named = TypeName { scope: scope.into(), name: name.into() };
        index.entry(members.join(" ")).or_default().push(named);
        Some(())
    };
    for name in names {
        let items = [types.component_item_for_import(name), types.component_item_for_export(name)];
        for item in items.into_iter().flatten() {
            match &item.ty {
                ComponentEntityType::Instance(interface) => {
                    let scope = short_name(name);
                    let mut exports = types[*interface].exports.iter();
                    exports.try_for_each(|(name, item)| add(scope, name, &item.ty))?;
                }
                item => add("", name, item)?,
            }
        }
    }
    Some(index)
}

/// The component's types, and every name that it or a part of it imports or exports.
fn outline(component: &[u8]) -> Option<(Types, IndexSet<&str>)> {
    let mut validator = Validator::new_with_features(WasmFeatures::all());
    let (mut outermost, mut names) = (None, IndexSet::new());
    for payload in Parser::new(0).parse_all(component) {
        let payload = payload.ok()?;
        if let ValidPayload::End(types) = validator.payload(&payload).ok()? {
            outermost = Some(types);
        }
        match payload {
            Payload::ComponentImportSection(imports) => {
                names.extend(imports.into_iter().flatten().map(|import| import.name.name));
            }
            Payload::ComponentExportSection(exports) => {
                names.extend(exports.into_iter().flatten().map(|export| export.name.name));
            }
            _ => {}
        }
    }
    Some((outermost?, names))
}

fn members<'a>(types: &'a Types, item: &ComponentEntityType) -> Option<Vec<&'a str>> {
    let ComponentEntityType::Type { referenced: ComponentAnyTypeId::Defined(id), .. } = item else {
        return None;
    };
    Some(match &types[*id] {
        ComponentDefinedType::Record(record) => record.fields.keys().map(|n| n.as_str()).collect(),
        ComponentDefinedType::Variant(variant) => {
            variant.cases.keys().map(|n| n.as_str()).collect()
        }
        ComponentDefinedType::Enum(names) | ComponentDefinedType::Flags(names) => {
            names.iter().map(|name| name.as_str()).collect()
        }
        _ => return None,
    })
}
