//! Each limit ends a program cleanly and names itself, and the same program fits a higher one.

use super::*;

#[test]
fn time_stops_loops_regular_expressions_and_waits() {
    let sleep = "await new Promise(r => setTimeout(r, 600)); 1";
    let endless = [
        "for (;;) {}",
        "for (;;) { try { for (;;) {} } catch {} }",
        "for (;;) await null",
        "for (;;) await tools.echo({ value: 1 })",
        "/^(a+)+$/.test('a'.repeat(60) + 'b')",
        sleep,
    ];
    let cases = endless.map(|code| (code, "`timeout` under `[programs]`"));
    assert_errors(&probe("[programs]\ntimeout = '300ms'"), &cases);
    assert_outputs(&[(sleep, "1")]);
}

#[test]
fn memory_is_limited() {
    let large = "new Uint8Array(40e6).length";
    let hungry = [
        "const a = []; for (;;) a.push({ n: a.length })",
        "let s = 'x'; for (;;) s = [s, s].join('')",
        large,
    ];
    let cases = hungry.map(|code| (code, "`memory` under `[programs]`"));
    assert_errors(&probe("[programs]\nmemory = '32MiB'"), &cases);
    assert_outputs(&[(large, "40000000")]);
}

#[test]
fn recursion_is_limited() {
    let deep = "const f = n => n && 1 + f(n - 1); f(2000)";
    let endless = ["const f = () => 1 + f(); f()", "JSON.parse('['.repeat(1e6))", deep];
    let cases = endless.map(|code| (code, "`stack` under `[programs]`"));
    assert_errors(&probe("[programs]\nstack = '64KiB'"), &cases);
    assert_errors(&probe(""), &cases[..2]);
    assert_errors(&probe(""), &[(&"(".repeat(500_000), "`stack` under `[programs]`")]);
    assert_outputs(&[(deep, "2000")]);
}

#[test]
fn calls_and_output_are_limited() {
    let calls = "for (let value = 0; value < 6; value++) await tools.echo({ value }); 1";
    let project = probe("[programs]\ncalls = 5\noutput = '1KiB'");
    assert_errors(
        &project,
        &[
            (calls, "`calls` under `[programs]`"),
            ("for (;;) text('語')", "`output` under `[programs]`"),
        ],
    );
    assert_outputs(&[(calls, "1")]);
    // A large result that is not printed costs no output.
    let large = "(await tools.echo({ value: 'x'.repeat(1e6) })).value.length";
    assert_eq!(exec(&project, large)["output"], "1000000");
}

#[test]
fn a_promise_that_nothing_can_settle_is_reported() {
    assert_errors(&probe(""), &[("await new Promise(() => {})", "nothing can settle")]);
}
