//! Every loaded tool, with its grants and rules, and whether it is offered.

use std::sync::Arc;

use anyhow::Result;
use indexmap::{IndexMap, map::Entry};

use crate::{
    config::{Config, ToolConfig},
    error::usage,
    mcp::client::Server,
    policy::{Grants, Rules, needs},
    sandbox::Plugin,
    text::{did_you_mean, shorten},
    tool::{FailureCode, Need, Source, Tool, ToolFailure, ToolSpec},
};

#[derive(Default)]
pub(crate) struct Catalog {
    listed: IndexMap<String, Listed>,
    offered: Vec<Arc<Tool>>,
}

pub(crate) struct Listed {
    pub tool: Arc<Tool>,
    pub grants: Arc<Grants>,
    pub rules: Rules,
    pub backend: Backend,
    pub standing: Standing,
}

pub(crate) enum Backend {
    /// With the tool's position in the plugin.
    Plugin(Arc<Plugin>, usize),
    Mcp(Arc<Server>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Standing {
    Offered,
    NeedsGrants,
    SwitchedOff,
}

impl Backend {
    pub fn source(&self) -> &Arc<Source> {
        match self {
            Self::Plugin(plugin, _) => &plugin.source,
            Self::Mcp(server) => &server.source,
        }
    }

    /// The file or the table that it comes from.
    pub fn location(&self) -> String {
        match self {
            Self::Plugin(plugin, _) => plugin.location.to_string(),
            Self::Mcp(server) => format!("[mcp.{}]", server.source.name),
        }
    }
}

impl Listed {
    pub fn unmet_needs(&self) -> impl Iterator<Item = &Need> {
        self.tool.spec.needs.iter().filter(|need| !needs::is_met(need, &self.grants))
    }
}

impl Catalog {
    pub fn add(
        &mut self,
        config: &Config,
        mut spec: ToolSpec,
        backend: Backend,
        grants: Arc<Grants>,
    ) -> Result<()> {
        let place = match self.listed.entry(spec.name.clone()) {
            Entry::Vacant(place) => place,
            Entry::Occupied(taken) => {
                let (first, second) = (taken.get().backend.location(), backend.location());
                let cause = format!("`{first}` and `{second}` both have a tool `{}`", spec.name);
                return Err(usage(cause, "load only one of them, or rename one of the tools"));
            }
        };
        let unconfigured = ToolConfig::default();
        let table = config.tools.get(spec.name.as_str()).unwrap_or(&unconfigured);
        let source = backend.source().clone();
        let server = config.mcp.get(&source.name).filter(|_| matches!(backend, Backend::Mcp(_)));
        let rules = Rules::new(
            config,
            table,
            &spec.input,
            server.map(|server| (&*source.name, server.approval)),
        )?;
        spec.callers = rules.narrow(spec.callers);
        if let Some(callers) = table.callers.as_ref().filter(|_| spec.callers.names().is_empty()) {
            let cure = "list a caller that its plugin allows too, or write `enabled = false`";
            return Err(config.error_at(
                callers.span(),
                &format!("nobody could call `{}`", spec.name),
                cure,
            ));
        }
        let standing = if table.enabled == Some(false) {
            Standing::SwitchedOff
        } else if spec.needs.iter().all(|need| needs::is_met(need, &grants)) {
            Standing::Offered
        } else {
            Standing::NeedsGrants
        };
        let effectful = table.effectful || grants.can_change_something();
        let tool = Arc::new(Tool { spec, source, effectful, networked: grants.is_networked() });
        if standing == Standing::Offered {
            self.offered.push(tool.clone());
        }
        place.insert(Listed { tool, grants, rules, backend, standing });
        Ok(())
    }

    /// Every tool, offered or not. It is for the operator alone.
    pub fn all(&self) -> impl Iterator<Item = &Listed> {
        self.listed.values()
    }

    /// As [`Self::all`], by name.
    pub fn get(&self, name: &str) -> Option<&Listed> {
        self.listed.get(name)
    }

    pub(super) fn offered(&self) -> &[Arc<Tool>] {
        &self.offered
    }

    /// The offered tool of this name.
    pub(super) fn find(&self, name: &str) -> Result<&Listed, ToolFailure> {
        match self.get(name) {
            Some(listed) if listed.standing == Standing::Offered => Ok(listed),
            Some(listed) if listed.standing == Standing::NeedsGrants => {
                let unmet: Vec<_> = listed.unmet_needs().map(ToString::to_string).collect();
                Err(FailureCode::Denied.because(format!(
                    "`{name}` needs {}, which the operator has not granted; `ptc-host tools` \
                     prints the configuration for it",
                    shorten(&unmet.join(" and "), 1000)
                )))
            }
            _ => {
                let meant = did_you_mean(name, self.offered.iter().map(|tool| &*tool.spec.name));
                let meant = meant.map(|meant| format!("; {meant}")).unwrap_or_default();
                Err(FailureCode::UnknownTool
                    .because(format!("there is no tool `{}`{meant}", shorten(name, 100))))
            }
        }
    }
}
