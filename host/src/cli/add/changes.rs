//! How one version of a plugin differs from the last.

use indexmap::IndexMap;
use serde::Serialize;

use crate::{
    sandbox::Plugin,
    tool::{Need, Schema, ToolSpec},
};

#[derive(Default, Serialize)]
pub(super) struct Changes {
    added_tools: Vec<String>,
    removed_tools: Vec<String>,
    /// The parts that differ, by tool.
    changed_tools: IndexMap<String, Vec<&'static str>>,
    added_needs: Vec<ToolNeed>,
    removed_needs: Vec<ToolNeed>,
}

#[derive(Serialize)]
struct ToolNeed {
    tool: String,
    need: String,
}

type Tools<'a> = IndexMap<&'a str, &'a ToolSpec>;

impl Changes {
    pub(super) fn between(old: &Plugin, new: &Plugin) -> Self {
        let [old, new]: [Tools; 2] =
            [old, new].map(|plugin| plugin.tools().map(|tool| (&*tool.name, tool)).collect());
        let changed = new.iter().filter_map(|(name, tool)| {
            let parts = differing_parts(old.get(name)?, tool);
            (!parts.is_empty()).then(|| (tool.name.clone(), parts))
        });
        Self {
            added_tools: tools_only_in(&new, &old),
            removed_tools: tools_only_in(&old, &new),
            changed_tools: changed.collect(),
            added_needs: needs_only_in(&new, &old),
            removed_needs: needs_only_in(&old, &new),
        }
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        lines.extend(self.added_tools.iter().map(|tool| format!("+ {tool}")));
        lines.extend(self.removed_tools.iter().map(|tool| format!("- {tool}")));
        let changed = self.changed_tools.iter();
        lines.extend(changed.map(|(tool, parts)| format!("~ {tool}: {}", parts.join(", "))));
        lines.extend(self.added_needs.iter().map(|n| format!("+ {} needs {}", n.tool, n.need)));
        lines.extend(self.removed_needs.iter().map(|n| format!("- {} needed {}", n.tool, n.need)));
        lines
    }
}

fn tools_only_in(these: &Tools, others: &Tools) -> Vec<String> {
    these.keys().filter(|name| !others.contains_key(*name)).map(|name| name.to_string()).collect()
}

/// A new reason for the same access is not a new need.
fn needs_only_in(these: &Tools, others: &Tools) -> Vec<ToolNeed> {
    let mut only = Vec::new();
    for (name, tool) in these {
        let known = others.get(name).map_or(&[][..], |other| &other.needs);
        let is_new = |need: &&Need| known.iter().all(|other| other.access != need.access);
        let named = |need: &Need| ToolNeed { tool: tool.name.clone(), need: need.to_string() };
        only.extend(tool.needs.iter().filter(is_new).map(named));
    }
    only
}

fn differing_parts(old: &ToolSpec, new: &ToolSpec) -> Vec<&'static str> {
    let [old_output, new_output] = [old, new].map(|tool| tool.output.as_ref().map(Schema::value));
    let parts = [
        ("description", old.description != new.description),
        ("arguments", old.input.value() != new.input.value()),
        ("result", old_output != new_output),
        ("callers", old.callers != new.callers),
    ];
    parts.into_iter().filter_map(|(part, differs)| differs.then_some(part)).collect()
}
