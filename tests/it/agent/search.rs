//! Offering tools on demand.

use super::*;
use crate::mcp::mock::Mock;

const ON: &str = "[search]\nmode = 'on'";

#[test]
fn with_hosted_programs_the_service_searches_deferred_tools() {
    let service = calling([with(call("a", "get_demand", sku()), "namespace", "get_demand")]);

    service.run(&inventory(ON), HOSTED).exits(0);

    let request = &service.requests()[0];
    assert_eq!(
        kinds(&request["tools"]),
        "programmatic_tool_calling tool_search function function function"
    );
    assert_eq!(tool(request, "get_demand")["defer_loading"], true);
    assert_eq!(service.outputs()[0]["requested_units"], 31);
}

#[test]
fn a_found_tool_is_offered_from_then_on_and_a_hidden_one_is_never_found() {
    let search =
        call("a", "search_tools", json!({"query": "list_stock get_demand", "limit": null}));
    let (service, project) = (Service::script([[search].into(), done(), done()]), inventory(ON));

    for prompt in ["first", "second"] {
        service.run(&project, &["run", "--programs", "off", "--thread", "t", prompt]).exits(0);
    }

    let offered: Vec<_> =
        service.requests().iter().map(|request| tool(request, "get_demand").is_object()).collect();
    assert_eq!(offered, [false, true, true]);
    assert!(!service.outputs()[0].to_string().contains("list_stock"));
}

#[test]
fn a_thousand_tools_cost_under_a_twentieth_of_their_definitions() {
    let server = Mock::listing((0..1000).map(|n| {
        let input = json!({"type": "object", "properties": {"id": {"type": "string"}}});
        json!({"name": format!("report{n}"), "description": format!("Makes report {n}."), "inputSchema": input})
    }));
    let query = json!({"query": "big_report777"});
    let asked = json!({"type": "tool_search_call", "execution": "client", "call_id": "a", "arguments": query});
    for (mode, search) in [("hosted", asked), ("local", call("a", "search_tools", query))] {
        let service = Service::script([done(), [search].into(), done()]);
        for config in ["[search]\nmode = 'off'", ""] {
            let project = Project::new().config(&format!("{config}\n{}", server.config("big")));
            service.run(&project, &["run", "--programs", mode, "go"]).exits(0);
        }

        let seen = service.seen();
        let (all, first) = (seen[0].body.len(), seen[1].body.len());
        println!("{mode}: {first} of {all} bytes");
        assert!(first * 20 < all);
        assert!(seen[2].body.contains("Makes report 777."));
    }
}
