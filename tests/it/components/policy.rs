//! `import-policy`.

use serde_json::{Value, json};

use super::foreign::library;
use crate::support::{Project, Ran, Web, repository};

fn import(project: &Project, permissions: &str) -> Ran {
    let policy =
        format!("$schema: ignored\nversion: '1.0'\ndescription: x\npermissions: {permissions}");
    project.write("components/library.policy.yaml", policy);
    project.run(&["import-policy", "components/library.policy.yaml"])
}

fn table(permissions: &str) -> Value {
    let config: Value =
        toml::from_str(&import(&Project::new(), permissions).exits(0).stdout).unwrap();
    config["plugins"]["library"].clone()
}

#[test]
fn the_imported_configuration_grants_what_the_policy_does() {
    let project = Project::new()
        .file("components/library.wasm", library())
        .file("components/notes/a.txt", "relative")
        .file("in \"voices\"/b.txt", "absolute")
        .file("private/c.txt", "private")
        .env("BILLING_TOKEN", "granted")
        .env("OTHER", "private");
    let root = project.path("").display().to_string();
    let policy = format!(
        "
  storage:
    allow:
      - {{ uri: 'fs://{root}in \"voices\"/**', access: [read] }}
      - {{ uri: fs://./notes, access: [write] }}
      - {{ uri: fs://notes/, access: [read] }}
    deny:
      - {{ uri: 'fs://{root}private/*.txt', access: [read] }}
      - {{ uri: 'fs://{root}in \"voices\"', access: [write] }}
  network: null
  environment:
    allow: [key: BILLING_TOKEN, key: UNSET]
  resources:
    limits: {{ memory: 16Mi, cpu: null }}
  runtime: {{ docker: null, hyperlight: null }}
  ipc: null"
    );
    project.write("elsewhere/ptc.toml", import(&project, &policy).exits(0).stdout);
    let call = |tool: &str, arguments: Value| {
        project
            .run(&["call", tool, &arguments.to_string(), "--config", "elsewhere/ptc.toml"])
            .json()
    };
    let read = |path: &str| call("read_file", json!({"path": path}));
    let write = |path: &str| call("write_file", json!({"path": path, "content": "new"}));
    let setting = |key: &str| call("get_setting", json!({"key": key}))["draft_store"].clone();
    let invoice = format!("{root}in \"voices\"/b.txt");

    assert_eq!(write(&invoice)["code"], "denied");
    assert_eq!(read(&invoice), json!({"result": "absolute"}));
    assert_eq!(read("notes/a.txt"), json!({"result": "relative"}));
    assert_eq!(read(&format!("{root}private/c.txt"))["code"], "failed");
    assert_eq!(write("notes/new.txt"), json!({"result": null}));
    assert_eq!(std::fs::read(project.path("components/notes/new.txt")).unwrap(), b"new");
    assert_eq!([setting("BILLING_TOKEN"), setting("OTHER")], [json!("granted"), Value::Null]);
    assert_eq!(call("repeat_byte", json!({"byte": 1, "times": 20 << 20}))["code"], "out_of_memory");
}

#[test]
fn an_imported_host_is_reachable_and_another_is_not() {
    let (granted, other) = (Web::ok(), Web::ok());
    let fetch = std::fs::read(repository("tools-wasm/fetch.wasm")).unwrap();
    let project = Project::new().file("components/library.wasm", fetch);
    let policy = format!("{{ network: {{ allow: [host: '{}/'] }} }}", granted.origin);
    project.write("ptc.toml", import(&project, &policy).exits(0).stdout);

    let allowed = project.call("fetch", json!({"url": granted.url("/")}));
    let refused = project.call("fetch", json!({"url": other.url("/")}));

    assert_eq!((allowed.get("code"), granted.seen().len()), (None, 1));
    assert_eq!((&refused["code"], other.seen().len()), (&json!("denied"), 0));
}

#[test]
fn hosts_become_origins() {
    let table = table(
        "{ network: { allow: [host: a.example, host: 'https://*.b.example', host: 'https://c.example:8443/v1'],
            deny: [host: b.example, host: '*.a.example'] } }",
    );
    let origins = table["http"].as_array().unwrap().iter().map(|grant| &grant["origin"]);

    assert_eq!(
        Vec::from_iter(origins),
        [
            "https://a.example",
            "http://a.example",
            "https://*.b.example",
            "https://c.example:8443/v1"
        ]
    );
}

#[test]
fn every_spelling_of_a_memory_limit_is_read() {
    for (resources, limit) in [
        ("limits: { memory: 128Mi }", "128MiB"),
        ("limits: { memory: 64 }", "64MiB"),
        ("limits: { memory: '1048576' }", "1048576B"),
        ("memory: 32", "32MiB"),
        ("memory: 32, limits: { memory: 1Gi }", "1GiB"),
    ] {
        assert_eq!(
            table(&format!("{{ resources: {{ {resources} }} }}"))["limits"]["memory"],
            limit
        );
    }
}

#[test]
fn a_rule_that_cannot_be_honoured_is_named_and_nothing_is_printed() {
    let data = "allow: [{ uri: fs:///srv/data, access: [read] }]";
    for (section, named) in [
        (
            format!(
                "storage: {{ {data}, deny: [{{ uri: fs:///srv/data/keys, access: [read] }}] }}"
            ),
            "/srv/data/keys",
        ),
        (
            format!("storage: {{ {data}, deny: [{{ uri: 'fs:///srv/*/keys', access: [read] }}] }}"),
            "/srv/*/keys",
        ),
        (
            format!("storage: {{ {data}, deny: [{{ uri: 'fs://**/*.pem', access: [read] }}] }}"),
            "**/*.pem",
        ),
        ("storage: { allow: [{ uri: fs:///srv/drop, access: [write] }] }".into(), "/srv/drop"),
        ("storage: { allow: [{ uri: 'fs:///srv/*.txt', access: [read] }] }".into(), "*.txt"),
        ("storage: { allow: [{ uri: 'fs:///srv/{args.x}', access: [read] }] }".into(), "{args.x}"),
        (
            "storage: { allow: [{ uri: fs://library.policy.yaml, access: [read] }] }".into(),
            "is a file",
        ),
        ("storage: { allow: [{ uri: s3://bucket, access: [read] }] }".into(), "s3://bucket"),
        ("storage: { allow: [{ uri: fs:///srv, access: [execute] }] }".into(), "execute"),
        ("network: { allow: [cidr: 192.0.2.0/24] }".into(), "192.0.2.0/24"),
        (
            "network: { allow: [host: a.example], deny: [cidr: 192.0.2.0/24] }".into(),
            "192.0.2.0/24",
        ),
        (
            "network: { allow: [host: '*.example'], deny: [host: 'https://B.example.'] }".into(),
            "B.example",
        ),
        ("network: { allow: [host: a.example], deny: [host: '*'] }".into(), "network.deny"),
        ("network: { allow: [host: 'a.*.example'] }".into(), "a.*.example"),
        ("network: { allow: [host: 'a.example@b.example'] }".into(), "a.example@b.example"),
        ("network: { denny: [host: a.example] }".into(), "denny"),
        ("environment: { allow: [key: 'AWS_*'] }".into(), "AWS_*"),
        ("resources: { limits: { cpu: 500m } }".into(), "500m"),
        ("resources: { limits: { memory: lots } }".into(), "lots"),
        ("ipc: { allow: [uri: 'pipe://a'] }".into(), "pipe://a"),
        ("runtime: { docker: { security: { privileged: false } } }".into(), "runtime"),
    ] {
        let ran = import(&Project::new(), &format!("{{ {section} }}")).exits(2).says(named);
        assert_eq!(ran.stdout, "");
    }
}

#[test]
fn a_denial_is_compared_through_links() {
    let project = Project::new().file("components/data/keys/a.pem", "");
    std::os::unix::fs::symlink("data/keys", project.path("components/link")).unwrap();

    let rules =
        "allow: [{ uri: fs://data, access: [read] }], deny: [{ uri: fs://link, access: [read] }]";

    import(&project, &format!("{{ storage: {{ {rules} }} }}"))
        .exits(2)
        .says("overlaps `fs://data`");
}

#[test]
fn what_is_not_a_policy_is_refused() {
    for text in ["", "version: '2.0'\npermissions: {}", "version: '1.0'", "[1, 2", "a: &a [*a]"] {
        let project = Project::new().file("policy.yaml", text);
        project.run(&["import-policy", "policy.yaml"]).exits(2).says("policy.yaml");
    }
}

#[test]
fn the_component_can_be_named_and_the_result_is_json_on_request() {
    let project = Project::new().file("my.tool.wasm", library());
    project.write("policy.yaml", "\u{feff}version: 1.0\npermissions:\n");

    let ran = project.run(&["import-policy", "policy.yaml", "--plugin", "my.tool.wasm", "--json"]);

    let imported = ran.exits(0).json();
    assert_eq!(imported["notes"], json!([]));
    project.write("ptc.toml", imported["config"].as_str().unwrap());
    assert_eq!(project.call("catalog_count", json!({})), json!({"result": 2}));
}
