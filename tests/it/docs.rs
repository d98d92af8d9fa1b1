//! The manual's commands run, and its links and the tests that it names exist.

use std::{fs, path::PathBuf, process::Command};

use regex::Regex;

use crate::support::{Project, repository};

fn pages() -> Vec<(PathBuf, String)> {
    let listed = |folder| fs::read_dir(repository(folder)).unwrap().map(|it| it.unwrap().path());
    let examples = listed("examples").map(|folder| folder.join("README.md"));
    let paths = listed("docs").chain(examples).chain([repository("README.md")]);
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == "md") && path.exists());
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_command_that_needs_only_this_repository_runs() {
    let command =
        Regex::new(r"(?m)^(?:echo .*\| )?(?:ptc-host|cargo run --release --) .*").unwrap();
    // The research example needs npm, and has a test of its own.
    let offline = Regex::new(
        r"--replay examples/(inventory|sales|time|travel)|(call|exec) --tools (builtin:|examples)",
    )
    .unwrap();
    let project = Project::new();
    for folder in ["examples", "tools-wasm"] {
        Command::new("cp")
            .arg("-R")
            .arg(repository(folder))
            .arg(project.path(""))
            .status()
            .unwrap();
    }
    let pages = pages();
    let lines = pages.iter().flat_map(|(_, text)| command.find_iter(text)).map(|it| it.as_str());
    let lines: Vec<_> = lines.filter(|line| offline.is_match(line)).collect();
    assert!(lines.len() >= 8, "{lines:?}");
    for line in lines {
        let line = line.replace("cargo run --release --", "ptc-host");
        project.shell(&line.replace("ptc-host", "\"$0\"")).exits(0);
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().trim().to_lowercase().replace(' ', "-")
    };
    for (page, text) in pages() {
        for found in link.captures_iter(&text) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has = |wanted: &str| {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            let leads = target.exists() && found.get(2).is_none_or(|it| has(it.as_str()));
            assert!(leads, "{}: {}", page.display(), &found[0]);
        }
    }
}

#[test]
fn every_test_that_holds_a_promise_exists() {
    let listed = Command::new(std::env::current_exe().unwrap()).arg("--list").output().unwrap();
    let tests = String::from_utf8(listed.stdout).unwrap();
    let page = fs::read_to_string(repository("docs/security.md")).unwrap();
    for name in Regex::new(r"`(\w+::[\w:]+)`").unwrap().captures_iter(&page) {
        assert!(tests.contains(&name[1]) || &name[1] == "policy::origin", "{}", &name[1]);
    }
}
