//! Servers that the host starts itself.

use std::{fs, process::Command};

use serde_json::json;

use super::{
    eventually,
    peer::{Peer, text},
};
use crate::support::Project;

/// Notes its pid and calls. `crash` exits in the middle of a call.
const SERVER: &str = r#"
echo $$ >> pids
while read -r line; do
  id=${line#*\"id\":}; id=${id%%[,\}]*}
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *tools/list*) result='{"tools":[{"name":"env"},{"name":"crash"}]}' ;;
    *'"crash"'*) echo crash >> calls; exit 1 ;;
    *tools/call*) result="{\"content\":[{\"type\":\"text\",\"text\":\"$PLAIN,$KEY,$INHERITED,$UNLISTED,$HOME\"}]}" ;;
    *) continue ;;
  esac
  echo "a line of log on the wrong stream"
  echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$result}"
done
"#;

/// Like `npx`, it stays as the server's parent. It also leaves a child that ignores SIGTERM.
const WRAPPER: &str =
    "trap '' TERM; echo $$ >> pids; sleep 600 & echo $! >> pids; sh server.sh; wait";

fn project(script: &str, more: &str) -> Project {
    let config =
        format!("[mcp.s]\ncommand = ['sh', '{script}']\ntools = ['*']\napproval = 'never'\n{more}");
    Project::new().config(&config).file("server.sh", SERVER).file("wrapper.sh", WRAPPER)
}

fn lines(project: &Project, file: &str) -> Vec<String> {
    fs::read_to_string(project.path(file)).unwrap().lines().map(String::from).collect()
}

/// A zombie has ended: in a container, nothing may be there to reap it.
fn is_running(pid: &str) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, state)| !state.starts_with('Z'))
}

fn signal(name: &str, pid: &str) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status().unwrap().success()
    );
}

#[test]
fn a_server_may_answer_in_a_batch_that_arrives_in_pieces() {
    let reply = r#"echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$result}""#;
    let batched = format!(r#"echo '[INFO] ready'; printf '['; sleep 0.05; echo "$({reply})]""#);
    assert!(SERVER.contains(reply));
    let project = project("batches.sh", "env.PLAIN = 'plain'")
        .file("batches.sh", SERVER.replace(reply, &batched));

    assert!(project.call("s_env", json!({})).to_string().contains("plain,"));
}

#[test]
fn text_that_was_cut_inside_an_emoji_arrives() {
    let project = project("cut.sh", "").file("cut.sh", SERVER.replace("$PLAIN,", r"cut \\ud83d,"));

    assert!(project.call("s_env", json!({})).to_string().contains("cut \u{fffd},"));
}

#[test]
fn a_number_that_json_lacks_arrives_as_its_name() {
    let result = r#"result="{\"structuredContent\":{\"mean\":NaN},\"content"#;
    let project =
        project("nan.sh", "").file("nan.sh", SERVER.replace(r#"result="{\"content"#, result));

    assert_eq!(project.call("s_env", json!({})), json!({ "mean": "NaN" }));
}

#[test]
fn a_server_that_asks_without_reading_is_cut_off() {
    let ping = r#"echo "{\"jsonrpc\":\"2.0\",\"id\":$((n += 1)),\"method\":\"ping\"}""#;
    let asking = |after: &str| {
        let asks = format!("n=0; while [ $n -lt 20000 ]; do {ping}; {after} done; result=");
        let script = SERVER.replace("*tools/call*) result=", &format!("*tools/call*) {asks}"));
        project("asks.sh", "").file("asks.sh", script).call("s_env", json!({}))
    };

    assert_eq!(asking("")["code"], "interrupted");
    assert!(asking("read -r answer;").is_string());
}

#[test]
fn a_server_gets_only_the_environment_that_is_listed() {
    let listed = "env = { PLAIN = 'plain', KEY = { env = 'SECRET' } }\ninherit_env = ['INHERITED']";
    let project = project("server.sh", listed)
        .env("SECRET", "s3cret-value")
        .env("INHERITED", "inherited")
        .env("UNLISTED", "unlisted");

    let seen = project.call("s_env", json!({}));

    let seen: Vec<_> = seen.as_str().unwrap().split(',').collect();
    assert_eq!([seen[0], seen[2], seen[3], seen[4]], ["plain", "inherited", "", ""]);
    assert!(seen[1].to_lowercase().contains("redacted"), "{seen:?}");
}

#[test]
fn a_server_with_another_environment_is_another_to_an_approval() {
    let project = project("server.sh", "env.DB = 'staging'");
    let digest = || project.run(&["tools", "--json"]).json()["sources"][0]["digest"].clone();
    let staging = digest();
    assert_eq!(digest(), staging);

    let config = fs::read_to_string(project.path("ptc.toml")).unwrap();
    project.write("ptc.toml", config.replace("staging", "production"));

    assert_ne!(digest(), staging);
}

#[test]
fn a_server_takes_only_the_limits_that_can_hold() {
    project("server.sh", "limits.memory = '8MiB'")
        .run(&["tools"])
        .exits(2)
        .says("outside the sandbox");
    project("server.sh", "limits.output = '8MiB'").run(&["tools"]).exits(0);
}

#[test]
fn a_server_that_died_is_started_again_but_its_call_is_not_repeated() {
    let project = project("server.sh", "");
    let mut peer = Peer::start(&project, &[]);

    assert_eq!(text(&peer.call("s_crash", json!({})))["code"], "interrupted");
    assert_eq!(peer.call("s_env", json!({}))["isError"], false);
    assert_eq!((lines(&project, "calls").len(), lines(&project, "pids").len()), (1, 2));
}

#[test]
#[cfg(target_os = "linux")]
fn no_process_outlives_the_host() {
    fn stop(mut peer: Peer, name: &str) {
        signal(name, &peer.child.id().to_string());
        let _open = peer.child.stdin.take();
        peer.child.wait().unwrap();
    }
    let endings: [fn(Peer); 3] = [Peer::finish, |it| stop(it, "TERM"), |it| stop(it, "HUP")];
    // Under `nohup`, the host rightly stays.
    let hung_up = std::process::Command::new("sh").args(["-c", "kill -HUP $$"]).status().unwrap();
    for end in &endings[..if hung_up.success() { 2 } else { 3 }] {
        let project = project("wrapper.sh", "inherit_env = ['PATH']");
        let mut peer = Peer::start(&project, &[]);
        assert_eq!(peer.call("s_env", json!({}))["isError"], false);
        let pids = lines(&project, "pids");
        assert_eq!(pids.iter().filter(|pid| is_running(pid)).count(), 3);

        end(peer);

        eventually("the processes end", || !pids.iter().any(|pid| is_running(pid)));
    }
}

#[test]
fn one_host_can_be_the_server_of_another() {
    let command = json!([
        env!("CARGO_BIN_EXE_ptc-host"),
        "mcp",
        "--tools",
        "builtin:inventory",
        "--state",
        "none"
    ]);
    let config = format!(
        "[mcp.stock]\ncommand = {command}\ninherit_env = ['XDG_CACHE_HOME', 'HOME']\n\
         tools = ['get_*']\napproval = 'never'\nstartup_timeout = '3m'"
    );
    let stock =
        Project::new().config(&config).call("stock_get_inventory", json!({ "sku": "sku_123" }));
    assert_eq!(stock, json!({ "sku": "sku_123", "available_units": 42 }));
}
