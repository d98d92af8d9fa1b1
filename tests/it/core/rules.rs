//! Rules for one tool, and the rule about private data.

use serde_json::{Value, json};

use super::{assert_fails, assert_works, configure, probe};
use crate::support::{Project, Web};

/// The code of each call in one program, or `ok`.
fn codes(project: &Project, calls: &[(&str, Value)]) -> Value {
    let program = format!(
        "const codes = [];
        for (const [name, args] of {}) codes.push(await tools[name](args).then(() => 'ok', e => e.code));
        return codes",
        json!(calls)
    );
    project.run_with_input(&["exec", "-"], program).exits(0).json()
}

#[test]
fn the_strictest_rule_wins_and_the_operator_is_told_its_line() {
    let rules = "[tools.echo]\napproval = 'never'\nask_if = 'args.value > 100'\ndeny_if = 'args.value > 1000'";
    let project = probe(rules);
    let echo =
        |value: Value| project.run(&["call", "echo", &json!({ "value": value }).to_string()]);
    echo(json!(100)).exits(0);
    echo(json!(99.5)).exits(0);
    assert_fails(&echo(json!(100.5)).says("ptc.toml:5:").json(), "denied", "nobody to ask");
    assert_fails(&echo(json!(1001)).says("ptc.toml:6:").json(), "denied", "forbids");
    assert_fails(&echo(json!("5000")).json(), "denied", "cannot judge");
}

#[test]
fn callers_are_enforced_whoever_declared_them() {
    let project = probe("[tools.counter]\ncallers = ['direct']");
    assert_works(&project.call("counter", json!({})));
    assert_fails(
        &project.call("programs_only", json!({})),
        "denied",
        "only be called from a program",
    );
    let calls = [("counter", json!({})), ("programs_only", json!({}))];
    assert_eq!(codes(&project, &calls), json!(["denied", "ok"]));
}

#[test]
fn calls_per_run_are_capped() {
    let (project, calls) =
        (probe("[tools.counter]\nmax_calls = 2"), vec![("counter", json!({})); 3]);
    assert_eq!(codes(&project, &calls), json!(["ok", "ok", "denied"]));
    assert_eq!(codes(&configure(project, ""), &calls), json!(["ok", "ok", "ok"]));
}

#[test]
fn after_private_data_a_tool_that_reaches_any_host_needs_approval() {
    let web = Web::ok();
    let config = |extra| {
        format!(
            "dirs = [{{ path = 'docs', at = '/docs' }}]
            [plugins.fetch]\nfrom = 'builtin:fetch'\nhttp = ['https://*', '{}']\n{extra}
            [tools.fetch]\napproval = 'never'",
            web.origin
        )
    };
    let fetch = ("fetch", json!({ "url": web.origin }));
    let calls = [fetch.clone(), ("fs", json!({ "op": "read", "path": "/docs/pay" })), fetch];

    let project = probe(&config("")).file("docs/pay", "private");
    assert_eq!((codes(&project, &calls), web.seen().len()), (json!(["ok", "ok", "denied"]), 1));
    let trusted = configure(project, &config("trust_with_private_data = true"));
    assert_eq!((codes(&trusted, &calls), web.seen().len()), (json!(["ok", "ok", "ok"]), 3));
}

#[test]
fn a_private_source_that_reaches_any_host_always_needs_approval() {
    let grants = "dirs = [{ path = 'docs', at = '/docs' }]\nhttp = ['https://*']";
    let project = probe(grants).file("docs/pay", "");
    let ran = project.run(&["call", "counter"]).says("add `trust_with_private_data = true`");
    assert_fails(&ran.json(), "denied", "private data");
    let trusted = configure(project, &format!("{grants}\ntrust_with_private_data = true"));
    assert_works(&trusted.call("counter", json!({})));
}

#[test]
fn the_operator_is_told_once_of_a_rule_that_denies_many_calls() {
    let code = "(await Promise.allSettled([1, 2, 3].map(() => tools.counter()))).map((it) => it.reason.code)";
    let ran = probe("[tools.counter]\ndeny_if = 'true'").run_with_input(&["exec", "-"], code);
    assert_eq!(
        [ran.stdout.matches("denied").count(), ran.stderr.matches("to allow it").count()],
        [3, 1]
    );
}
