//! Exports that cannot be tools are listed with the reason, and never run.

use serde_json::json;

use super::{
    assemble::{component, interface, seven},
    foreign::{library, project, tools},
};

#[test]
fn functions_of_resources_are_listed_and_cannot_be_called() {
    let project = project(library(), "");

    project
        .run(&["tools"])
        .exits(0)
        .says("acme:library/shelves@1.2.3#[constructor]trolley")
        .says("acme:library/shelves@1.2.3#park")
        .says("no resource outlives a call");
    assert_eq!(project.call("park", json!({"trolley": 1}))["code"], "unknown_tool");
}

#[test]
fn a_component_made_for_something_else_says_what_it_is() {
    let package =
        r#"(type $world (component (export "answer" (func)))) (export "api" (type $world))"#;
    for (exports, what) in [
        (interface("wasi:cli/run@0.2.0", &["run"]), "command-line program"),
        (interface("wasi:http/incoming-handler@0.2.6", &["handle"]), "serves HTTP requests"),
        (package.into(), "WIT package"),
    ] {
        project(component(&exports), "").run(&["tools"]).exits(2).says("plugin.wasm").says(what);
    }
}

#[test]
fn the_other_functions_of_such_a_component_are_still_tools() {
    let exports = [
        interface("wasi:cli/run@0.2.0", &["run"]),
        interface("exports", &["init"]),
        seven(&"a".repeat(65)),
        seven("answer"),
    ];
    let project = project(component(&exports.concat()), "");

    assert_eq!(Vec::from_iter(tools(&project).keys()), ["answer"]);
    project.run(&["tools"]).says("at most 64");
}
