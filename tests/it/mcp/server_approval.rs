//! Approval through elicitation, in both of its forms.

use std::fs;

use serde_json::{Value, json};

use super::{
    peer::{Peer, stateless, text},
    with_probe,
};
use crate::support::Project;

fn project() -> Project {
    let grants = "dirs = [{ path = 'out', at = '/out', write = true }]\n\
                  [tools.fs]\nask_if = 'args.text != \"free\"'";
    with_probe(grants).file("out/log", "")
}

fn append(text: &str) -> Value {
    json!({ "op": "append", "path": "/out/log", "text": text })
}

fn log(project: &Project) -> String {
    fs::read_to_string(project.path("out/log")).unwrap()
}

#[test]
fn a_client_that_cannot_ask_is_denied() {
    let project = project();
    for capabilities in [json!({}), json!({ "elicitation": { "url": {} } })] {
        let mut peer = Peer::spawn(&project, &[]).initialize(capabilities);
        assert_eq!(text(&peer.call("fs", append("x")))["code"], "denied");
        assert_eq!(peer.call("fs", append("free"))["isError"], false);
    }
    assert_eq!(log(&project), "freefree");
}

#[test]
fn only_an_accepted_form_lets_the_call_run() {
    let project = project();
    let mut peer = Peer::spawn(&project, &[]).initialize(json!({ "elicitation": {} }));
    for (field, reply, runs) in [
        ("result", json!({ "action": "decline" }), false),
        ("result", json!({ "action": "cancel" }), false),
        ("error", json!({ "code": -32603, "message": "no screen" }), false),
        ("result", json!({ "action": "accept", "content": {} }), true),
    ] {
        peer.send("tools/call", json!({ "name": "fs", "arguments": append("\u{202e}yes") }));
        let question = peer.read();
        let message = question["params"]["message"].as_str().unwrap();
        assert!(message.contains("`fs`") && message.contains(r"\u202eyes"), "{message}");
        assert_eq!(log(&project), "");

        peer.write(json!({ "jsonrpc": "2.0", "id": question["id"], field: reply }));

        assert_eq!(peer.read()["result"]["isError"], !runs);
    }
    assert_eq!(log(&project), "\u{202e}yes");
}

/// Sends a call in the revision that has no requests from the server, answering `asked`.
fn attempt(peer: &mut Peer, tool: &str, arguments: &Value, asked: Option<(&Value, &str)>) -> Value {
    let meta = stateless(json!({ "elicitation": { "form": {} } }));
    let mut params = json!({ "name": tool, "arguments": arguments, "_meta": meta });
    if let Some((asked, action)) = asked {
        let questions = asked["result"]["inputRequests"].as_object().unwrap().keys();
        params["inputResponses"] =
            questions.map(|key| (key, json!({ "action": action }))).collect();
        params["requestState"] = asked["result"]["requestState"].clone();
    }
    peer.request("tools/call", params)
}

#[test]
fn a_program_goes_on_from_where_it_asked() {
    let project = project();
    let mut peer = Peer::spawn(&project, &[]);
    let [free, first, second] = ["free", "1", "2"].map(append);
    let code = format!("await tools.fs({free}); await tools.fs({first}); await tools.fs({second})");
    let program = json!({ "code": code });

    let asked = attempt(&mut peer, "run_program", &program, None);
    assert_eq!(
        (&asked["result"]["resultType"], log(&project)),
        (&json!("input_required"), "free".into())
    );
    let asked = attempt(&mut peer, "run_program", &program, Some((&asked, "accept")));
    let ended = attempt(&mut peer, "run_program", &program, Some((&asked, "decline")));

    assert_eq!((&ended["result"]["isError"], log(&project)), (&json!(true), "free1".into()));
}

#[test]
fn an_answer_counts_once_and_only_for_the_call_that_asked() {
    let project = project();
    let mut peer = Peer::spawn(&project, &[]);

    let asked = attempt(&mut peer, "fs", &append("a"), None);
    let swapped = attempt(&mut peer, "fs", &append("b"), Some((&asked, "accept")));
    assert_eq!((&swapped["error"]["code"], log(&project)), (&json!(-32602), String::new()));

    let asked = attempt(&mut peer, "fs", &append("a"), None);
    let ran = attempt(&mut peer, "fs", &append("a"), Some((&asked, "accept")));
    let again = attempt(&mut peer, "fs", &append("a"), Some((&asked, "accept")));
    assert_eq!(
        (&ran["result"]["isError"], &again["error"]["code"]),
        (&json!(false), &json!(-32602))
    );
    assert_eq!(log(&project), "a");
}

#[test]
fn a_question_that_is_never_answered_holds_up_no_other() {
    let project = project();
    let mut peer = Peer::spawn(&project, &[]);

    attempt(&mut peer, "fs", &append("abandoned"), None);
    let asked = attempt(&mut peer, "fs", &append("a"), None);
    attempt(&mut peer, "fs", &append("a"), Some((&asked, "accept")));

    assert_eq!(log(&project), "a");
}

#[test]
fn a_call_that_comes_back_with_no_answer_is_asked_about_again() {
    let project = project();
    let mut peer = Peer::spawn(&project, &[]);
    let mut asked = attempt(&mut peer, "fs", &append("a"), None);
    asked["result"]["inputRequests"] = json!({});

    let asked = attempt(&mut peer, "fs", &append("a"), Some((&asked, "accept")));
    assert_eq!(log(&project), "");
    attempt(&mut peer, "fs", &append("a"), Some((&asked, "accept")));

    assert_eq!(log(&project), "a");
}

#[test]
fn programs_that_wait_leave_room_for_others() {
    let project = project();
    let mut peer = Peer::spawn(&project, &[]);
    let mut run = |code: &str| attempt(&mut peer, "run_program", &json!({ "code": code }), None);

    let ends: Vec<_> = (0..70).map(|_| run(&format!("await tools.fs({})", append("a")))).collect();

    let waiting = ends.iter().filter(|end| end["result"]["resultType"] == "input_required");
    assert_eq!(waiting.count(), 16);
    assert!(ends[69].to_string().contains("nobody to ask"), "{}", ends[69]);
    assert_eq!(text(&run("1 + 1")["result"])["output"], "2");
}

#[test]
fn cancelling_a_call_takes_its_form_away() {
    let project = project();
    let mut peer = Peer::spawn(&project, &[]).initialize(json!({ "elicitation": {} }));
    let id = peer.send("tools/call", json!({ "name": "fs", "arguments": append("a") }));
    let (question, method) = (peer.read(), "notifications/cancelled");

    peer.write(json!({ "jsonrpc": "2.0", "method": method, "params": { "requestId": id } }));

    let told = peer.read();
    assert_eq!((&told["method"], &told["params"]["requestId"]), (&json!(method), &question["id"]));
}
