//! The protocol's own servers from npm, used from inside a program.

use std::fs;

use serde_json::json;

use crate::support::Project;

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
         [mcp.memory]\ncommand = ['mcp-server-memory']\nenv = {{ MEMORY_FILE_PATH = {} }}\n{common}",
        json!(graph),
    ));
    let program = format!(
        r#"
        const entities = await Promise.all(["bolt", "nut"].map(async name => {{
            const file = await tools.fs_read_text_file({{ path: {notes} + `/${{name}}.txt` }});
            return {{ name, entityType: "part", observations: [file.content] }};
        }}));
        await tools.memory_create_entities({{ entities }});
        const found = await tools.memory_search_nodes({{ query: "sold out" }});
        text("found " + found.entities.map(entity => entity.name));
        await tools.fs_read_text_file({{ path: {notes} + "/washer.txt" }}).catch(e => text("caught " + e.code));
        "#
    );

    let ran = project.run_with_input(&["exec", "-"], program).exits(0);

    let ran = ran.says("found nut").says("caught failed");
    assert!(!ran.stderr.contains("MCP server"), "a tool was dropped or changed: {ran:?}");
    assert!(fs::read_to_string(graph).unwrap().contains("ships in 3 days"));
}
