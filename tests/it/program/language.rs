//! What models write, and how values are shown.

use super::*;

#[test]
fn p23_every_form_of_a_program_gives_its_value() {
    let forms = [
        "```js\nreturn 2\n```",
        "```javascript\n1 + 1\n```",
        "Here it is:\n```\n1 + 1\n```\nDone.",
        "async () => 2",
        "export default async () => 2",
        "export default async function () { return 2 }",
        "async function main() { return 2 }",
        "function main() { return 2 }\nmain()",
        "(async () => { return 2 })();",
        "return 2",
        "1 + 1",
        "const a = await 1;\na + 1; // the sum",
        "if (true) { 2 } else { 3 }",
        "try { 2 } catch { 3 }",
        "text(2)",
        "console.log(2)",
    ];
    assert_outputs(&forms.map(|form| (form, "2")));
}

#[test]
fn p24_types_are_stripped_and_imports_are_explained() {
    assert_outputs(&[
        ("const n: number = 1; n", "1"),
        (
            "interface A { n: number }\ntype B = A;\nconst f = <T,>(a: T): T => a;\nf({ n: 1 } as B)!.n",
            "1",
        ),
        ("function f(a?: number, ...b: string[]): number { return a ?? 1 }\nreturn f()", "1"),
        ("new Set<string | number>([1]).size", "1"),
        ("new Set<Array<number>>([[]]).size", "1"),
        ("const a = 1; a < 2 | a > 2", "1"),
    ]);
    assert_errors(
        &probe(""),
        &[
            ("\nimport fs from \"node:fs\"", "line 2: import fs"),
            ("import fs from \"node:fs\"", "Imports are unavailable"),
            ("await import('main.js')", "Imports are unavailable"),
            ("require('fs')", "imports are unavailable"),
            ("await fetch('x')", "tools.NAME"),
            ("let a = 1;\nlet b = ;", "line 2: let b = ;"),
        ],
    );
}

#[test]
fn p25_a_forgotten_await_is_made_good_or_reported() {
    assert_outputs(&[
        ("return [1, 2].map(value => tools.echo({ value }))", r#"[{"value":1},{"value":2}]"#),
        ("tools.echo({ value: 1 }).then(text); undefined", r#"{"value":1}"#),
        (
            "async function main() { text(await tools.echo({ value: 1 })) }\nmain();",
            r#"{"value":1}"#,
        ),
    ]);
    assert_errors(
        &probe(""),
        &[
            ("({ ...tools.echo({ value: 1 }) })", "`await` is missing"),
            ("tools.echo({ value: 1 }).value", "`await` is missing"),
            ("JSON.stringify([tools.echo({ value: 1 })])", "`await` is missing"),
            ("await tools.echo({ value: tools.echo({ value: 1 }) })", "`await` is missing"),
            ("tools.fail({ message: 'lost' }); text('fine')", "never awaited"),
        ],
    );
}

#[test]
fn p26_timers_work_and_a_locale_is_right_or_an_error() {
    assert_outputs(&[
        (
            "const t = Date.now(); await new Promise(r => setTimeout(r, 200)); Date.now() - t >= 200",
            "true",
        ),
        (
            "clearTimeout(setTimeout(() => text('no'), 1)); await new Promise(r => setTimeout(r, 5)); 1",
            "1",
        ),
        ("new Intl.NumberFormat('de-DE').format(1234567.891)", "1.234.567,891"),
        ("(1234.5).toLocaleString('en-US', { minimumFractionDigits: 2 })", "1,234.50"),
        ("['z', 'ä', 'B'].sort((a, b) => a.localeCompare(b, 'de')).join('')", "äBz"),
    ]);
    assert_errors(
        &probe(""),
        &[
            ("new Date(0).toLocaleDateString('de-DE')", "toISOString"),
            ("new Intl.DateTimeFormat('de-DE')", "toISOString"),
        ],
    );
}

#[test]
fn the_web_globals_behave_as_on_the_web() {
    assert_outputs(&[
        (
            "new URL('../b?x=1#y', 'https://EXAMPLE.com:443/a/c').href",
            "https://example.com/b?x=1#y",
        ),
        (
            "const u = new URL('https://a.test'); u.searchParams.set('q', 'a b&é'); `${u}`",
            "https://a.test/?q=a+b%26%C3%A9",
        ),
        ("new TextDecoder().decode(new TextEncoder().encode('語é'))", "語é"),
        ("atob(btoa('hi'))", "hi"),
        (
            "const a = { m: new Map([[1, new Date(5)]]) }; a.a = a; const b = structuredClone(a); b !== a && b.a === b && +b.m.get(1)",
            "5",
        ),
    ]);
}

#[test]
fn no_value_is_shown_as_another() {
    let project = probe("");
    for (code, words) in [
        ("new Map([['k', 1]])", &["Map", "k", "1"][..]),
        ("({ s: new Set([7]), u: undefined, n: NaN })", &["Set", "7", "undefined", "NaN"]),
        ("const a = []; a.push(a); a", &["Circular"]),
        (
            "[2n ** 64n, -0, new Date(0), new Error('e')]",
            &["18446744073709551616", "-0", "1970-01-01", "Error: e"],
        ),
        ("Array.from({ length: 500 }, (_, i) => i)", &["250,251", "499]"]),
    ] {
        let report = exec(&project, code);
        let shown = report["output"].as_str().unwrap();
        assert!(words.iter().all(|word| shown.contains(word)), "{code}: {report}");
    }
}

#[test]
fn each_program_starts_afresh_and_has_its_own_random_numbers() {
    let project = probe("");
    let draw = || exec(&project, "globalThis.seen = (globalThis.seen ?? '') + Math.random()");
    let (first, second) = (draw(), draw());
    assert_ne!(first, second);
    assert!(second["output"].as_str().unwrap().parse::<f64>().is_ok(), "{second}");
}

#[test]
fn a_sort_is_stable_and_takes_any_comparison() {
    let records = "const rows = [...Array(5000)].map((_, id) => ({ id, key: (id * 7919) % 50 }));
        const keys = (sorted) => sorted.map((row) => row.key).join();
        const expected = [...Array(50).keys()].flatMap((key) => rows.filter((row) => row.key === key));";
    let holds = |code: &str| format!("{records} {code}");
    let cases = [
        holds(
            "rows.toSorted((a, b) => a.key - b.key).every((row, at) => row === expected[at]) && rows[1].id === 1",
        ),
        holds("rows.sort((a, b) => a.key - b.key) === rows && keys(rows) === keys(expected)"),
        holds("keys(rows.sort((a, b) => a.key > b.key)) === keys(expected)"),
        holds("keys(rows.sort((a, b) => (a.key < b.key ? -1 : 1))) === keys(expected)"),
        holds("keys(rows.sort((a, b) => (a.key > b.key ? 1 : -1))) === keys(expected)"),
        holds("rows.sort(() => NaN).every((row, at) => row.id === at)"),
        holds(
            "[...Array(200).keys(), 5000].every((n) => new Set(rows.slice(0, n).sort(() => Math.random() - 0.5)).size === n)",
        ),
        holds(
            "try { rows.sort(() => { throw 7 }) } catch (thrown) { return thrown === 7 && rows[1].id === 1 }",
        ),
    ];
    assert_outputs(&cases.each_ref().map(|code| (code.as_str(), "true")));
    assert_outputs(&[
        ("[3, undefined, , 1].sort((a, b) => a - b).map(String).join()", "1,3,undefined,"),
        ("[10, 9].sort().join()", "10,9"),
        ("[3, 1, 2].sort((a, b) => (a < b ? -1 : 0)).join()", "1,2,3"),
        ("['b', 'Total', 'a'].sort((a) => (a === 'Total' ? -1 : 0)).join()", "Total,b,a"),
        ("['a1', 'b1', 'c2'].sort((a, b) => (a[1] > b[1] ? -1 : 1)).join()", "c2,a1,b1"),
    ]);
    assert_errors(&probe(""), &[("Object.freeze([2, 1]).sort((a, b) => a - b)", "read-only")]);
}

#[test]
fn a_sort_by_keys_gives_what_its_comparison_would() {
    let records = "const n = (id) => (id * 7919) % 13 - 6;
        const words = ['a', 'B', 'ä', 'a\\u0308', 'Z', '', 'a-b', 'ab', '10', '9', '日本', '\\ud800', 'A'];
        const row = (id) => Object.assign([n(id), -n(id)], { id, n: n(id), m: id % 5, in: { n: n(id) / 4 }, s: words[n(id) + 6] });
        const outside = row(3), key = 'n', make = (odd) => [...Array(300).keys()].map(row).map(odd);
        const order = (rows, by) => { try { return JSON.stringify(rows.sort(by).map((it) => it?.id ?? it)) } catch (error) { return `${error}` } };
        const odd = (n) => (it) => (it.id % 7 ? it : { ...it, n, s: n });
        const lists = [(it) => it, (it) => it.n, (it) => it.s, (it) => (it.id === 9 ? null : it),
            ...[NaN, Infinity, -0, null, undefined, '3', 2n, new Date(1)].map(odd),
            (it) => (it.id === 9 ? { get n() { throw 7 } } : it)];
        const agrees = (by) => lists.every((it) => order(make(it), by) === order(make(it), (a, b) => by(a, b)));";
    let cases = [
        "(a, b) => a.n - b.n",
        "(a, b) => b.n - a.n",
        "(b, a) => (b.n) - (a.n)",
        "(a, b) => b - a",
        "(a, b) => b[1] - a[1]",
        "(a, b) => a['in'].n - b.in['n']",
        "(a: Row, b: Row): number => { return a.n - b.n }",
        "function (a, b) { return b.n - a.n || a.m - b.m || b.id - a.id }",
        "(a, b) => a.s.localeCompare(b.s)",
        "(a, b) => b.localeCompare(a)",
        "(a, b) => a.m - b.m || (b.s.localeCompare(a.s) || b.id - a.id)",
        "(a, b) => a.m - b.m || a.id % 2 - b.id % 2 || a.s.localeCompare(b.s)",
        "(a, b) => a.s.localeCompare(b.s, 'en', { numeric: true })",
        "(a, b) => a.s.indexOf(b.s)",
        "(String.prototype.localeCompare = () => 0, (a, b) => a.s.localeCompare(b.s))",
        "(a, b) => a.n - b.n || a.m ? 1 : -1",
        "(a, b) => a.n - b.n && a.m - b.m",
        "(a, b) => a.n - b.m",
        "(a, b) => a.n + b.n",
        "(a, b) => a.n - a.n",
        "(a, b) => a.n - outside.n",
        "(a, b) => a[key] - b[key]",
        "(a, b) => { return\n a.n - b.n }",
        "({ m: a }, { m: b }) => a - b",
        "(a, b, ...[c = (a = b)]) => a.n - b.n",
        "function (a, a) { return a.n - a.n }",
        "function* (a, b) { return a.n - b.n }",
    ];
    let cases = cases.map(|by| format!("{records} agrees({by})"));
    assert_outputs(&cases.each_ref().map(|code| (code.as_str(), "true")));
}

#[test]
fn a_key_that_no_tie_needs_is_neither_run_nor_copied() {
    let by = "rows.sort((a, b) => b.n - a.n || a.text.localeCompare(b.text))[0].n";
    let rows = |row| {
        format!(
            "const long = 'é'.repeat(9000), rows = [...Array(30000).keys()].map((n) => {row}); {by}"
        )
    };
    assert_outputs(&[
        (&rows("({ n, text: long })"), "29999"),
        (&rows("({ n, get text() { text('ran') } })"), "29999"),
        (&rows("new Proxy({ n }, { getOwnPropertyDescriptor() { text('ran') } })"), "29999"),
    ]);
}

#[test]
fn a_power_of_ten_is_a_number_and_any_other_long_integer_is_exact() {
    assert_outputs(&[
        ("const WEI: number = 1000000000000000000; 2.5e18 / WEI", "2.5"),
        ("const id = 1700000000000000000; typeof id", "bigint"),
    ]);
    assert_errors(&probe(""), &[("Math.min(9999999999999999, 3)", "use `Number(x)`")]);
}

#[test]
fn a_text_that_is_no_date_is_not_read_as_one() {
    let times = "['0000-00-00 00:00:00', '2024-01-00', 'Q3 2023', '1970-01-01']";
    assert_outputs(&[
        (&format!("{times}.map((it) => +new Date(it)).join()"), "NaN,NaN,NaN,0"),
        (&format!("{times}.map(Date.parse).join()"), "NaN,NaN,NaN,0"),
        (
            "class Day extends Date {}; const d = new Day(1970, 0); d instanceof Date && d instanceof Day && new Date().constructor === Date && +d",
            "0",
        ),
    ]);
}

#[test]
fn spreading_too_long_an_array_is_met_with_the_cure() {
    assert_outputs(&[("Math.max(...Array(60000).keys())", "59999")]);
    assert_errors(&probe(""), &[("Math.max(...Array(70000).keys())", "use `reduce`")]);
}
