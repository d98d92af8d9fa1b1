//! `push`, `add` and the lock file.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Child,
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{
    assemble::{component, echo, seven},
    registry::{Delivery, LOGIN, Registry, digest},
};
use crate::support::{Project, Ran, Web, repository};

fn first_version() -> Vec<u8> {
    component(&[seven("answer"), seven("old"), echo("echo", "u8")].concat())
}

fn second_version() -> Vec<u8> {
    component(&[seven("answer"), seven("new"), echo("echo", "string")].concat())
}

fn bundled(name: &str) -> Vec<u8> {
    fs::read(repository(&format!("tools-wasm/{name}.wasm"))).unwrap()
}

/// A project that has added `acme/crm:1`.
fn added() -> (Registry, Project) {
    let (registry, project) = (Registry::start(), Project::new());
    registry.publish("1", &first_version());
    registry.publish("2", &second_version());
    project.run(&["add", &registry.at("acme/crm:1")]).exits(0);
    (registry, project)
}

fn call_answer(project: &Project) -> Ran {
    project.run(&["call", "answer", "--tools", "tools"])
}

/// The name and bytes of everything in `tools`.
fn files(project: &Project) -> Vec<(String, Vec<u8>)> {
    let entries = fs::read_dir(project.path("tools")).unwrap().map(Result::unwrap);
    let file = |entry: fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())
    };
    let mut files: Vec<_> = entries.map(file).collect();
    files.sort();
    files
}

#[test]
fn a_pushed_plugin_is_a_standard_artifact_that_can_be_added_and_called() {
    let registry = Registry::start();
    let (bytes, reference) = (bundled("inventory"), registry.at("acme/stock:1.0"));
    let (publisher, user) = (Project::new().file("a.wasm", &bytes), Project::new());

    let pushed = publisher.run(&["push", "a.wasm", &reference, "--json"]).exits(0).json();
    user.run(&["add", &reference]).exits(0).says("Added tools/stock.wasm").says("get_inventory");

    let contents = registry.contents();
    let manifest: Value = serde_json::from_slice(&contents.manifests["1.0"]).unwrap();
    let config = &contents.blobs[manifest["config"]["digest"].as_str().unwrap()];
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(serde_json::from_slice::<Value>(config).unwrap()["os"], "wasip2");
    assert_eq!(pushed["manifest"], digest(&contents.manifests["1.0"]));
    let lock: Value = toml::from_slice(&fs::read(user.path("tools/ptc.lock")).unwrap()).unwrap();
    let pin =
        json!({"reference": reference, "manifest": pushed["manifest"], "digest": digest(&bytes)});
    assert_eq!(lock, json!({"plugins": {"stock.wasm": pin}}));
    let stock = user.run(&["call", "get_inventory", r#"{"sku": "sku_123"}"#, "--tools", "tools"]);
    assert_eq!(stock.json()["available_units"], 42);
}

#[test]
fn a_file_that_is_no_plugin_is_not_pushed() {
    let registry = Registry::start();
    let project = Project::new().file("key.wasm", "a private key");

    project.run(&["push", "key.wasm", &registry.at("a:1")]).exits(2).says("key.wasm");

    assert!(registry.web.seen().is_empty());
}

#[test]
fn docker_credentials_are_used_and_their_lack_is_explained() {
    let registry = Registry::start();
    registry.contents().private = true;
    let reference = registry.at("acme/crm:1");
    let project = Project::new().file("crm.wasm", first_version()).env("DOCKER_CONFIG", "docker");
    let log_in = |host: &str, login: &str| {
        let auths = json!({"auths": {host: {"auth": BASE64_STANDARD.encode(login)}}});
        project.write("docker/config.json", auths.to_string());
    };
    let cure = format!("docker login {}", registry.host());

    project.run(&["push", "crm.wasm", &reference]).exits(1).says(&cure);
    log_in("registry.example", LOGIN);
    project.run(&["add", &reference]).exits(1).says("no usable credentials").says(&cure);
    log_in(registry.host(), "publisher:wrong");
    project.run(&["add", &reference]).exits(1).says("did not accept");
    log_in(registry.host(), LOGIN);
    project.run(&["push", "crm.wasm", &reference]).exits(0);
    project.run(&["add", &reference]).exits(0);
}

#[test]
fn a_registry_on_loopback_is_not_reached_through_a_proxy() {
    let ((registry, _), proxy) = (added(), Web::ok());
    let project = Project::new().env("HTTP_PROXY", &proxy.origin).env("ALL_PROXY", &proxy.origin);

    project.run(&["add", &registry.at("acme/crm:1")]).exits(0);

    assert!(proxy.seen().is_empty());
    assert!(registry.web.seen().iter().all(|request| request.path.starts_with("/v2/")));
}

#[test]
fn what_a_plugin_asks_for_is_shown_and_not_granted() {
    let (registry, project) = (Registry::start(), Project::new().file("data/a.txt", "private"));
    registry.publish("1", &bundled("files"));
    let read = || project.run(&["call", "read_file", r#"{"path": "a.txt"}"#, "--tools", "tools"]);

    project.run(&["add", &registry.at("files:1")]).exits(0).says("needs a folder to read");

    assert!(!read().exits(1).stdout.contains("private"));
    let again = project.run(&["add", &registry.at("files:1"), "--json"]).json();
    assert_eq!(again["status"], "unchanged");
    project.write("ptc.toml", again["suggested_grant"].as_str().unwrap());
    read().exits(0).says("private");
}

#[test]
fn a_pinned_plugin_that_has_changed_is_refused_until_it_is_restored() {
    let (registry, project) = added();
    call_answer(&project).exits(0);
    project.write("tools/crm.wasm", second_version());
    project.write("by-name.toml", "[plugins.other]\nfrom = 'tools/crm.wasm'");

    call_answer(&project).exits(2).says("has changed since it was pinned");
    project.run(&["call", "answer", "--config", "by-name.toml"]).exits(2).says("pinned");

    registry.publish("1", &second_version());
    project.run(&["add"]).exits(0).says("Restored tools/crm.wasm");
    assert_eq!(fs::read(project.path("tools/crm.wasm")).unwrap(), first_version());
    call_answer(&project).exits(0);
    assert_eq!(
        project.run(&["add", "--json"]).json(),
        json!({"restored": [], "intact": ["tools/crm.wasm"]})
    );
}

#[test]
fn a_pinned_plugin_that_is_missing_is_named() {
    let (_registry, project) = added();
    fs::remove_file(project.path("tools/crm.wasm")).unwrap();

    call_answer(&project).exits(2).says("pins `crm.wasm`").says("ptc-host add");

    project.run(&["add"]).exits(0);
    call_answer(&project).exits(0);
}

#[test]
fn a_link_does_not_get_around_a_pin() {
    use std::os::unix::fs::symlink;
    let (_registry, project) = added();
    symlink("tools/crm.wasm", project.path("link.wasm")).unwrap();
    let through_link = || project.run(&["call", "answer", "--tools", "link.wasm"]);
    through_link().exits(0);

    project.write("tools/crm.wasm", second_version());
    through_link().exits(2).says("pinned");

    fs::rename(project.path("tools/crm.wasm"), project.path("other.wasm")).unwrap();
    symlink("../other.wasm", project.path("tools/crm.wasm")).unwrap();
    call_answer(&project).exits(2).says("pinned");
    project.write("ptc.toml", "[plugins.crm]\nfrom = 'tools/crm.wasm'");
    project.run(&["call", "answer"]).exits(2).says("pinned");
}

#[test]
fn a_lock_file_that_is_damaged_or_says_too_much_is_refused() {
    let (_registry, project) = added();
    let lock = fs::read_to_string(project.path("tools/ptc.lock")).unwrap();
    for damaged in [
        format!("<<<<<<< ours\n{lock}"),
        format!("{lock}dirs = [{{ path = '.', at = '/' }}]"),
        lock.replace("crm.wasm", "../escaped.wasm"),
    ] {
        project.write("tools/ptc.lock", damaged);
        call_answer(&project).exits(2).says("ptc.lock");
        project.run(&["add"]).exits(2).says("ptc.lock");
    }
    assert!(!project.path("escaped.wasm").exists());
}

#[test]
fn an_update_shows_how_its_tools_differ() {
    let (registry, project) = added();
    let before = files(&project);

    let preview = project.run(&["add", &registry.at("acme/crm:2"), "--dry-run"]).exits(0);
    assert_eq!(files(&project), before);
    let update = project.run(&["add", &registry.at("acme/crm:2")]).exits(0);

    let changes = "Changes:\n  + new\n  - old\n  ~ echo: arguments, result\n";
    preview.says("Would update").says(changes);
    update.says("Updated tools/crm.wasm").says(changes);
    project.run(&["call", "new", "--tools", "tools"]).exits(0);
}

#[test]
fn an_update_shows_how_its_needs_differ() {
    let (registry, project) = added();
    registry.publish("3", &bundled("files"));

    project.run(&["add", &registry.at("acme/crm:3")]).says("+ write_file needs a folder to write");
    project.run(&["add", &registry.at("acme/crm:1")]).says("- write_file needed a folder to write");
}

#[test]
fn another_plugin_does_not_take_over_a_file_unasked() {
    let (registry, project) = added();
    project.write("tools/own.wasm", component(&seven("own")));
    let before = files(&project);

    project.run(&["add", &registry.at("stranger/crm:2")]).exits(2).says("--force");
    // The same bytes, but the stranger's next version would follow them.
    project.run(&["add", &registry.at("stranger/crm:1")]).exits(2).says("--force");
    project.run(&["add", &registry.at("acme/own:2")]).exits(2).says("--force");
    project.run(&["add", &registry.at("acme/own:2"), "--dry-run"]).exits(0).says("--force");
    assert_eq!(files(&project), before);

    project.run(&["add", &registry.at("stranger/crm:2"), "--tools", "more/theirs.wasm"]).exits(0);
    project.run(&["add", &registry.at("stranger/crm:2"), "--force"]).exits(0);
    for path in ["more/theirs.wasm", "tools/crm.wasm"] {
        assert_eq!(fs::read(project.path(path)).unwrap(), second_version());
    }
}

#[test]
fn plugins_added_at_once_are_all_pinned() {
    let (registry, project) = added();
    let add = |n| project.command(&["add", &registry.at(&format!("p{n}:1"))]).spawn().unwrap();

    for child in Vec::from_iter((0..6).map(add)) {
        Ran::from(child.wait_with_output().unwrap()).exits(0);
    }

    assert_eq!(project.run(&["add", "--json"]).json()["intact"].as_array().unwrap().len(), 7);
}

#[test]
fn a_bad_download_leaves_nothing_behind() {
    type Fault = fn(&Registry);
    fn with_layer(registry: &Registry, key: &str, value: Value) {
        registry
            .publish_with("2", &second_version(), |manifest| manifest["layers"][0][key] = value);
    }
    let faults: [(Fault, &str); 8] = [
        (|r| r.contents().blobs.get_mut(&digest(&second_version())).unwrap()[40] ^= 1, "tampered"),
        (|r| r.contents().delivery = Delivery::Cut, "broke off"),
        (|r| r.contents().delivery = Delivery::Endless, "more than the"),
        (|r| r.contents().manifests.clear(), "check the name and tag"),
        (|r| r.publish("2", b"not a component"), "crm.wasm"),
        (|r| with_layer(r, "size", json!(1_u64 << 40)), "at most"),
        (|r| with_layer(r, "digest", json!("sha256:../../other")), "no SHA-256"),
        (|r| with_layer(r, "mediaType", json!("application/x-tar")), "not a plugin"),
    ];
    for (fault, message) in faults {
        let ((registry, updating), empty) = (added(), Project::new());
        let before = files(&updating);
        fault(&registry);

        for project in [&updating, &empty] {
            project.run(&["add", &registry.at("acme/crm:2")]).exits(1).says(message);
        }

        assert_eq!(files(&updating), before);
        assert_eq!(fs::read_dir(empty.path("")).unwrap().count(), 0);
    }
}

#[test]
fn a_manifest_asked_for_by_digest_must_match_it() {
    let (registry, _) = added();
    let manifests = registry.contents().manifests.clone();
    let exact = registry.at(&format!("acme/crm@{}", digest(&manifests["1"])));
    Project::new().run(&["add", &exact]).exits(0);

    registry.contents().manifests.insert(digest(&manifests["1"]), manifests["2"].clone());

    Project::new().run(&["add", &exact]).exits(1).says("tampered");
}

#[test]
fn only_the_component_is_fetched_and_only_from_the_registry() {
    let (registry, elsewhere, project) = (Registry::start(), Web::ok(), Project::new());
    let policy = json!({"mediaType": "application/vnd.wasm.policy.v1+yaml", "digest": digest(b"p"), "size": 1});
    registry.publish_with("1", &first_version(), |manifest| {
        manifest["layers"][0]["urls"] = json!([elsewhere.url("/")]);
        manifest["layers"].as_array_mut().unwrap().insert(0, policy);
    });

    project
        .run(&["add", &format!("oci://{}", registry.at("crm:1"))])
        .exits(0)
        .says("such as a policy");
    registry.contents().blobs.clear();
    project.run(&["add", &registry.at("other:1")]).exits(1);

    assert_eq!(
        Vec::from_iter(files(&project).into_iter().map(|(name, _)| name)),
        ["crm.wasm", "ptc.lock"]
    );
    assert!(elsewhere.seen().is_empty());
}

#[test]
fn a_slow_download_shows_progress_and_can_be_stopped_cleanly() {
    let (registry, project, release) =
        (Registry::start(), Project::new(), Arc::<Notify>::default());
    registry.publish("1", &first_version());
    let start_and_see_progress = || -> Child {
        let mut child = project.command(&["add", &registry.at("crm:1")]).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().starts_with("Downloading")));
        child
    };

    registry.contents().delivery = Delivery::HeldUntil(Arc::default());
    let mut stopped = start_and_see_progress();
    stopped.kill().unwrap();
    stopped.wait().unwrap();
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 0);

    registry.contents().delivery = Delivery::HeldUntil(release.clone());
    let finished = start_and_see_progress();
    release.notify_one();
    Ran::from(finished.wait_with_output().unwrap()).exits(0).says("Added");
}
