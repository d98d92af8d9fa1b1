//! The shape of a Wassette policy file. Any section may be absent or `null`.
//!
//! Wassette ignores unknown keys. Under `permissions` they are errors here: each may be a rule.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub(super) struct Policy {
    pub version: String,
    /// Required, though it may be empty.
    #[serde(deserialize_with = "Option::deserialize")]
    pub permissions: Option<Permissions>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Permissions {
    pub storage: Option<Rules<Storage>>,
    pub network: Option<Rules<Network>>,
    pub environment: Option<Rules<Variable>>,
    pub resources: Option<Resources>,
    pub ipc: Value,
    pub runtime: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rules<T> {
    allow: Option<Vec<T>>,
    deny: Option<Vec<T>>,
}

impl<T> Default for Rules<T> {
    fn default() -> Self {
        Self { allow: None, deny: None }
    }
}

impl<T> Rules<T> {
    /// What is allowed, and what is denied.
    pub(super) fn lists(self) -> [Vec<T>; 2] {
        [self.allow, self.deny].map(Option::unwrap_or_default)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Storage {
    pub uri: String,
    #[serde(default)]
    pub access: Vec<Access>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Access {
    Read,
    Write,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Network {
    pub host: Option<String>,
    pub cidr: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Variable {
    pub key: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Resources {
    pub limits: Option<Limits>,
    pub memory: Option<Value>,
    pub cpu: Value,
    pub io: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Limits {
    pub memory: Option<Value>,
    pub cpu: Value,
}
