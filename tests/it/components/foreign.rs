//! A component built with plain `wit-bindgen`, and others as older toolchains shape them.

use serde_json::{Value, json};
use wit_parser::{PackageMetadata, Resolve};

use super::assemble::{component, echo, interface, named, seven, with_docs};
use crate::support::{Project, repository};

pub fn library() -> Vec<u8> {
    std::fs::read(repository("tests/plugins/foreign.wasm")).unwrap()
}

/// A project whose only plugin is `bytes`. More of its table may follow in `settings`.
pub fn project(bytes: Vec<u8>, settings: &str) -> Project {
    let config = format!("[plugins.plugin]\nfrom = 'plugin.wasm'\n{settings}");
    Project::new().file("plugin.wasm", bytes).config(&config)
}

fn documented_library() -> Project {
    let mut wit = Resolve::new();
    let (package, _) = wit.push_dir(repository("tests/plugins/foreign/wit")).unwrap();
    project(with_docs(library(), &PackageMetadata::extract(&wit, package).encode().unwrap()), "")
}

/// The tools that `tools --json` lists, by name.
pub fn tools(project: &Project) -> serde_json::Map<String, Value> {
    let listing = project.run(&["tools", "--json"]).exits(0).json();
    let tools = listing["tools"].as_array().unwrap().iter();
    tools.map(|tool| (tool["name"].as_str().unwrap().into(), tool.clone())).collect()
}

#[test]
fn names_are_short_unless_two_functions_share_one() {
    let mut names: Vec<_> = tools(&project(library(), "")).keys().cloned().collect();
    names.sort();

    assert_eq!(
        names.join(" "),
        "catalog_count divide find_books first_book fits get_book get_setting read_file \
         repeat_byte repeat_text shelves_count write_file"
    );
}

#[test]
fn a_name_never_holds_a_version() {
    let exports = [
        seven("size"),
        interface("a:one/box@1.0.0", &["size", "open"]),
        interface("a:two/box@3.1.4", &["open"]),
        interface("a:two/box@4.0.0", &["open"]),
    ];
    let project = project(component(&exports.concat()), "");

    let names: Vec<_> = tools(&project).keys().cloned().collect();

    assert_eq!(names, ["box_size", "a_one_box_open", "a_two_box_open", "size"]);
    assert_eq!(project.call("a_two_box_open", json!({})), json!({"result": 7}));
    project.run(&["tools"]).says("a:two/box@4.0.0#open").says("already the tool `a_two_box_open`");
}

#[test]
fn records_keep_every_digit_and_other_values_are_wrapped() {
    let project = project(library(), "");
    let book = json!({"book_id": u64::MAX - 1, "title": "Middlemarch", "binding": "paper-back", "page_count": null});

    assert_eq!(project.call("get_book", json!({"book_id": u64::MAX - 1})), book);
    assert_eq!(project.call("first_book", json!({"title_part": "Mid"})), json!({"result": book}));
    assert_eq!(project.call("first_book", json!({"title_part": "?"})), json!({"result": null}));
    assert_eq!(project.call("shelves_count", json!({})), json!({"result": 7}));
}

#[test]
fn an_omitted_option_is_none() {
    let project = project(library(), "");
    let found =
        |arguments| project.call("find_books", arguments)["result"].as_array().unwrap().len();

    assert_eq!(found(json!({"title_part": "m"})), 2);
    assert_eq!(found(json!({"title_part": "m", "max_results": null})), 2);
    assert_eq!(found(json!({"title_part": "m", "max_results": 1.0})), 1);
}

#[test]
fn an_error_result_is_a_failed_call() {
    let ran = project(library(), "").run(&["call", "get_book", r#"{"book_id": 5}"#]).exits(1);

    assert_eq!(ran.json(), json!({"error": "not-found: no book 5", "code": "failed"}));
}

#[test]
fn a_number_that_its_type_cannot_hold_is_refused() {
    let project = project(library(), "");
    for (tool, arguments, place) in [
        ("get_book", r#"{"book_id": 18446744073709551616}"#, "/book_id"),
        ("get_book", r#"{"book_id": 9007199254740993.0}"#, "/book_id"),
        ("get_book", r#"{"book_id": -1}"#, "/book_id"),
        ("get_book", r#"{"book_id": 1.5}"#, "/book_id"),
        ("repeat_byte", r#"{"byte": 256, "times": 1}"#, "/byte"),
        ("divide", r#"{"a": 1e39, "b": 1}"#, "/a"),
    ] {
        project.run(&["call", tool, arguments]).exits(1).says("invalid_arguments").says(place);
    }
}

#[test]
fn floats_are_written_shortly_and_those_that_json_lacks_are_strings() {
    let project = project(library(), "");
    let divide = |a: i32, b: i32| project.call("divide", json!({"a": a, "b": b}))["result"].clone();

    let quotients = json!([divide(1, 10), divide(1, 0), divide(-1, 0), divide(0, 0)]);

    assert_eq!(quotients, json!([0.1, "Infinity", "-Infinity", "NaN"]));
}

#[test]
fn wit_comments_describe_functions_types_fields_and_cases() {
    let tools = tools(&documented_library());

    assert_eq!(tools["read_file"]["description"], "Reads a text file.");
    assert_eq!(tools["get_book"]["description"], "Gives one book.\n\nThe library's catalog.");
    assert_eq!(tools["divide"]["description"], "The `divide` function.");
    assert_eq!(
        tools["get_book"]["output_schema"],
        json!({
            "type": "object",
            "description": "One title in the catalog.",
            "properties": {
                "book_id": {"type": "integer", "minimum": 0, "description": "Unique, and too large for a double."},
                "title": {"type": "string"},
                "binding": {
                    "type": "string",
                    "enum": ["hard-back", "paper-back"],
                    "description": "How this copy is bound.\nHow a book is bound.\n`hard-back`: Sewn, between boards.",
                },
                "page_count": {"type": ["integer", "null"], "minimum": 0, "maximum": 65535},
            },
            "required": ["book_id", "title", "binding", "page_count"],
            "additionalProperties": false,
        })
    );
    let setting = &tools["get_setting"]["output_schema"];
    assert_eq!(setting["properties"]["environment"]["description"], "From the environment.");
}

#[test]
fn a_type_never_gets_the_comment_of_one_that_looks_like_it() {
    let tools = tools(&documented_library());
    let parameters = &tools["fits"]["input_schema"]["properties"];

    assert_eq!(parameters["shelf"]["required"], json!(["x", "y"]));
    assert_eq!(parameters["shelf"], parameters["at"]);
    assert_eq!(parameters["at"].get("description"), None);
}

#[test]
fn unreadable_docs_are_no_docs() {
    for section in [&b""[..], b"\x01{", b"\x01[]", b"\x07{}", b"\x01{\"worlds\": {\"w\": 5}}"] {
        let tools = tools(&project(with_docs(component(&seven("answer")), section), ""));
        assert_eq!(tools["answer"]["description"], "The `answer` function.");
    }
}

#[test]
fn a_misspelt_field_or_flag_is_refused_rather_than_dropped() {
    let types = named("mode", r#"(flags "read" "write")"#)
        + &named("entry", r#"(record (field "max-depth" (option u8)) (field "mode" $mode))"#);
    let project = project(component(&(types + &echo("echo", "$entry"))), "");
    let call = |entry: Value| project.call("echo", json!({"values": [entry]}));

    let accepted = call(json!({"mode": ["write"]}));

    assert_eq!(accepted, json!({"result": [{"max_depth": null, "mode": ["write"]}]}));
    assert_eq!(call(json!({"mode": ["wirte"]}))["code"], "invalid_arguments");
    assert_eq!(call(json!({"mode": [], "maxdepth": 1}))["code"], "invalid_arguments");
}

#[test]
fn a_granted_value_is_in_the_environment_and_in_both_config_stores() {
    let project = project(library(), "env = { REGION = 'eu' }").env("OTHER", "private");
    let everywhere = |value: Value| json!({"environment": value, "draft_store": value, "candidate_store": value});

    assert_eq!(project.call("get_setting", json!({"key": "REGION"})), everywhere(json!("eu")));
    assert_eq!(project.call("get_setting", json!({"key": "OTHER"})), everywhere(Value::Null));
}

#[test]
fn unused_imports_of_older_wasi_versions_link_with_nothing_granted() {
    let imports = r#"
        (import "wasi:sockets/network@0.2.0" (instance $network (export "network" (type (sub resource)))))
        (alias export $network "network" (type $handle))
        (import "wasi:sockets/instance-network@0.2.0" (instance
            (export "instance-network" (func (result (own $handle))))))
        (import "wasi:cli/environment@0.2.1" (instance
            (export "get-arguments" (func (result (list string))))))
        (import "wasi:random/random@0.2.3" (instance (export "get-random-u64" (func (result u64)))))
        (import "wasi:http/types@0.2.2" (instance (export "fields" (type (sub resource)))))"#;
    let project = project(component(&(imports.to_owned() + &seven("answer"))), "");

    assert_eq!(project.call("answer", json!({})), json!({"result": 7}));
}

#[test]
fn an_import_that_is_really_unknown_is_named() {
    let import = r#"(import "acme:billing/ledger@1.0.0" (instance (export "post" (func))))"#;

    let ran = project(component(&(import.to_owned() + &seven("answer"))), "").run(&["tools"]);

    ran.exits(2).says("plugin.wasm").says("acme:billing/ledger@1.0.0");
}
