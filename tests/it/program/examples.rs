//! The orders example in each mode, and the programs that models really wrote.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::{repository, service::*, shared};

const LATE: &str = r#"[{"order":70,"days_late":2},{"order":140,"days_late":4}]"#;

/// What a model, or the service that runs its program, would send in this mode.
fn script(mode: &str, code: &str) -> Vec<Reply> {
    let shipments = (1..=20).map(|n| (format!("c{n}"), json!({"order": n * 10})));
    let (customer, done) = (json!({"customer": "c_42"}), say("Orders 70 and 140 are late."));
    match mode {
        "local" => vec![[run_program("p", code)].into(), [done].into()],
        "hosted" => {
            let start = [program("p", code), program_call("p", "c0", "get_orders", customer)];
            let pauses =
                shipments.map(|(id, order)| [program_call("p", &id, "get_shipment", order)].into());
            let end = [program_output("p", LATE), done];
            [start.into()].into_iter().chain(pauses).chain([end.into()]).collect()
        }
        _ => {
            let calls: Vec<_> =
                shipments.map(|(id, order)| call(&id, "get_shipment", order)).collect();
            vec![[call("c0", "get_orders", customer)].into(), calls.into(), [done].into()]
        }
    }
}

#[test]
fn the_orders_table_shows_what_each_mode_sends() {
    let read = |name| fs::read_to_string(repository("examples/orders").join(name)).unwrap();
    let project =
        Project::new().config("[plugins.orders]\nfrom = '$REPO/examples/orders/orders.wasm'");
    let row = |mode| {
        let service = Service::script(script(mode, &read("late.js")));
        service
            .run(&project, &["run", "--programs", mode, "Which orders of c_42 are late?"])
            .exits(0);
        assert!(mode != "local" || service.outputs() == [json!({"output": LATE})]);
        let bytes: usize = service.seen().iter().map(|seen| seen.body.len()).sum();
        format!("| `{mode}` | {} | {:.0} kB |\n", service.seen().len(), bytes as f64 / 1e3)
    };

    let table = ["local", "off", "hosted"].map(row).concat();

    assert!(read("README.md").contains(&table), "the README should hold:\n{table}");
}

fn programs_in(value: &Value, found: &mut Vec<String>) {
    if value["type"] == "program" {
        found.extend(value["code"].as_str().filter(|code| !code.is_empty()).map(str::to_owned));
    }
    let members = value.as_object().into_iter().flat_map(|object| object.values());
    members
        .chain(value.as_array().into_iter().flatten())
        .for_each(|inner| programs_in(inner, found));
}

#[test]
#[ignore = "needs the recordings"]
fn the_recorded_programs_run_unchanged() {
    let mut programs = Vec::new();
    for file in fs::read_dir(shared("recordings")).unwrap().map(Result::unwrap) {
        if file.file_name().to_string_lossy().starts_with("ptc-") {
            programs_in(
                &serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap(),
                &mut programs,
            );
        }
    }
    programs.sort();
    programs.dedup();
    assert!(programs.len() >= 3, "{programs:?}");
    let project = Project::new().config(
        "plugins.inventory.from = 'builtin:inventory'\n\
         plugins.named.from = '$REPO/tests/plugins/conformance.wasm'",
    );
    for code in programs {
        let report = exec(&project, &code);
        let output = report["output"].as_str().unwrap();
        assert!(report["code"].is_null() && output.contains("42"), "{code}\n{report}");
    }
}
