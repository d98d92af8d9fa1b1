//! `ptc-host tools`: what the model is offered, and what each tool may touch.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Global, print};
use crate::{
    dispatch::{Backend, Listed, Standing},
    policy::needs,
    text::{harmless, one_line, shorten},
};

pub(super) async fn main(global: &Global) -> Result<ExitCode> {
    let host = global.builder()?.build().await?;
    let all: Vec<_> = host.dispatcher.catalog.all().collect();
    let sources = all.chunk_by(|a, b| std::sync::Arc::ptr_eq(&a.tool.source, &b.tool.source));
    if global.json {
        let (tools, sources): (Vec<_>, Vec<_>) =
            (all.iter().copied().map(tool_json).collect(), sources.map(source_json).collect());
        print(&harmless(&json!({ "tools": tools, "sources": sources }).to_string()));
    } else if all.is_empty() {
        print("No tools. Add some with `--tools PATH`, or try `--tools builtin:time`.");
    } else {
        let blocks = sources
            .map(|tools| source_lines(tools).iter().map(|line| one_line(line) + "\n").collect());
        print(blocks.collect::<Vec<String>>().join("\n").trim_end());
    }
    Ok(ExitCode::SUCCESS)
}

/// `tools` are those of one plugin or server.
fn source_lines(tools: &[&Listed]) -> Vec<String> {
    let Listed { backend, grants, .. } = tools[0];
    let source = backend.source();
    let mut lines = vec![match backend {
        Backend::Plugin(..) => {
            format!("{} ({}, {:.19})", source.name, backend.location(), source.digest)
        }
        Backend::Mcp(_) => format!("{} (an MCP server, outside the sandbox)", source.name),
    }];
    match &grants.describe()[..] {
        [] => lines.push("  may touch: nothing".into()),
        grants => lines.extend(grants.iter().map(|grant| format!("  may touch: {grant}"))),
    }
    lines.extend(tools.iter().flat_map(|listed| tool_lines(listed)));
    if let Backend::Plugin(plugin, _) = backend {
        lines.extend(
            plugin.skipped().iter().map(|s| format!("  not a tool: {}: {}", s.function, s.reason)),
        );
    }
    if let Some(table) = missing_grants(tools) {
        let place = match grants.describe().is_empty() {
            true => "put it in a file for --config",
            false => "merge it into the table that it has",
        };
        lines.push(format!("  To grant what it asks for, read this, edit it, and {place}:"));
        lines.extend(table.lines().map(|line| format!("    {line}")));
    }
    lines
}

fn tool_lines(listed: &Listed) -> Vec<String> {
    let spec = &listed.tool.spec;
    let mut notes = vec![match listed.standing {
        Standing::Offered if listed.tool.effectful => "effectful",
        Standing::Offered => "read-only",
        Standing::NeedsGrants => "not offered: it needs grants",
        Standing::SwitchedOff => "switched off",
    }];
    notes.extend((!spec.callers.direct).then_some("programs only"));
    notes.extend((!spec.callers.programmatic).then_some("direct only"));
    let mut lines = vec![format!("  {} ({})", spec.name, notes.join(", "))];
    let summary =
        spec.description.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    lines.extend((!summary.is_empty()).then(|| format!("      {}", shorten(&summary, 400))));
    lines.extend(spec.needs.iter().map(|need| {
        let met = if needs::is_met(need, &listed.grants) { "granted" } else { "not granted" };
        format!("      needs, {met}: {need}")
    }));
    lines.extend(
        listed.rules.describe(&listed.grants).iter().map(|rule| format!("      rule: {rule}")),
    );
    lines
}

fn missing_grants(tools: &[&Listed]) -> Option<String> {
    let Backend::Plugin(plugin, _) = &tools[0].backend else { return None };
    let wanting = || tools.iter().filter(|listed| listed.standing == Standing::NeedsGrants);
    wanting().next()?;
    let unmet = wanting().flat_map(|listed| listed.unmet_needs());
    Some(needs::pasteable(&plugin.source.name, &plugin.location, unmet))
}

fn tool_json(listed: &Listed) -> Value {
    let spec = &listed.tool.spec;
    let need = |need| json!({ "need": need, "granted": needs::is_met(need, &listed.grants) });
    json!({
        "name": spec.name,
        "description": spec.description,
        "source": listed.tool.source.name,
        "offered": listed.standing == Standing::Offered,
        "standing": listed.standing,
        "effectful": listed.tool.effectful,
        "callers": spec.callers.names(),
        "input_schema": spec.input.value(),
        "output_schema": spec.output.as_ref().map(|schema| schema.value()),
        "needs": spec.needs.iter().map(need).collect::<Vec<_>>(),
        "grants": listed.grants.describe(),
        "rules": listed.rules.describe(&listed.grants),
    })
}

fn source_json(tools: &[&Listed]) -> Value {
    let backend = &tools[0].backend;
    let skipped = match backend {
        Backend::Plugin(plugin, _) => plugin.skipped(),
        Backend::Mcp(_) => &[],
    };
    json!({
        "name": backend.source().name,
        "kind": backend.source().kind,
        "from": backend.location(),
        "digest": backend.source().digest,
        "sandboxed": matches!(backend, Backend::Plugin(..)),
        "skipped": skipped,
        "configuration": missing_grants(tools),
    })
}
