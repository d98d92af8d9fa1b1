//! Reads a test file, and refuses one that would check less than it seems to.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::Path,
};

use anyhow::Result;
use serde::{Deserialize, de::IgnoredAny};

use super::assertions::Assertions;
use crate::{
    error::usage,
    text::{decode, did_you_mean},
};

const FORM: &str =
    r#"write {"tests": [{"id": "…", "prompt": "…", "assertions": {"contains_any": ["…"]}}]}"#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "$schema")]
    _schema: Option<IgnoredAny>,
    #[serde(rename = "description")]
    _description: Option<IgnoredAny>,
    tests: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Test {
    pub id: String,
    pub description: Option<String>,
    pub prompt: String,
    #[serde(default)]
    pub assertions: Assertions,
    pub save_response_id_as: Option<String>,
    use_previous_response_id: Option<String>,
    /// The position of the test whose conversation this one continues.
    #[serde(skip)]
    pub follows: Option<usize>,
}

pub(super) fn read(path: &Path) -> Result<Vec<Test>> {
    let name = path.display();
    let bytes = fs::read(path).map_err(|error| {
        usage(format!("cannot read `{name}`: {error}"), "name a JSON test file")
    })?;
    let File { mut tests, .. } = serde_json::from_str(&decode(&bytes)?)
        .map_err(|error| usage(format!("{name}: {error}"), FORM))?;
    if tests.is_empty() {
        return Err(usage(format!("{name} has no tests"), FORM));
    }
    let (mut ids, mut saved) = (HashSet::new(), HashMap::new());
    for (position, test) in tests.iter_mut().enumerate() {
        let fault =
            |why: &str, cure: &str| usage(format!("{name}: test `{}` {why}", test.id), cure);
        if !ids.insert(test.id.clone()) {
            return Err(fault("appears twice", "give each test an `id` of its own"));
        }
        if test.prompt.trim().is_empty() {
            return Err(fault("has an empty prompt", "write what to ask"));
        }
        if test.assertions.has_empty_text() {
            return Err(fault("looks for an empty text, which every answer has", "remove it"));
        }
        if let Some(label) = &test.use_previous_response_id {
            test.follows = Some(*saved.get(label).ok_or_else(|| {
                let cure = "give an earlier test that name in `save_response_id_as`";
                fault(&format!("continues from `{label}`, which nothing has saved"), cure)
            })?);
        }
        saved.extend(test.save_response_id_as.clone().map(|label| (label, position)));
    }
    Ok(tests)
}

/// The positions of the tests named in `only` and of those that they follow, or of all.
pub(super) fn select(tests: &[Test], only: &[String]) -> Result<Vec<usize>> {
    let mut chosen = vec![only.is_empty(); tests.len()];
    for id in only {
        let position = tests.iter().position(|test| test.id == *id).ok_or_else(|| {
            let cure = did_you_mean(id, tests.iter().map(|test| &*test.id))
                .unwrap_or_else(|| "give a test's `id`".into());
            usage(format!("there is no test `{id}`"), cure)
        })?;
        chain(tests, position).into_iter().for_each(|position| chosen[position] = true);
    }
    Ok((0..tests.len()).filter(|position| chosen[*position]).collect())
}

/// The tests of the conversation that ends with the one at `last`, in order.
pub(super) fn chain(tests: &[Test], last: usize) -> Vec<usize> {
    let mut chain: Vec<_> = std::iter::successors(Some(last), |at| tests[*at].follows).collect();
    chain.reverse();
    chain
}
