//! Turns what a server lists into tools of ours, one at a time, so that an odd one costs only
//! itself.

use std::{
    collections::{HashMap, HashSet},
    time::Instant,
};

use anyhow::Result;
use indexmap::IndexMap;
use regex::RegexSet;
use serde_json::Value;

use super::repair;
use crate::{
    digest,
    error::usage,
    text::{did_you_mean, one_line, shorten},
    tool::{Callers, MAX_NAME_LENGTH, ToolSpec},
};

const LONGEST_DESCRIPTION: usize = 16 << 10;
const HASH_DIGITS: usize = 8;

#[derive(Default)]
pub(super) struct Catalog {
    pub tools: Vec<ToolSpec>,
    /// The server's own name for each of ours.
    pub originals: HashMap<String, String>,
    /// Each goes on from "MCP server `name`".
    pub warnings: Vec<String>,
}

impl Catalog {
    /// Takes the tools that `wanted` names. It fails if one of its entries names none.
    pub fn new(
        server: &str,
        wanted: &[String],
        listed: &[Value],
        deadline: Instant,
    ) -> Result<Self> {
        let mut catalog = Self::default();
        let listed = catalog.by_name(listed);
        let taken = select(server, wanted, listed.keys().copied().collect())?;
        // Names are given over the whole list, so that editing `tools` renames nothing.
        let mut uses = HashMap::<String, usize>::new();
        for original in listed.keys() {
            *uses.entry(plain_name(server, original)).or_default() += 1;
        }
        for original in taken {
            let name = our_name(server, original, &uses);
            if let Err(why) = catalog.add(name, original, listed[original], deadline) {
                let (original, why) = (shorten(original, 200), shorten(&why, 300));
                catalog.warnings.push(format!("has a tool `{original}` that is left out: {why}"));
            }
        }
        if listed.is_empty() {
            catalog.warnings.push("lists no tools".into());
        }
        Ok(catalog)
    }

    fn by_name<'a>(&mut self, listed: &'a [Value]) -> IndexMap<&'a str, &'a Value> {
        let mut tools = IndexMap::new();
        for tool in listed {
            match tool["name"].as_str() {
                None | Some("") => {
                    self.warnings.push("has a tool with no name; it is left out".into())
                }
                Some(name) if tools.contains_key(name) => {
                    let name = shorten(name, 200);
                    self.warnings.push(format!("lists `{name}` twice; the second is left out"));
                }
                Some(name) => _ = tools.insert(name, tool),
            }
        }
        tools
    }

    fn add(
        &mut self,
        name: String,
        original: &str,
        tool: &Value,
        deadline: Instant,
    ) -> Result<(), String> {
        if self.originals.contains_key(&name) {
            return Err(format!("another tool is already called `{name}`"));
        }
        let input = repair::input(&tool["inputSchema"], deadline)
            .map_err(|why| format!("its input schema is beyond repair: {why}"))?;
        let output = Some(&tool["outputSchema"]).filter(|schema| !schema.is_null());
        let output =
            output.map(|it| repair::output(it, deadline)).transpose().unwrap_or_else(|why| {
                let why = shorten(&why, 300);
                self.warnings
                    .push(format!("gives `{name}` an output schema that is ignored: {why}"));
                None
            });
        let description = tool["description"].as_str().or(tool["title"].as_str());
        let description = shorten(description.unwrap_or_default(), LONGEST_DESCRIPTION).into();
        self.originals.insert(name.clone(), original.into());
        let (callers, needs) = (Callers::ANY, Vec::new());
        self.tools.push(ToolSpec { name, description, input, output, callers, needs });
        Ok(())
    }
}

/// Those of `names` that are not in a server's list.
pub(super) fn missing<'a>(
    names: impl Iterator<Item = &'a String>,
    listed: &[Value],
) -> Vec<&'a String> {
    let listed: HashSet<_> = listed.iter().filter_map(|tool| tool["name"].as_str()).collect();
    names.filter(|name| !listed.contains(name.as_str())).collect()
}

fn select<'a>(server: &str, wanted: &[String], listed: Vec<&'a str>) -> Result<Vec<&'a str>> {
    let pattern = |entry: &String| format!("(?s)^{}$", regex::escape(entry).replace(r"\*", ".*"));
    let patterns = RegexSet::new(wanted.iter().map(pattern))?;
    let used: HashSet<_> = listed.iter().flat_map(|name| patterns.matches(name)).collect();
    let unused = wanted.iter().zip(0..).find(|(entry, at)| !used.contains(at) && *entry != "*");
    if let Some((entry, _)) = unused {
        let cure = did_you_mean(entry, listed.iter().copied())
            .unwrap_or_else(|| format!("it lists: {}", listed.join(", ")));
        let cause = format!("MCP server `{server}` has no tool `{entry}`, which `tools` names");
        return Err(usage(cause, one_line(&shorten(&cure, 2_000))));
    }
    Ok(listed.into_iter().filter(|name| patterns.is_match(name)).collect())
}

fn identifier(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

pub(crate) fn plain_name(server: &str, original: &str) -> String {
    let lead = if server.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    identifier(&format!("{lead}{server}_{original}"))
}

/// Of tools whose plain names clash, the one that needed no change keeps it. The others, and any
/// that is too long, end in a hash of the original, so the order of the list plays no part.
fn our_name(server: &str, original: &str, uses: &HashMap<String, usize>) -> String {
    let mut name = plain_name(server, original);
    let clashes = uses[&name] > 1 && identifier(original) != original;
    if clashes || name.len() > MAX_NAME_LENGTH {
        name.truncate(MAX_NAME_LENGTH - HASH_DIGITS - 1);
        let hash = digest::hex(format!("{server}\0{original}"));
        name = format!("{name}_{}", &hash[..HASH_DIGITS]);
    }
    name
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::tool::is_valid_name;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..crate::seeded() })]
        #[test]
        fn every_tool_gets_a_valid_name_of_its_own_in_any_order(
            server in "[a1é-]{1,70}",
            names in prop::collection::hash_set("[a_.é-]{1,3}|a{60}[a.]{9}", 1..12),
        ) {
            let mut listed: Vec<_> = names.iter().map(|name| json!({ "name": name })).collect();
            let never = Instant::now() + crate::config::LimitsConfig::LONGEST_TIMEOUT;
            let named = |listed: &[Value]| Catalog::new(&server, &["*".into()], listed, never).unwrap().originals;
            let forwards = named(&listed);
            prop_assert_eq!(forwards.len(), names.len());
            prop_assert!(forwards.keys().all(|name| is_valid_name(name)));
            listed.reverse();
            prop_assert_eq!(forwards, named(&listed));
        }
    }
}
