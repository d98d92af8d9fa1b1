//! Looks at one plugin file, for the commands that make, publish or fetch one.

use std::{path::Path, sync::Arc};

use anyhow::{Result, anyhow};

use super::progress::Progress;
use crate::{host, sandbox::Plugin, text::shorten};

/// Loads a plugin with nothing granted, showing progress if it has to be compiled.
pub(super) async fn inspect(path: &Path) -> Result<Arc<Plugin>> {
    let name = path.file_name().unwrap_or_default().display();
    Progress::new(format!("Compiling {name}"), None).during(host::inspect(path)).await
}

/// The scratch file's path would mean nothing to the reader, so an error says `name`.
pub(super) async fn inspect_scratch(path: &Path, name: &str) -> Result<Arc<Plugin>> {
    let renamed = |error| format!("{error:#}").replace(&*path.to_string_lossy(), name);
    inspect(path).await.map_err(|error| anyhow!(renamed(error)))
}

pub(super) fn tool_lines(plugin: &Plugin) -> Vec<String> {
    let mut lines = Vec::new();
    for tool in plugin.tools() {
        let summary = tool.description.lines().next().unwrap_or_default();
        lines.push(format!("{}: {}", tool.name, shorten(summary, 160)));
        lines.extend(tool.needs.iter().map(|need| format!("  needs {need}")));
    }
    let skipped = plugin.skipped().iter();
    lines.extend(skipped.map(|s| format!("({} is not a tool: {})", s.function, s.reason)));
    lines
}
