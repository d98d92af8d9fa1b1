//! Listing, reading, searching and writing files.

use std::fs;

use serde_json::{Value, json};

use super::{assert_fails, each};
use crate::support::Project;

const DOCS: &str = "{ path = 'docs', at = '/docs' }";

fn granting(dirs: &str) -> Project {
    Project::new()
        .config(&format!("[plugins.files]\nfrom = 'builtin:files'\ndirs = [{dirs}]"))
        .file("docs/a.txt", "one\ntwo\r\nthree")
}

fn docs() -> Project {
    granting(DOCS)
}

fn places(found: &Value) -> Vec<String> {
    let place = |it: &Value| format!("{}:{}", it["path"].as_str().unwrap(), it["line"]);
    found["matches"].as_array().unwrap_or_else(|| panic!("{found}")).iter().map(place).collect()
}

#[test]
fn a_listing_takes_globs_and_comes_in_pages() {
    let project = docs().file("docs/b.md", "b").file("docs/sub/c.md", "").file("docs/.hidden", "");
    let paths = |arguments| each(&project.call("list_files", arguments)["files"], "path");

    assert_eq!(paths(json!({})), json!(["/docs/a.txt", "/docs/b.md", "/docs/sub/c.md"]));
    assert_eq!(paths(json!({ "glob": "*.md" })), json!(["/docs/b.md", "/docs/sub/c.md"]));
    assert_eq!(paths(json!({ "glob": "sub/*" })), json!(["/docs/sub/c.md"]));
    assert_eq!(paths(json!({ "glob": "*/*.md" })), json!(["/docs/sub/c.md"]));
    assert_eq!(paths(json!({ "glob": "docs/*.md" })), json!(["/docs/b.md"]));
    assert_eq!(paths(json!({ "glob": ".*" })), json!(["/docs/.hidden"]));
    assert_eq!(paths(json!({ "recursive": false }))[2], "/docs/sub/");
    assert_eq!(
        project.call("list_files", json!({ "offset": 1, "limit": 1 })),
        json!({ "files": [{ "path": "/docs/b.md", "bytes": 1 }], "total": 3, "next_offset": 2 })
    );
    assert_fails(&project.call("list_files", json!({ "glob": "[" })), "invalid_arguments", "glob");
}

#[test]
fn a_range_of_lines_is_read() {
    let project = docs();
    let lines = |start: u32, end: u32| {
        project.call("read_file", json!({ "path": "a.txt", "start_line": start, "end_line": end }))
    };

    assert_eq!(
        lines(2, 9),
        json!({
            "path": "/docs/a.txt", "content": "two\r\nthree", "start_line": 2, "end_line": 3,
            "next": null,
        })
    );
    assert_eq!(lines(1, 1)["content"], "one\n");
    assert_fails(&lines(4, 9), "failed", "ends at line 3");
    let skip =
        |bytes: u32| project.call("read_file", json!({ "path": "a.txt", "skip_bytes": bytes }));
    assert_eq!(skip(3)["content"], "\ntwo\r\nthree");
    assert_fails(&skip(4), "failed", "past the end of that line");
}

#[test]
fn pages_join_up_to_the_whole_file_even_inside_a_line() {
    let whole = format!("short\n{}\nend", "é€".repeat(10));
    let project = docs().file("docs/long.txt", &whole);
    let (mut next, mut joined) = (json!({}), String::new());

    while !next.is_null() {
        (next["path"], next["max_bytes"]) = ("long.txt".into(), 16.into());
        let page = project.call("read_file", next);
        joined += page["content"].as_str().unwrap();
        next = page["next"].clone();
    }

    assert_eq!(joined, whole);
}

#[test]
fn text_is_decoded_or_refused_but_never_garbled() {
    let utf16: Vec<_> = "\u{feff}Süd".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let project =
        docs().file("docs/wide", utf16).file("docs/old", b"S\xfcd").file("docs/raw", b"\x01\0S");
    let read = |arguments| project.call("read_file", arguments);

    assert_eq!(read(json!({ "path": "wide" }))["content"], "Süd");
    assert_fails(&read(json!({ "path": "old" })), "failed", "give its `encoding`");
    assert_eq!(read(json!({ "path": "old", "encoding": "windows-1252" }))["content"], "Süd");
    assert_fails(&read(json!({ "path": "raw" })), "failed", "binary");
    let found = project.call("search_files", json!({ "query": "süd" }));
    assert_eq!(each(&found["matches"], "text"), json!(["Süd", "Süd"]));
    assert_eq!(found["skipped"], json!({ "count": 1, "paths": ["/docs/raw"] }));
}

#[test]
fn keywords_are_ranked_and_a_regular_expression_keeps_the_order() {
    let project = docs()
        .file("docs/common.md", "The policy on travel.\n")
        .file("docs/other.md", "Another policy.\n")
        .file("docs/refunds.md", "Title\nOur policies on refunds: 30 days.\n");
    let search = |arguments| project.call("search_files", arguments);

    let ranked = search(json!({ "query": "refund policy", "limit": 1 }));
    assert_eq!(places(&ranked), ["/docs/refunds.md:2"]);
    assert_eq!((&ranked["total"], &ranked["truncated"]), (&json!(3), &json!(true)));
    let ends = search(json!({ "query": r"^t\w+$|\d+ days", "regex": true }));
    assert_eq!(places(&ends), ["/docs/a.txt:2", "/docs/a.txt:3", "/docs/refunds.md:2"]);
    assert_eq!(search(json!({ "query": "absent" }))["total"], 0);
    assert_fails(&search(json!({ "query": "(", "regex": true })), "invalid_arguments", "unclosed");
}

#[test]
fn a_search_finds_any_spelling_or_says_what_it_could_not_read() {
    let cyrillic = encoding_rs::WINDOWS_1251.encode("Привет").0;
    let project = docs().file("docs/MAC.TXT", "Mu\u{308}ller").file("docs/old.txt", cyrillic);
    let search = |query| project.call("search_files", json!({ "query": query, "glob": "*.txt" }));

    assert_eq!(places(&search("Müller")), ["/docs/MAC.TXT:1"]);
    assert_eq!(search("Привет")["skipped"]["paths"], json!(["/docs/old.txt"]));
}

#[test]
fn lines_that_end_in_a_return_alone_are_lines() {
    let project = docs().file("docs/mac.csv", "id\r7\r8\r").file("docs/log", "1%\r2%\nend\n");
    let second =
        |path| project.call("read_file", json!({ "path": path, "start_line": 2, "end_line": 2 }));

    assert_eq!(
        (&second("mac.csv")["content"], &second("log")["content"]),
        (&json!("7\r"), &json!("end\n"))
    );
    let found = project.call("search_files", json!({ "query": "^8$", "regex": true }));
    assert_eq!(places(&found), ["/docs/mac.csv:3"]);
}

#[test]
fn a_name_saved_on_a_mac_is_found_as_a_model_writes_it() {
    let stored = "docs/Bu\u{308}ro/Mu\u{308}ller.txt";
    let project = granting("{ path = 'docs', at = '/docs', write = true }").file(stored, "old");

    assert_eq!(project.call("read_file", json!({ "path": "Büro/Müller.txt" }))["content"], "old");
    assert_eq!(project.call("list_files", json!({ "path": "Büro", "glob": "Mü*" }))["total"], 1);
    project.call("write_file", json!({ "path": "Büro/Müller.txt", "content": "new" }));
    assert_eq!(fs::read_to_string(project.path(stored)).unwrap(), "new");
    project.call("write_file", json!({ "path": "Büro/neu.txt", "content": "" }));
    assert!(project.path(stored).with_file_name("neu.txt").exists());
}

#[test]
fn a_word_is_found_inside_japanese_and_is_in_its_excerpt() {
    let far = format!("status {} use", "-".repeat(900));
    let project = docs().file("docs/ja.md", "このpolicyは返金です").file("docs/far.md", far);
    let search = |query| project.call("search_files", json!({ "query": query }));

    for query in ["policy", "policies", "返金"] {
        assert_eq!(places(&search(query)), ["/docs/ja.md:1"], "{query}");
    }
    assert!(search("use")["matches"][0]["text"].as_str().unwrap().ends_with("- use"));
}

#[test]
#[cfg(unix)]
fn a_relative_path_is_inside_the_grant_and_a_link_cannot_leave_it() {
    let project = docs().file("a.txt", "beside the host").file("private.txt", "hunter2");
    let link = |to, name| std::os::unix::fs::symlink(to, project.path(name)).unwrap();
    link(project.path("private.txt"), "docs/absolute");
    link("../private.txt".into(), "docs/relative");
    link("a.txt".into(), "docs/inside");
    let read = |path| project.call("read_file", json!({ "path": path }));

    for path in ["a.txt", "docs/a.txt", "/docs/a.txt", "inside"] {
        assert_eq!(read(path)["content"], "one\ntwo\r\nthree", "{path}");
    }
    for path in ["absolute", "relative"] {
        assert_fails(&read(path), "denied", "/docs (read-only)");
    }
    for path in ["../private.txt", "missing.txt"] {
        assert_fails(&read(path), "failed", "Available folders: /docs (read-only)");
    }
    assert_eq!(project.call("search_files", json!({ "query": "hunter2" }))["total"], 0);
}

#[test]
fn writing_is_offered_only_under_a_write_grant() {
    let arguments = json!({ "path": "new/b.txt", "content": "é" });
    let reader = docs();
    assert!(!crate::mcp::peer::Peer::start(&reader, &[]).tools().contains_key("write_file"));
    assert_fails(
        &reader.call("write_file", arguments.clone()),
        "denied",
        "needs a folder to write",
    );
    assert!(!reader.path("docs/new").exists());

    let writer = granting(&format!("{DOCS}, {{ path = 'out', at = '/out', write = true }}"));
    let written = writer.call("write_file", arguments);
    assert_eq!(written, json!({ "path": "/out/new/b.txt", "bytes": 2 }));
    assert_eq!(fs::read_to_string(writer.path("out/new/b.txt")).unwrap(), "é");
    let refused = writer.call("write_file", json!({ "path": "/docs/a.txt", "content": "" }));
    assert_fails(&refused, "denied", "/out (writable)");
}

#[test]
fn a_file_is_replaced_whole_or_not_at_all() {
    let config = "[plugins.files]\nfrom = 'builtin:files'\nlimits = { written = '8KiB' }\n\
                  dirs = [{ path = 'out', at = '/out', write = true }]";
    let project = Project::new().config(config).file("out/a.txt", "old");
    let write =
        |text: &str| project.call("write_file", json!({ "path": "a.txt", "content": text }));
    let contents = || fs::read_to_string(project.path("out/a.txt")).unwrap();

    assert_fails(&write(&"x".repeat(20_000)), "denied", "written");
    assert_eq!(contents(), "old");
    write("new");
    assert_eq!(contents(), "new");
    assert_eq!(fs::read_dir(project.path("out")).unwrap().count(), 1);
}
