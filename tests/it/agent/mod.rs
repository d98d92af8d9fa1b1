//! The Responses loop, through the real binary and a scripted service.

mod calls;
mod changes;
mod credentials;
mod endings;
mod histories;
mod kills;
mod library;
mod programs;
mod recordings;
mod replay;
mod search;
mod service_tools;
mod streams;
mod terminal;
mod threads;
mod websocket;

use std::{thread::sleep, time::Duration};

use serde_json::{Value, json};

use crate::support::{Project, Ran, Web, probe, service::*};

const HOSTED: &[&str] = &["run", "--programs", "hosted", "go"];
const PLAIN: &[&str] = &["run", "--programs", "off", "go"];

/// A project with the inventory tools, and more configuration.
fn inventory(more: &str) -> Project {
    Project::new().config(&format!("{more}\n[plugins.inventory]\nfrom = 'builtin:inventory'"))
}

/// A project whose `http` tool can change things at `world`.
fn effectful(world: &Web, more: &str) -> Project {
    probe(&format!("http = [{{ origin = '{}', methods = ['POST'] }}]\n{more}", world.origin))
}

fn post(world: &Web, path: &str) -> Value {
    json!({"url": world.url(path), "method": "POST"})
}

fn paths(web: &Web) -> Vec<String> {
    web.seen().into_iter().map(|seen| seen.path).collect()
}

fn sku() -> Value {
    json!({"sku": "sku_123"})
}

fn done() -> Reply {
    [say("done")].into()
}

/// A service that makes these calls, and then answers.
fn calling(calls: impl Into<Reply>) -> Service {
    Service::script([calls.into(), done()])
}

/// A service whose program awaits this many calls in turn.
fn pausing(pauses: usize, each: impl Fn(usize) -> (&'static str, Value)) -> Service {
    let pause = |n| {
        let ((tool, arguments), start) = (each(n), (n == 0).then(|| program("p", "…")));
        let call = program_call("p", &format!("c{n}"), tool, arguments);
        Vec::from_iter(start.into_iter().chain([call])).into()
    };
    Service::script((0..pauses).map(pause).chain([[program_output("p", ""), say("done")].into()]))
}

fn with(mut item: Value, key: &str, value: impl Into<Value>) -> Value {
    item[key] = value.into();
    item
}

fn input(request: &Value) -> &[Value] {
    request["input"].as_array().unwrap()
}

/// The `type` of each, separated by spaces.
fn kinds(items: &Value) -> String {
    let kinds = items.as_array().unwrap().iter().map(|item| item["type"].as_str().unwrap());
    kinds.collect::<Vec<_>>().join(" ")
}

fn tool<'a>(request: &'a Value, name: &str) -> &'a Value {
    let found = request["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name);
    found.unwrap_or(&Value::Null)
}

/// Starts the binary against `service`, and gives it back once `ready` holds or it has ended.
fn start(
    project: &Project,
    service: &Service,
    args: &[&str],
    ready: impl Fn() -> bool,
) -> std::process::Child {
    let mut command = project.command(args);
    let mut child =
        command.args(["--endpoint", &service.endpoint(), "--model", "scripted"]).spawn().unwrap();
    while !ready() && child.try_wait().unwrap().is_none() {
        sleep(Duration::from_micros(200));
    }
    child
}

fn kill(mut child: std::process::Child) -> Ran {
    child.kill().unwrap();
    child.wait_with_output().unwrap().into()
}
