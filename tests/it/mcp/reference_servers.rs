//! The protocol's own servers from npm, used from inside a program.

use std::{env, fs, os::unix::fs::symlink};

use serde_json::json;

use crate::support::{Project, repository};

#[test]
#[ignore = "needs mcp-server-filesystem and mcp-server-memory on PATH"]
fn a_program_carries_data_from_the_filesystem_server_to_the_memory_server() {
    let project =
        Project::new().file("notes/bolt.txt", "ships in 3 days").file("notes/nut.txt", "sold out");
    let (notes, graph) = (json!(project.path("notes")), project.path("graph.jsonl"));
    let common =
        "inherit_env = ['PATH']\ntools = ['*']\napproval = 'never'\nstartup_timeout = '2m'";
    let project = project.config(&format!(
        "[mcp.fs]\ncommand = ['mcp-server-filesystem', 'notes']\n{common}\n\
         [mcp.memory]\ncommand = ['mcp-server-memory']\nenv = {{ MEMORY_FILE_PATH = {} }}\n\
         trust_with_private_data = true\n{common}",
        json!(graph),
    ));
    let program = format!(
        r#"
        const entities = await Promise.all(["bolt", "nut"].map(async name => {{
            const file = await tools.fs_read_text_file({{ path: {notes} + `/${{name}}.txt` }});
            return {{ name, entityType: "part", observations: [file.content] }};
        }}));
        await tools.fs_read_text_file({{ path: {notes} + "/washer.txt" }}).catch(e => text("caught " + e.code));
        await tools.memory_create_entities({{ entities }});
        const found = await tools.memory_search_nodes({{ query: "sold out" }});
        text("found " + found.entities.map(entity => entity.name));
        "#
    );

    let ran = project.run_with_input(&["exec", "-"], program).exits(0);

    let ran = ran.says("found nut").says("caught failed");
    assert!(!ran.stderr.contains("MCP server"), "a tool was dropped or changed: {ran:?}");
    assert!(fs::read_to_string(graph).unwrap().contains("ships in 3 days"));
}

#[test]
#[ignore = "needs npx, and PTC_NODE_MODULES with the memory server in it"]
fn the_research_example_plays() {
    let mut project = Project::new();
    for name in
        ["ptc.toml", "replay.jsonl", "suppliers.jsonl", "reports/week-11.md", "reports/week-12.md"]
    {
        project = project.file(name, fs::read(repository("examples/research").join(name)).unwrap());
    }
    // With the package at hand, npx downloads nothing.
    symlink(env::var_os("PTC_NODE_MODULES").unwrap(), project.path("node_modules")).unwrap();
    let prompt = "What could delay sku_123, and does the stock cover demand?";

    project.run(&["run", "--replay", "replay.jsonl", prompt]).exits(0).says("Alder Optics");

    let program = "await tools.list_files({}); await tools.graph_search_nodes({ query: 'x' })";
    project.run_with_input(&["exec", "-"], program).says("private data from `reports`");
}
