//! What `add` tells the operator of a plugin.

use std::{path::PathBuf, sync::Arc};

use serde::Serialize;
use serde_json::{Value, json};

use super::changes::Changes;
use crate::{
    cli::{inspect::tool_lines, print},
    config::PluginLocation,
    oci::Pin,
    policy::needs,
    sandbox::Plugin,
    text::one_line,
};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Added,
    Updated,
    /// The pin was right, and the file was missing or had changed.
    Restored,
    Unchanged,
}

pub(super) struct Report {
    pub status: Status,
    pub dry_run: bool,
    /// A dry run found that the file is from somewhere else.
    pub needs_force: bool,
    pub path: PathBuf,
    pub pin: Pin,
    pub plugin: Arc<Plugin>,
    /// For an update, if the old version still loads.
    pub changes: Option<Changes>,
    pub has_attachments: bool,
}

impl Report {
    pub(super) fn print(&self, json: bool) {
        let lines = if json { vec![self.json().to_string()] } else { self.lines() };
        lines.iter().for_each(|line| print(&one_line(line)));
    }

    /// A table to paste into the configuration, if the plugin asks for anything.
    fn grant(&self) -> Option<String> {
        let mut asked = self.plugin.tools().flat_map(|tool| &tool.needs).peekable();
        asked.peek()?;
        let from = PluginLocation::File(std::path::absolute(&self.path).ok()?);
        Some(needs::pasteable(&from.stem(), &from, asked))
    }

    fn json(&self) -> Value {
        let tools = self.plugin.tools().map(|tool| {
            let needs: Vec<_> = tool.needs.iter().map(ToString::to_string).collect();
            json!({"name": tool.name, "description": tool.description, "needs": needs})
        });
        json!({
            "status": self.status,
            "dry_run": self.dry_run,
            "needs_force": self.needs_force,
            "path": self.path.to_string_lossy(),
            "reference": self.pin.reference,
            "manifest": self.pin.manifest,
            "digest": self.pin.digest,
            "tools": Value::from_iter(tools),
            "skipped": self.plugin.skipped(),
            "changes": self.changes,
            "suggested_grant": self.grant(),
        })
    }

    fn lines(&self) -> Vec<String> {
        let verb = match (self.status, self.dry_run) {
            (Status::Unchanged, _) => "Already have",
            (Status::Added, false) => "Added",
            (Status::Added, true) => "Would add",
            (Status::Updated, false) => "Updated",
            (Status::Updated, true) => "Would update",
            (Status::Restored, false) => "Restored",
            (Status::Restored, true) => "Would restore",
        };
        let mut lines = vec![
            format!("{verb} {} from {}", self.path.display(), self.pin.reference),
            format!("Digest: {}", self.pin.digest),
        ];
        let mut section = |title: &str, body: Vec<String>| {
            lines.extend([String::new(), title.into()]);
            lines.extend(body.iter().map(|line| format!("  {line}")));
        };
        if self.needs_force {
            section("That file is from somewhere else, so replacing it takes `--force`.", vec![]);
        }
        section("Tools:", tool_lines(&self.plugin));
        if self.status == Status::Updated {
            match self.changes.as_ref().map(Changes::lines) {
                Some(changes) if changes.is_empty() => {
                    section("Its code differs, but its tools and needs are the same.", changes);
                }
                Some(changes) => section("Changes:", changes),
                None => section(
                    "The pinned version is not here or does not load, so it cannot be compared.",
                    vec![],
                ),
            }
            section(
                "Whatever your configuration grants to this file goes to the new code.",
                vec![],
            );
        }
        if self.has_attachments {
            section("Its other layers, such as a policy, were left in the registry.", vec![]);
        }
        match self.grant() {
            Some(grant) => section(
                "Nothing was granted. To meet its needs, edit this into your configuration:",
                grant.lines().map(String::from).collect(),
            ),
            None => section("It declares no needs, and nothing was granted.", vec![]),
        }
        lines
    }
}
