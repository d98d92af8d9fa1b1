//! What clients are offered, and where each of their calls goes.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use rmcp::model::{self, JsonObject, ToolAnnotations};
use serde_json::{Value, json};

use crate::{
    dispatch::{Halt, Session},
    host::Host,
    program,
    search::{self, Search},
    tool::{Call, Caller, FailureCode, Outcome, Place, Schema, Tool, ToolSpec},
};

/// The tools of one host, as every client sees them.
pub(crate) struct Offer {
    pub host: Host,
    programs_only: bool,
    /// Present when `run_program` does not declare the tools itself.
    search: Option<Search>,
    listing: OnceLock<Vec<model::Tool>>,
    sessions: Mutex<HashMap<Option<String>, Session>>,
}

impl Offer {
    /// With `programs_only`, a client gets `run_program` and `search_tools` and nothing else.
    pub fn new(host: Host, programs_only: bool) -> Self {
        let for_programs = for_programs(&host);
        let searching = programs_only || search::is_on(&host.config.search, &for_programs);
        let search = searching.then(|| Search::new(&for_programs));
        Self { host, programs_only, search, listing: OnceLock::new(), sessions: Mutex::default() }
    }

    /// All of a caller's calls count as one run, for `max_calls` and for private data. Their thread
    /// is named after the `door` that the first came by.
    pub fn session(&self, door: &str, user: Option<&str>) -> Session {
        let thread = || self.host.journal.audit_only(door, user);
        let new = || self.host.session(thread(), &[]).with_approver(None);
        self.sessions.lock().entry(user.map(String::from)).or_insert_with(new).clone()
    }

    pub fn listing(&self) -> &[model::Tool] {
        self.listing.get_or_init(|| {
            let tools = self.host.dispatcher.tools().iter();
            let direct = tools.filter(|tool| tool.spec.callers.direct && !self.programs_only);
            let mut listing: Vec<_> =
                direct.map(|tool| describe(&tool.spec, std::slice::from_ref(tool))).collect();
            let reachable = for_programs(&self.host);
            let run_program = match self.search {
                Some(_) => self.host.programs.spec_with_search(search::TOOL_NAME),
                None => self.host.programs.spec(&reachable),
            };
            listing.push(describe(&run_program, &reachable));
            listing.extend(self.search.as_ref().map(|search| describe(&search.spec(), &[])));
            listing
        })
    }

    pub async fn call(
        &self,
        session: &Session,
        tool: String,
        arguments: String,
    ) -> Result<Outcome, Halt> {
        let place = Place::of_item(session.next_item());
        let call = Call { place, caller: Caller::Direct, tool, arguments };
        match (call.tool.as_str(), &self.search) {
            (program::TOOL_NAME, _) => Box::pin(self.run_program(session, call)).await,
            (search::TOOL_NAME, Some(search)) => {
                Ok(search.find(&call.arguments).and_then(|found| search::answer(&found, true)))
            }
            _ if self.programs_only => {
                let cure = format!(
                    "only `{}` and `{}` are offered; call other tools from a program",
                    program::TOOL_NAME,
                    search::TOOL_NAME,
                );
                session.refuse(call, FailureCode::UnknownTool.because(cure)).await
            }
            _ => session.call(call).await,
        }
    }

    async fn run_program(&self, session: &Session, call: Call) -> Result<Outcome, Halt> {
        match program::code_of(&call.arguments) {
            Ok(code) => self.host.programs.run(session, call.place.item, &code, &[]).await,
            Err(failure) => session.refuse(call, failure).await,
        }
    }
}

fn for_programs(host: &Host) -> Vec<Arc<Tool>> {
    host.dispatcher.tools().iter().filter(|tool| tool.spec.callers.programmatic).cloned().collect()
}

/// The hints come from the grants of the tools that a call can reach, not from what they claim.
fn describe(spec: &ToolSpec, reachable: &[Arc<Tool>]) -> model::Tool {
    let effectful = reachable.iter().any(|tool| tool.effectful);
    let hints = ToolAnnotations::new()
        .read_only(!effectful)
        .destructive(effectful)
        .idempotent(!effectful)
        .open_world(reachable.iter().any(|tool| tool.networked));
    let input = object_schema(&spec.input);
    let mut tool = model::Tool::new(spec.name.clone(), spec.description.clone(), input);
    tool.output_schema = spec.output.as_ref().and_then(structured_schema).map(Arc::new);
    tool.annotate(hints)
}

/// In the form that the protocol demands, where a property's schema is never `true` or `false`.
fn object_schema(schema: &Schema) -> JsonObject {
    let mut schema = schema.value().as_object().cloned().unwrap_or_default();
    schema.insert("type".into(), "object".into());
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for property in properties.values_mut().filter(|property| property.is_boolean()) {
            *property = if *property == true { json!({}) } else { json!({ "not": {} }) };
        }
    }
    schema
}

/// The schema of `structuredContent`, which is an object and holds no pictures.
fn structured_schema(output: &Schema) -> Option<JsonObject> {
    let mut schema = (output.value()["type"] == "object").then(|| object_schema(output))?;
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.shift_remove("_images");
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| name != "_images");
    }
    Some(schema)
}
