//! Asking a person: through the library, and on a terminal.

use std::sync::Arc;

use parking_lot::Mutex;
use ptc_host::{ApprovalRequest, Approver, Config, FailureCode, Host, State, Verdict};

use super::probe;
use crate::support::Terminal;

const ASKS: &str = "env = { REGION = 'eu' }\n[tools.echo]\napproval = 'always'";

/// Gives its verdicts from the last to the first.
struct Scripted {
    verdicts: Mutex<Vec<Verdict>>,
    asked: Mutex<Vec<String>>,
}

#[async_trait::async_trait]
impl Approver for Scripted {
    fn name(&self) -> &str {
        "script"
    }

    async fn decide(&self, request: &ApprovalRequest) -> Verdict {
        self.asked.lock().push(request.arguments.to_string());
        self.verdicts.lock().pop().unwrap()
    }
}

#[tokio::test]
async fn an_approver_answers_once_no_or_for_the_run() {
    let verdicts = vec![Verdict::ForRun, Verdict::No, Verdict::Once].into();
    let approver = Arc::new(Scripted { verdicts, asked: Mutex::default() });
    let config = Config::load(probe(ASKS).path("ptc.toml")).unwrap();
    let builder = Host::builder().config(config).state(State::None).approver(approver.clone());
    let host = builder.build().await.unwrap();

    let mut codes = Vec::new();
    for value in 1..=4 {
        let outcome = host.call("echo", format!(r#"{{"value":{value}}}"#)).await.unwrap();
        codes.push(outcome.err().map(|failure| failure.code));
    }
    assert_eq!(codes, [None, Some(FailureCode::Denied), None, None]);
    assert_eq!(*approver.asked.lock(), [r#"{"value":1}"#, r#"{"value":2}"#, r#"{"value":3}"#]);
}

#[test]
fn a_terminal_shows_the_exact_call_harmlessly_and_takes_an_answer() {
    let project = probe(ASKS);
    for (answer, result, code) in [("y\n", r#"{"value":"#, 0), ("n\n", "a person refused", 1)] {
        let mut terminal =
            Terminal::run(project.command(&["call", "echo", "{\"value\":\"a\u{9b}2J\u{202e}\"}"]));
        let question = terminal.read_until("[n] no: ");
        assert!(question.contains(r#"arguments: {"value":"a\u009b2J\u202e"}"#), "{question}");
        assert!(question.contains("may touch: the value REGION"), "{question}");
        terminal.type_in(answer);
        terminal.read_until(result);
        assert_eq!(terminal.exit_code(), Some(code));
    }
}
