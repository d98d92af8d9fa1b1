//! The local ranked search, through the door that offers nothing else.

use serde_json::{Value, json};

use super::{
    mock::Mock,
    peer::{Peer, text},
};
use crate::support::Project;

fn catalog() -> Mock {
    let described = |name: &str, description: &str| {
        let schema =
            json!({ "type": "object", "properties": { "accountId": { "type": "string" } } });
        json!({ "name": name, "description": description, "inputSchema": schema })
    };
    let filler = (0..1000).map(|n| described(&format!("report_{n}"), "Builds a weekly report."));
    Mock::listing(filler.chain([
        described("listOpenInvoices", "Shows what a customer still owes."),
        described("refund", "Sends money back for an order."),
        described("erase_customer", "Erases a customer for good."),
        described("export_customer", "Exports everything about a customer."),
    ]))
}

fn found(peer: &mut Peer, arguments: Value) -> Vec<String> {
    let answer = text(&peer.call("search_tools", arguments));
    let tools = answer["tools"].as_array().unwrap().iter();
    tools.map(|tool| tool["name"].as_str().unwrap().into()).collect()
}

#[test]
fn a_large_catalog_is_two_tools_and_a_program_calls_what_was_found() {
    let mock = catalog();
    let project = Project::new().config(&mock.config("s"));
    let mut peer = Peer::start(&project, &["--programs-only"]);

    let tools = peer.tools();
    assert_eq!(tools.keys().collect::<Vec<_>>(), ["run_program", "search_tools"]);
    assert!(json!(tools).to_string().len() < 8_000);
    let answer = text(&peer.call("search_tools", json!({ "query": "unpaid invoice" })));
    assert!(answer["tools"][0]["declaration"].as_str().unwrap().contains("accountId"), "{answer}");

    assert_eq!(peer.call("s_refund", json!({}))["data"]["code"], "unknown_tool");
    peer.call("run_program", json!({ "code": "await tools.s_listOpenInvoices({})" }));
    let calls = mock.received("tools/call");
    assert_eq!((calls.len(), &calls[0]["name"]), (1, &json!("listOpenInvoices")));
}

#[test]
fn matches_are_ranked_bounded_and_never_hidden_tools() {
    let mock = catalog();
    let rules = "[tools.s_erase_customer]\nenabled = false\n[tools.s_export_customer]\ncallers = ['direct']";
    let project = Project::new().config(&(mock.config("s") + rules));
    let mut peer = Peer::start(&project, &["--programs-only"]);

    assert_eq!(found(&mut peer, json!({ "query": "sending money back" })), ["s_refund"]);
    assert_eq!(
        found(&mut peer, json!({ "query": "erase or export a customer" })),
        ["s_listOpenInvoices"]
    );
    assert_eq!(found(&mut peer, json!({ "query": "s_erase_customer" })), ["s_listOpenInvoices"]);
    assert_eq!(
        found(&mut peer, json!({ "query": "s_report_7 for money", "limit": 1 })),
        ["s_report_7"]
    );
    assert_eq!(
        found(&mut peer, json!({ "query": "weekly", "limit": 2 })),
        ["s_report_0", "s_report_1"]
    );
    assert_eq!(found(&mut peer, json!({ "query": "weekly", "limit": 999 })).len(), 20);
    assert!(found(&mut peer, json!({ "query": "zebra" })).is_empty());
    assert_eq!(text(&peer.call("search_tools", json!({})))["code"], "invalid_arguments");
}

#[test]
fn search_switches_on_by_size_and_can_be_forced_either_way() {
    for (table, on) in [
        ("", false),
        ("threshold = '100B'", true),
        ("mode = 'on'", true),
        ("mode = 'off'\nthreshold = '100B'", false),
    ] {
        let project = Project::new().config(&format!("[search]\n{table}"));
        let tools = Peer::start(&project, &["--tools", "builtin:inventory"]).tools();
        assert_eq!(tools.contains_key("search_tools"), on, "{table}");
        let declared = tools["run_program"]["description"].as_str().unwrap().contains("get_demand");
        assert_eq!(declared, !on, "{table}");
    }
}
