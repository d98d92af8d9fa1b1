//! Reading the configuration file.

use serde_json::json;

use super::probe;
use crate::support::Project;

#[test]
fn a_misspelt_key_gets_its_place_and_a_hint() {
    let ran = probe("htpp = []").run(&["tools"]).exits(2);
    assert_eq!(ran.stderr, "error: ptc.toml:3:1: unknown key `htpp`\nhint: did you mean `http`?\n");
}

#[test]
fn every_fault_gets_its_line_and_a_hint() {
    for (rest, line, cause) in [
        ("[tools.ecko]\napproval = 'always'", 3, "did you mean `echo`?"),
        ("[tools.echo]\napproval = 'allways'", 4, "did you mean `always`?"),
        ("[tools.echo]\ndeny_if = 'args.value >'", 4, "cannot read `deny_if`"),
        ("[tools.echo]\nask_if = 'arg.value > 1'", 4, "`arg`"),
        ("[tools.echo]\ndeny_if = 'has(args.valeu)'", 4, "did you mean `value`?"),
        ("dirs = [{ path = '$HOME/out', at = '/d', write = true }]", 3, "not expanded"),
        ("[mcp.s]\ncommand = 'npx -y server'", 4, "write a list"),
        ("[limits]\nconcurrency = 0", 4, "from 1 to"),
        ("[search]\nmode = true", 4, "in quotes"),
        ("[plugins.probe]", 3, "merge"),
        ("http = ['api.example.com']", 3, "`https://api.example.com`"),
        ("secrets = [{ env = 'T', to = 'https://*' }]", 3, "cannot go to a wildcard"),
        ("secrets = [{ env = 'T', to = 'https://example.com' }]", 3, "could never be sent"),
        ("http = ['https://example.com/{user}']", 3, "only a folder"),
        ("dirs = [{ path = 'missing', at = '/d' }]", 3, "cannot open the folder"),
        ("dirs = [{ path = 'all/{customer}', at = '/d', write = true }]", 3, "`{args.NAME}`"),
        ("dirs = [{ path = 'ptc.toml/in', at = '/d', write = true }]", 3, "cannot make the folder"),
        (r#"dirs = [{ path = "C:\data", at = "/d" }]"#, 3, "single quotes"),
        ("secrets = ['T']", 3, "this text should be a table"),
        ("limits = { timeout = 30 }", 3, "30s"),
        ("\nlimits.concurrency = 2", 4, "for the whole host"),
    ] {
        let ran = probe(rest).run(&["tools"]).exits(2);
        ran.says(&format!("ptc.toml:{line}:")).says(cause).says("\nhint: ");
    }
}

#[test]
fn a_piped_configuration_holds_however_often_it_is_needed() {
    let line =
        r#"echo 'plugins.a.from = "gone.wasm"' | "$0" doctor --no-model --config /dev/stdin"#;
    Project::new().shell(line).exits(2).says("gone.wasm");
}

#[test]
fn a_tilde_that_no_shell_has_seen_is_home() {
    let project = Project::new();
    let home = project.path("elsewhere");
    let project = project.env("HOME", &home);

    project.run_with_input(&["exec", "-", "--state", "~/s.db"], "1").exits(0);

    assert!(home.join("s.db").is_file() && !project.path("~").exists());
}

#[test]
fn a_key_that_was_pasted_in_is_not_printed() {
    for rest in ["[model]\nkey = 'sk-1'", "[serve.keys]\nann = 'sk-1'", "secrets = ['sk-1']"] {
        let ran = probe(rest).run(&["tools"]).exits(2).says("ptc.toml:");
        assert!(!ran.stderr.contains("sk-1"), "{ran:?}");
    }
}

#[test]
fn it_reads_the_same_as_windows_editors_save_it() {
    let project = probe("env = { CITY = 'Zürich' }\n");
    let text = std::fs::read_to_string(project.path("ptc.toml")).unwrap().replace('\n', "\r\n");
    let marked = format!("\u{feff}{text}");
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    for bytes in [marked.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        project.write("ptc.toml", bytes);
        assert_eq!(project.call("environment", json!({}))["env"]["CITY"], "Zürich");
    }
    // Nothing says which code page these bytes are in.
    project.write("ptc.toml", Vec::from_iter(text.chars().map(|c| u8::try_from(c).unwrap())));
    project.run(&["tools"]).exits(2).says("line 3").says("save it as UTF-8");
}

#[test]
fn it_is_never_discovered() {
    let project = Project::new();
    let (mut unnamed, rule) =
        (project.command(&["tools", "--tools", "builtin:inventory"]), "deny_if");
    let project = project.config(&format!("[tools.get_demand]\n{rule} = 'true'"));
    assert!(!String::from_utf8(unnamed.output().unwrap().stdout).unwrap().contains(rule));
    project.run(&["tools", "--tools", "builtin:inventory"]).says(rule);
}
