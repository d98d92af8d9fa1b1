//! Folder grants.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use serde_json::{Value, json};

use super::{assert_fails, assert_works, configure, probe};
use crate::support::Project;

fn read(project: &Project, path: &str) -> Value {
    project.call("fs", json!({ "op": "read", "path": path }))
}

fn names(project: &Project, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(project.path(folder)).unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn no_path_or_link_leads_out_of_a_folder() {
    let project = probe("dirs = [{ path = 'top/docs', at = '/docs' }]");
    let project = project.file("top/docs/a.txt", "inside").file("top/pay.txt", "outside");
    symlink("../pay.txt", project.path("top/docs/relative")).unwrap();
    symlink(project.path("top/pay.txt"), project.path("top/docs/absolute")).unwrap();

    assert_eq!(read(&project, "/docs/a.txt")["text"], "inside");
    for way_out in ["/docs/../pay.txt", "/docs/relative", "/docs/absolute"] {
        assert_fails(&read(&project, way_out), "denied", "available are /docs (read-only)");
    }
    let wider = configure(project, "dirs = [{ path = 'top', at = '/top' }]");
    assert_eq!(read(&wider, "/top/docs/relative")["text"], "outside");
}

#[test]
fn a_path_is_relative_to_the_configuration_wherever_the_host_starts() {
    let project = probe("dirs = [{ path = 'docs', at = '/docs' }]");
    let project = project.file("docs/a.txt", "granted").file("elsewhere/docs/a.txt", "decoy");
    let arguments = r#"{"op": "read", "path": "/docs/a.txt"}"#;
    let mut command = project.command(&["--config", "../ptc.toml", "call", "fs", arguments]);
    let output = command.current_dir(project.path("elsewhere")).output().unwrap();
    assert_eq!(output.stdout, b"{\"text\":\"granted\"}\n");
}

#[test]
fn nothing_changes_a_read_only_folder() {
    let grants = |write| {
        format!(
            "dirs = [{{ path = 'in', at = '/in', write = {write} }}, {{ path = 'out', at = '/out', write = true }}]"
        )
    };
    for change in [
        json!({ "op": "write", "path": "/in/a", "text": "new" }),
        json!({ "op": "write", "path": "/in/b", "text": "new" }),
        json!({ "op": "append", "path": "/in/a", "text": "new" }),
        json!({ "op": "truncate", "path": "/in/a" }),
        json!({ "op": "set_size", "path": "/in/a", "size": 1 }),
        json!({ "op": "write_at", "path": "/in/a", "text": "new" }),
        json!({ "op": "link", "path": "/in/a", "to": "/out/alias" }),
        json!({ "op": "rename", "path": "/in/a", "to": "/out/a" }),
        json!({ "op": "rename", "path": "/out/mine", "to": "/in/a" }),
        json!({ "op": "remove", "path": "/in/a" }),
        json!({ "op": "mkdir", "path": "/in/d" }),
    ] {
        let project = probe(&grants(false)).file("in/a", "old").file("out/mine", "mine");
        assert_fails(&project.call("fs", change.clone()), "denied", "`write = true`");
        assert_eq!(fs::read_to_string(project.path("in/a")).unwrap(), "old", "{change}");
        assert_eq!([names(&project, "in"), names(&project, "out")], [["a"], ["mine"]], "{change}");
        assert_works(&configure(project, &grants(true)).call("fs", change));
    }
}

#[test]
fn a_guest_cannot_plant_a_link_or_wait_on_a_pipe() {
    let project = probe("dirs = [{ path = 'out', at = '/out', write = true }]").file("out/a", "a");
    let plant = json!({ "op": "symlink", "path": "../ptc.toml", "to": "/out/link" });
    assert_eq!(project.call("fs", plant)["code"], "denied");
    assert_eq!(names(&project, "out"), ["a"]);

    std::process::Command::new("mkfifo").arg(project.path("out/pipe")).status().unwrap();
    assert_fails(&read(&project, "/out/pipe"), "failed", "nsupported");
    assert_works(&read(&project, "/out/a"));
}

#[test]
fn bytes_written_are_capped_however_they_are_written() {
    let grants = |cap| {
        format!(
            "dirs = [{{ path = 'out', at = '/out', write = true }}]\nlimits = {{ written = '{cap}' }}"
        )
    };
    for write in [
        json!({ "op": "append", "path": "/out/f", "text": "x".repeat(1000), "repeat": 100 }),
        json!({ "op": "set_size", "path": "/out/f", "size": 100_000 }),
        json!({ "op": "write_at", "path": "/out/f", "text": "x", "size": 100_000 }),
    ] {
        let project = probe(&grants("50kB"));
        let stopped = project.call("fs", write.clone());
        assert_fails(&stopped, "denied", "`written` under `[limits]`");
        assert_fails(&stopped, "denied", "may have taken effect");
        assert!(project.path("out/f").metadata().unwrap().len() <= 50_000);
        assert_works(&configure(project, &grants("200kB")).call("fs", write));
    }
}

#[test]
fn a_narrowed_grant_covers_one_customer() {
    let project = probe("dirs = [{ path = 'customers/{args.customer}', at = '/c' }]");
    let project = project.file("customers/one/bill", "1").file("customers/two/bill", "2");
    symlink("two", project.path("customers/alias")).unwrap();
    let read = |customer: &str, path: &str| {
        project.call("fs", json!({ "op": "read", "path": path, "customer": customer }))
    };

    assert_eq!([&read("one", "/c/bill")["text"], &read("two", "/c/bill")["text"]], ["1", "2"]);
    assert_eq!(read("one", "/c/../two/bill")["code"], "denied");
    assert_eq!(read("alias", "/c/bill")["code"], "denied");
    for customer in ["", ".", "..", "one/../two", "/etc", "..\\two"] {
        assert_fails(&read(customer, "/c/bill"), "denied", "one plain name");
    }
    assert_eq!(project.call("environment", json!({}))["folders"], json!([]));
}

#[test]
fn a_grant_that_could_undo_the_sandbox_is_a_configuration_error() {
    let plugin = fs::read(crate::support::repository("tools-wasm/inventory.wasm")).unwrap();
    let secret = "secrets = [{ file = 'keys/token', to = 'https://api.example.com' }]\nhttp = ['https://api.example.com']";
    let nested = "{ path = 'a', at = '/a', write = true }, { path = 'a/b', at = '/b' }";
    for (dirs, flags, harm) in [
        ("{ path = '.', at = '/d', write = true }", &[][..], "change the configuration"),
        ("{ path = 'tools', at = '/d', write = true }", &["--tools", "tools"], "change the plugin"),
        ("{ path = 'a', at = '/d' }", &["--state", "a/b/state.db"], "read the state"),
        ("{ path = 'keys', at = '/d' }", &[], "read the secret"),
        (nested, &[], "which a plugin could replace"),
    ] {
        let project = probe(&format!("dirs = [{dirs}]\n{secret}"));
        let project =
            project.file("a/b/c", "").file("keys/token", "t").file("tools/i.wasm", &plugin);
        let tools = [&["tools"], flags].concat();
        project.run(&tools).exits(2).says("ptc.toml:3:").says(harm);
        let apart = format!("dirs = [{{ path = 'out', at = '/d', write = true }}]\n{secret}");
        configure(project, &apart).run(&tools).exits(0);
    }
    let project = probe("dirs = [{ path = 'cache', at = '/d', write = true }]");
    let cache = project.path("cache");
    project.env("XDG_CACHE_HOME", cache).run(&["tools"]).exits(2).says("change the code cache");
}

#[test]
fn a_grant_cannot_cover_what_an_mcp_server_runs() {
    for command in [
        "['out/server']",
        "['sh', 'out/server']",
        "['server']\nenv.PATH = 'out'",
        "['server']\nenv.PATH = { env = 'PATH', prefix = 'out:' }",
    ] {
        let grants = |folder| {
            format!(
                "dirs = [{{ path = '{folder}', at = '/d', write = true }}]\n\
                 [mcp.s]\ncommand = {command}\ntools = ['*']\noptional = true"
            )
        };
        let project = probe(&grants("out")).file("out/server", "").env("PATH", "/nowhere/at/all");
        project.run(&["tools"]).exits(2).says("change an MCP server's file");
        configure(project, &grants("other")).run(&["tools"]).exits(0);
    }
}

#[test]
fn a_link_cannot_be_moved_to_where_it_would_lead_out() {
    for op in ["link", "rename"] {
        let project = probe("dirs = [{ path = 'out', at = '/out', write = true }]");
        let project = project.file("out/a/plain", "");
        symlink("../ptc.toml", project.path("out/a/link")).unwrap();
        let lift = |name| json!({ "op": op, "path": format!("/out/a/{name}"), "to": "/out/top" });

        assert_eq!(project.call("fs", lift("link"))["code"], "denied");
        assert_eq!(names(&project, "out"), ["a"]);
        assert_works(&project.call("fs", lift("plain")));
    }
}

#[test]
fn nor_can_a_folder_that_holds_such_a_link() {
    let project = probe("dirs = [{ path = 'out', at = '/out', write = true }]");
    let project = project.file("out/a/up/in/plain", "").file("out/a/down/in/plain", "");
    symlink("../../../ptc.toml", project.path("out/a/up/in/link")).unwrap();
    symlink("in/plain", project.path("out/a/down/link")).unwrap();
    let lift = |name| json!({ "op": "rename", "path": format!("/out/a/{name}"), "to": "/out/top" });

    assert_eq!(project.call("fs", lift("up"))["code"], "denied");
    assert_eq!(names(&project, "out"), ["a"]);
    assert_works(&project.call("fs", lift("down")));
}

#[test]
fn only_so_many_listings_are_held_at_once() {
    let project = probe("dirs = [{ path = 'in', at = '/in' }]").file("in/a", "");
    let hold = |count| project.call("listings", json!({ "path": "/in/a", "count": count }));
    assert_fails(&hold(65), "out_of_memory", "64 folder listings");
    assert_eq!(hold(64)["result"], 64);
}

#[test]
fn a_file_that_is_replaced_stays_private() {
    let project = probe("dirs = [{ path = 'out', at = '/out', write = true }]");
    let project = project.file("out/old", "old").file("out/new", "new");
    fs::set_permissions(project.path("out/old"), fs::Permissions::from_mode(0o600)).unwrap();

    project.call("fs", json!({ "op": "rename", "path": "/out/new", "to": "/out/old" }));

    assert_eq!(read(&project, "/out/old")["text"], "new");
    assert_eq!(project.path("out/old").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
