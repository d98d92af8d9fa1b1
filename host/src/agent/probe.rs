//! Checks a model without starting a thread.

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Model, Parts, model::Link, request::Head};
use crate::{
    config::{ProgramMode, Settings},
    responses::{Fault, FaultKind, Feature, Object, Request, Response, item},
};

/// What a run would talk to.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ModelSummary {
    /// The Responses route.
    pub endpoint: String,
    /// The model, deployment or stored agent.
    pub name: String,
    /// Where the credential comes from.
    pub credential: String,
    /// `Auto` means hosted, unless the deployment refuses that.
    pub programs: ProgramMode,
}

/// What a service that answers was found to do.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Probe {
    /// Whether it wrote a hosted program when told to, or why not.
    pub hosted_programs: Result<(), String>,
}

impl Model {
    pub(crate) fn describe(&self, parts: &Parts) -> Result<ModelSummary> {
        let link = self.link(parts, None, false)?;
        let agent = parts.config.model.agent.as_ref().map(|agent| agent.name.as_str());
        Ok(ModelSummary {
            endpoint: link.service()?.endpoint.to_string(),
            name: agent.or(link.name()).unwrap_or_default().into(),
            credential: link.service()?.credential.describe(),
            programs: link.programs,
        })
    }

    pub(crate) fn name(&self, parts: &Parts) -> Result<Option<String>> {
        Ok(self.link(parts, None, false)?.name().map(str::to_owned))
    }

    pub(crate) async fn probe(&self, parts: &Parts) -> Result<Probe> {
        let mut link = self.link(parts, None, false)?;
        link.refused.push(Feature::EncryptedReasoning);
        let tools = vec![
            json!({"type": "programmatic_tool_calling"}),
            json!({
                "type": "function", "name": "ping", "description": "Answers.", "strict": true,
                "parameters": {
                    "type": "object", "properties": {}, "required": [], "additionalProperties": false,
                },
                "allowed_callers": ["programmatic"],
            }),
        ];
        let wrote = |response: &Response| {
            response.items.iter().any(|i| Object::of(i).is("type", "program"))
        };
        // A server may drop a tool that it does not know, so only a program is proof.
        let why = match ask(parts, &link, "Call ping from a program.", tools).await? {
            Ok(response) if wrote(&response) => return Ok(Probe { hosted_programs: Ok(()) }),
            Ok(_) => "it accepted the request, but wrote no program".into(),
            Err(fault) if is_about_the_request(&fault) => {
                ask(parts, &link, "Say ok.", Vec::new()).await?.map_err(|f| anyhow!(f.message))?;
                fault.message
            }
            Err(fault) => return Err(anyhow!(fault.message)),
        };
        Ok(Probe { hosted_programs: Err(why) })
    }
}

fn is_about_the_request(fault: &Fault) -> bool {
    !matches!(fault.kind, FaultKind::Passing | FaultKind::Unauthorized | FaultKind::NotFound)
}

async fn ask(
    parts: &Parts,
    link: &Link,
    prompt: &str,
    tools: Vec<Value>,
) -> Result<Result<Response, Fault>> {
    let forced = !tools.is_empty() && parts.config.model.agent.is_none();
    let mut settings = Settings { max_output_tokens: Some(1000), ..Settings::default() };
    if forced {
        settings.extra.0.insert("tool_choice".into(), json!({"type": "programmatic_tool_calling"}));
    }
    let message = item(&json!({"type": "message", "role": "user", "content": prompt}));
    let fields = Head::new(link, &parts.config.model, &settings, tools).fields(true);
    let request = Request { fields, input: vec![&message], effectful: false };
    Ok(link.service()?.send(&request, &parts.listener).await)
}
