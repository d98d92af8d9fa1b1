//! Small components whose types or values stand for very large ones.

use serde_json::{Value, json};

use super::{
    assemble::{component, echo, interface, named},
    foreign::{library, project, tools},
};

/// `$t0` is `leaf`, and each type up to `$t{levels}` is `shape` around the one before.
fn tower(leaf: &str, levels: usize, shape: impl Fn(&str) -> String) -> String {
    let upper = (1..=levels).map(|n| named(&format!("t{n}"), &shape(&format!("$t{}", n - 1))));
    named("t0", leaf) + &upper.collect::<String>()
}

#[test]
fn a_type_that_doubles_at_each_level_is_not_expanded() {
    // Written out, its 16,384 copies of the name would be 160 MB.
    let leaf = format!(r#"(record (field "{}" u8))"#, "a".repeat(10_000));
    let types = tower(&leaf, 14, |inner| format!("(tuple {inner} {inner})"));
    let project = project(component(&(types + &echo("small", "$t1") + &echo("huge", "$t14"))), "");

    assert_eq!(Vec::from_iter(tools(&project).keys()), ["small"]);
    project.run(&["tools"]).says("schemas would pass 256 KiB");
}

#[test]
fn types_may_nest_as_deep_as_the_limit_and_no_deeper() {
    // A variant makes the deepest schema of any type.
    let types = tower("u8", 60, |inner| format!(r#"(variant (case "next" {inner}))"#));
    let exports = [echo("deep", "$t22"), echo("deeper", "$t23"), echo("deepest", "$t60")];
    let project = project(component(&(types + &exports.concat())), "");
    let value = (0..22).fold(json!(1), |inner, _| json!({"tag": "next", "val": inner}));

    assert_eq!(Vec::from_iter(tools(&project).keys()), ["deep"]);
    assert_eq!(project.call("deep", json!({"values": [value]})), json!({"result": [value]}));
    project.run(&["tools"]).says("nest more than 24 deep");
}

#[test]
fn many_large_functions_share_one_budget() {
    let wide = named("wide", &format!(r#"(enum "{}")"#, "a".repeat(90_000)));
    let exports: String = (0..60).map(|n| echo(&format!("f{n}"), "$wide")).collect();
    let project = project(component(&(wide + &exports)), "");

    assert_eq!(tools(&project).len(), (8 << 20) / 180_200);
    project.run(&["tools"]).says("schemas pass 8 MiB");
}

#[test]
fn one_interface_under_many_names_lists_a_bounded_number() {
    let names: Vec<_> = (0..100).map(|n| format!("f{n}")).collect();
    let first = interface("wasi:cli/run", &Vec::from_iter(names.iter().map(String::as_str)));
    let again =
        (0..99).map(|n| format!(r#"(export "wasi:cli/run@0.2.{n}" (instance $wasi_cli_run))"#));
    let exports = interface("a:b/c", &["answer"]) + &first + &again.collect::<String>();

    project(component(&exports), "").run(&["tools"]).exits(0).says("8001 more");
}

#[test]
fn short_arguments_cannot_stand_for_gigabytes() {
    let fields = (0..20).map(|n| format!(r#"(field "{}{n}" (option u8))"#, "a".repeat(1000)));
    let record = named("sparse", &format!("(record {})", fields.collect::<String>()));
    let project = project(component(&(record + &echo("echo", "$sparse"))), "");
    let call = |count| project.call("echo", json!({"values": vec![json!({}); count]}));

    let refused = call(30_000);

    assert_eq!(call(3)["result"].as_array().map(Vec::len), Some(3));
    assert_eq!(refused["code"], "invalid_arguments");
    assert!(refused["error"].as_str().unwrap().contains("send less"), "{refused}");
}

#[test]
fn a_result_is_limited_by_its_size_as_json() {
    let project = project(library(), "limits.output = '100KiB'");
    let bytes = |times: u32| project.call("repeat_byte", json!({"byte": 1, "times": times}));
    let text = |text: &str| project.call("repeat_text", json!({"text": text, "times": 50_000}));

    assert_eq!(bytes(50_000)["result"], Value::from(vec![1; 50_000]));
    assert_eq!(bytes(60_000)["code"], "output_too_large");
    assert_eq!(bytes(100_000_000)["code"], "output_too_large");
    assert_eq!(text("a")["result"], "a".repeat(50_000));
    assert_eq!(text("\u{1}")["code"], "output_too_large");
}
