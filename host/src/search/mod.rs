//! Ranked search over tools, so that a model loads only the definitions that it needs.
//!
//! It is given only what is offered, so it cannot find a hidden tool.

mod index;

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use self::index::Index;
use crate::{
    config::{SearchConfig, SearchMode},
    program,
    tool::{Callers, FailureCode, Outcome, Output, Schema, Tool, ToolFailure, ToolSpec},
};

/// The function tool through which a model searches.
pub(crate) const TOOL_NAME: &str = "search_tools";

const USUAL_MATCHES: usize = 5;
const MOST_MATCHES: usize = 20;
const LONGEST_QUERY: usize = 2_000;
/// The description is in every request, so it must not grow with the catalog.
const MOST_SOURCES_NAMED: usize = 40;

/// Whether definitions should load on demand.
pub(crate) fn is_on(config: &SearchConfig, tools: &[Arc<Tool>]) -> bool {
    let size = |spec: &ToolSpec| {
        let schemas = spec.output.iter().chain([&spec.input]).map(|s| s.json().get().len());
        (spec.name.len() + spec.description.len() + schemas.sum::<usize>()) as u64
    };
    match config.mode {
        SearchMode::Auto => {
            tools.iter().map(|tool| size(&tool.spec)).sum::<u64>() > config.threshold.as_u64()
        }
        SearchMode::On => !tools.is_empty(),
        SearchMode::Off => false,
    }
}

/// Searches one set of tools. The index is built at the first query.
pub(crate) struct Search {
    tools: Vec<Arc<Tool>>,
    index: OnceLock<Index>,
}

#[derive(Deserialize)]
struct Query {
    /// OpenAI's examples of a client's search call it `goal`, and models have learnt that.
    #[serde(alias = "goal")]
    query: String,
    limit: Option<usize>,
}

impl Search {
    pub fn new(tools: &[Arc<Tool>]) -> Self {
        Self { tools: tools.to_vec(), index: OnceLock::new() }
    }

    /// The spec of `search_tools`. It says what there is to find.
    pub fn spec(&self) -> ToolSpec {
        let input = json!({
            "type": "object",
            "properties": {
                "query": {
                    "type": "string",
                    "description": "Keywords for what you want done, or exact tool names.",
                },
                "limit": {
                    "type": "integer",
                    "minimum": 1,
                    "maximum": MOST_MATCHES,
                    "description": format!("How many tools to return; {USUAL_MATCHES} if absent."),
                },
            },
            "required": ["query"],
            "additionalProperties": false,
        });
        ToolSpec {
            name: TOOL_NAME.into(),
            description: format!(
                "Finds tools and returns their definitions, best match first. Search before you \
                 say that something cannot be done, and before you call a tool that you have not \
                 seen. There are {} tools, from: {}.",
                self.tools.len(),
                self.sources(),
            ),
            input: Schema::new(input).expect("the schema is a constant"),
            output: None,
            callers: Callers { direct: true, programmatic: false },
            needs: Vec::new(),
        }
    }

    fn sources(&self) -> String {
        let mut counts = IndexMap::<&str, usize>::new();
        for tool in &self.tools {
            *counts.entry(&tool.source.name).or_default() += 1;
        }
        let named = counts.iter().take(MOST_SOURCES_NAMED);
        let mut named: Vec<_> = named.map(|(name, count)| format!("{name} ({count})")).collect();
        if counts.len() > named.len() {
            named.push(format!("and {} more", counts.len() - named.len()));
        }
        named.join(", ")
    }

    /// The best matches for a call's arguments. The same query always gives the same list.
    pub fn find(&self, arguments: &str) -> Result<Vec<Arc<Tool>>, ToolFailure> {
        let invalid = |why: String| {
            FailureCode::InvalidArguments.because(format!(r#"{why}; send {{"query": "keywords"}}"#))
        };
        let Query { query, limit } =
            serde_json::from_str(arguments).map_err(|error| invalid(error.to_string()))?;
        if query.len() > LONGEST_QUERY {
            return Err(invalid(format!("the query is longer than {LONGEST_QUERY} bytes")));
        }
        let ranked = self.index.get_or_init(|| Index::new(&self.tools)).rank(&query);
        let limit = limit.unwrap_or(USUAL_MATCHES).clamp(1, MOST_MATCHES);
        Ok(ranked.take(limit).map(|position| self.tools[position].clone()).collect())
    }
}

/// The result of a search that found `tools`. With `programs`, it shows how a program calls each.
pub(crate) fn answer(tools: &[Arc<Tool>], programs: bool) -> Outcome {
    let define = |tool: &Arc<Tool>| {
        let spec = &tool.spec;
        if programs && spec.callers.programmatic {
            json!({ "name": spec.name, "declaration": program::declaration(spec) })
        } else {
            json!({ "name": spec.name, "description": spec.description, "parameters": spec.input })
        }
    };
    let mut answer = json!({ "tools": tools.iter().map(define).collect::<Value>() });
    if tools.is_empty() {
        answer["hint"] = "Nothing matched. Try other words, or the name of a source.".into();
    }
    Output::from_json(answer.to_string())
        .map_err(|error| FailureCode::InvalidOutput.because(error.to_string()))
}
