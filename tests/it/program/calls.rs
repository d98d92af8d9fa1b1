//! A program's calls take the same path as any other.

use std::sync::Arc;

use axum::Router;
use serde_json::json;

use super::*;
use crate::support::Web;

#[test]
fn p19_no_number_changes_on_the_way_to_or_from_a_tool() {
    assert_outputs(&[
        (
            "const { value } = await tools.echo({ value: 9007199254740993n }); `${typeof value} ${value}`",
            "bigint 9007199254740993",
        ),
        ("await tools.echo({ value: [9007199254740993] })", r#"{"value":[9007199254740993]}"#),
        ("(await tools.echo({ value: 0.1 + 0.2 })).value", "0.30000000000000004"),
    ]);
    assert_errors(
        &probe(""),
        &[
            ("await tools.echo({ value: 2 ** 60 })", "use a BigInt"),
            ("await tools.echo({ value: NaN })", "JSON cannot hold"),
            ("await tools.echo({ value: new Map([[1, 2]]) })", "Map"),
            ("await tools.echo({ value: [undefined] })", "undefined"),
            ("await tools.echo({ value: new Date(NaN) })", "invalid Date"),
            ("await tools.echo({ value: { f() {} } })", "function"),
            ("await tools.echo({ value: Math })", "Math"),
            ("await tools.echo({ value: new Array(2 ** 32 - 1) })", "undefined"),
            ("const value = {}; value.it = value; await tools.echo({ value })", "circular"),
            ("await tools.echo({ get value() { throw new Error('mine') } })", "mine"),
        ],
    );
}

#[test]
fn a_getter_in_the_arguments_runs_once() {
    let code = "let reads = 0; await tools.echo({ value: [{ get n() { return ++reads } }, 0.5] })";
    assert_outputs(&[(code, r#"{"value":[{"n":1},0.5]}"#)]);
}

#[test]
fn a_result_is_what_json_parse_would_give() {
    let code = r#"
        const many = Object.fromEntries([...Array(300)].map((_, n) => [`key ${n}`, { [n]: n / 7, a: -n }]));
        const odd = JSON.parse('{"__proto__": {"é\\n": ["語\\ud83d\\ude00", null, true, 1e300, 4294967296, []]}, "": {}}');
        const { value } = await tools.echo({ value: [many, odd, many] });
        JSON.stringify(value) === JSON.stringify([many, odd, many]) && Object.hasOwn(value[1], "__proto__")"#;
    assert_outputs(&[(code, "true")]);
}

#[test]
fn arguments_are_what_json_stringify_would_give() {
    let code = r#"
        const hidden = Object.defineProperty({ a: 1 }, "toJSON", { value: () => "hidden" });
        const texts = [...Array(500)].map((_, n) => `text ${n % 170}`);
        const values = [{ b: [1, -2, "\"\0é😀", null, true], 2: {}, 1: [] }, texts, hidden,
            Object.assign([1], { toJSON: () => 2 }), { a: undefined }, [0.5, 2 ** 40], new Date(0)];
        const echoes = await Promise.all(values.map((value) => tools.echo({ value })));
        JSON.stringify(echoes.map((echo) => echo.value)) === JSON.stringify(values)"#;
    assert_outputs(&[(code, "true")]);
}

#[test]
fn an_uncaught_failure_points_at_its_call() {
    let report = exec(
        &probe(""),
        "const call = tools.fail;\nconst later = call({ message: 'no' });\nawait later",
    );
    assert_eq!(report["line"], 2, "{report}");
}

#[test]
fn a_failed_call_throws_its_code() {
    let caught = |call| {
        format!("try {{ await tools.{call} }} catch (e) {{ text(e instanceof Error && e.code) }}")
    };
    assert_outputs(&[
        (&caught("fail({ message: 'no' })"), "failed"),
        (&caught("fail({ message: 1 })"), "invalid_arguments"),
        (&caught("missing({})"), "unknown_tool"),
        (&caught("run_program({ code: '1' })"), "unknown_tool"),
        (&caught("panic({ message: 'no' })"), "crashed"),
    ]);
}

#[test]
fn a_program_that_throws_reports_its_line_its_output_and_its_calls() {
    let report = exec(
        &probe(""),
        "text('before');\nawait tools.echo({ value: 1 });\nthrow new Error('boom');",
    );

    assert_eq!((&report["output"], &report["line"]), (&json!("before"), &json!(3)));
    let error = report["error"].as_str().unwrap();
    assert!(error.contains("Error: boom") && error.contains(r#"echo({"value":1}): ok"#), "{error}");
}

#[test]
fn promise_all_runs_calls_at_once_and_queues_the_rest() {
    let together = Arc::new(tokio::sync::Barrier::new(4));
    let web = Web::start(Router::new().fallback(async move || _ = together.wait().await));
    let project = probe(&format!("http = ['{}']\n[limits]\nconcurrency = 4", web.origin));
    let calls =
        format!("Array.from({{ length: 12 }}, () => tools.http({{ url: '{}' }}))", web.origin);

    let report = exec(&project, &format!("(await Promise.all({calls})).length"));

    assert_eq!((report, web.seen().len()), (json!({"output": "12"}), 12));
}

#[test]
fn rules_and_the_audit_log_hold_inside_a_program() {
    let project =
        probe("[tools.echo]\ndeny_if = 'args.value > 1'\n[tools.say]\ncallers = ['direct']");
    let code = "const calls = [tools.echo({ value: 1 }), tools.echo({ value: 2 }), tools.say({ text: '' }), tools.programs_only()];
                (await Promise.allSettled(calls)).map(it => it.reason?.code ?? 'ok').join()";

    assert_eq!(exec(&project, code)["output"], "ok,denied,denied,ok");

    let audit = project.run(&["audit", "--json"]).exits(0).stdout;
    let records: Vec<Value> =
        audit.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(records.len() == 4 && records.iter().all(|it| !it["program"].is_null()), "{audit}");
}
