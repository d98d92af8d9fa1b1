//! The tools that a request offers. They keep their order and wording, for the prompt cache.

use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::{Parts, model::Link};
use crate::{
    config::{ProgramMode, ServiceTool},
    responses::{Dialect, Feature, strict},
    search::{self, Search},
    secret::Secrets,
    tool::{Tool, ToolSpec, pattern},
};

/// Deferred definitions still travel in every request, once for each pause of a program. Past this
/// many tools they stay here, and the service asks for them.
const MOST_DEFERRED: usize = 128;

const ON_FAILURE: &str = r#"A failed call returns {"error": string, "code": string}"#;

pub(super) fn is_hosted(mode: ProgramMode) -> bool {
    matches!(mode, ProgramMode::Hosted | ProgramMode::Auto)
}

pub(super) struct Offer {
    pub mode: ProgramMode,
    /// Those that can be called in this mode.
    tools: Vec<Arc<Tool>>,
    pub search: Search,
    pub finding: Finding,
    dialect: Option<Dialect>,
}

/// How the model comes to see a tool's definition.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Finding {
    AllAtOnce,
    /// The service's `tool_search`, over deferred definitions.
    AtService,
    /// The service's `tool_search`, answered from here.
    ForService,
    /// A plain function.
    Function,
}

impl Offer {
    pub fn new(parts: &Parts, link: &Link, tools: &[Arc<Tool>]) -> Self {
        let mode = link.programs;
        let usable = |tool: &&Arc<Tool>| mode != ProgramMode::Off || tool.spec.callers.direct;
        let tools: Vec<_> = tools.iter().filter(usable).cloned().collect();
        let finding = if !search::is_on(&parts.config.search, &tools) {
            Finding::AllAtOnce
        } else if !is_hosted(mode) || !link.takes(Feature::ToolSearch) {
            Finding::Function
        } else if tools.len() > MOST_DEFERRED {
            Finding::ForService
        } else {
            Finding::AtService
        };
        Self { mode, search: Search::new(&tools), tools, finding, dialect: link.dialect() }
    }

    /// The request's `tools`. `loaded` names what a search by function has found so far.
    pub async fn definitions(
        &self,
        parts: &Parts,
        of_client: &[Value],
        loaded: &IndexSet<String>,
    ) -> Result<Vec<Value>> {
        let all = self.finding == Finding::AllAtOnce;
        let mut offered = Vec::new();
        if all {
            offered.extend(self.tools.iter().filter_map(|tool| self.define(&tool.spec)));
        }
        match self.mode {
            ProgramMode::Off => {}
            ProgramMode::Local if all => {
                offered.push(self.function(&parts.programs.spec(&self.tools)))
            }
            ProgramMode::Local => {
                offered.push(self.function(&parts.programs.spec_with_search(search::TOOL_NAME)));
            }
            _ => offered.push(json!({"type": "programmatic_tool_calling"})),
        }
        for tool in &parts.config.model.tools {
            offered.push(of_service(tool, &parts.secrets).await?);
        }
        for function in of_client {
            let mut function = function.clone();
            function["strict"] = (function["strict"] == true).into();
            offered.push(function);
        }
        offered.extend(self.on_demand(loaded));
        Ok(offered)
    }

    fn on_demand(&self, loaded: &IndexSet<String>) -> Vec<Value> {
        match self.finding {
            Finding::AllAtOnce => Vec::new(),
            Finding::AtService => [json!({"type": "tool_search"})]
                .into_iter()
                .chain(self.deferred(&self.tools))
                .collect(),
            Finding::ForService => {
                let ToolSpec { description, input, .. } = self.search.spec();
                vec![json!({
                    "type": "tool_search", "execution": "client",
                    "description": description, "parameters": input,
                })]
            }
            Finding::Function => {
                let named = |name: &String| self.tools.iter().find(|tool| tool.spec.name == *name);
                let found =
                    loaded.iter().filter_map(named).filter_map(|tool| self.define(&tool.spec));
                [self.function(&self.search.spec())].into_iter().chain(found).collect()
            }
        }
    }

    pub fn deferred(&self, tools: &[Arc<Tool>]) -> Vec<Value> {
        let defer = |mut definition: Value| {
            definition["defer_loading"] = true.into();
            definition
        };
        tools.iter().filter_map(|tool| self.define(&tool.spec)).map(defer).collect()
    }

    /// None for a tool that only a local program can call.
    fn define(&self, spec: &ToolSpec) -> Option<Value> {
        let for_programs = is_hosted(self.mode) && spec.callers.programmatic;
        if !for_programs && !spec.callers.direct {
            return None;
        }
        let mut definition = self.function(spec);
        let ending = if for_programs { " and does not throw, so check for `error`." } else { "." };
        let description = format!("{}\n{ON_FAILURE}{ending}", spec.description.trim_end());
        definition["description"] = description.trim_start().into();
        if for_programs {
            definition["allowed_callers"] = spec.callers.names().into();
            let output = spec.output.as_ref().map(|schema| schema.value());
            if let Some(output) = output.filter(|schema| schema["type"] == "object") {
                definition["output_schema"] =
                    tightened(output, self.dialect.map(Dialect::for_results)).0;
            }
        }
        Some(definition)
    }

    fn function(&self, spec: &ToolSpec) -> Value {
        let (parameters, strict) = tightened(spec.input.value(), self.dialect);
        json!({
            "type": "function", "name": spec.name, "description": spec.description,
            "parameters": parameters, "strict": strict,
        })
    }
}

/// The schema to send, and whether it is strict.
pub(super) fn tightened(schema: &Value, dialect: Option<Dialect>) -> (Value, bool) {
    let schema = pattern::as_descriptions(schema);
    let converted = dialect.and_then(|dialect| strict(&schema, dialect));
    converted.map_or((schema, false), |converted| (converted, true))
}

async fn of_service(tool: &ServiceTool, secrets: &Secrets) -> Result<Value> {
    let mut definition = json!({ "type": tool.kind });
    for (key, value) in &tool.fields {
        definition[key] = value.clone();
    }
    if tool.kind == "code_interpreter" && definition["container"].is_null() {
        definition["container"] = json!({"type": "auto"});
    }
    if let Some(source) = &tool.authorization {
        definition["authorization"] = secrets.reveal(source).await?.into();
    }
    for (name, source) in &tool.headers {
        definition["headers"][name] = secrets.reveal(source).await?.into();
    }
    Ok(definition)
}
