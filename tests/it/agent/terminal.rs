//! What a person at a terminal sees.

use super::*;
use crate::support::Terminal;

fn chat(project: &Project, service: &Service) -> Terminal {
    let endpoint = service.endpoint();
    Terminal::run(project.command(&[
        "run",
        "--state",
        "none",
        "--model",
        "m",
        "--endpoint",
        &endpoint,
    ]))
}

#[test]
fn a_chat_shows_progress_asks_for_approval_and_recalls_a_line() {
    let code = "// \u{1b}]0;x\u{7}\nawait tools.get_demand({sku: 'sku_123'})";
    let service = Service::script([
        [run_program("p", code)].into(),
        [say("first \u{1b}]0;answer")].into(),
        [say("second answer")].into(),
    ]);
    let project = inventory("[tools.get_demand]\napproval = 'always'");
    let (mut terminal, mut shown) = (chat(&project, &service), String::new());

    for (cue, keys) in [
        ("> ", "hello\r"),
        ("[n] no", "y\r"),
        ("thread: ", ""),
        ("> ", "\u{1b}[A again\r"),
        ("thread: ", ""),
        ("> ", "\u{4}"),
    ] {
        shown += &terminal.read_until(cue);
        terminal.type_in(keys);
    }

    assert_eq!(terminal.exit_code(), Some(0));
    for text in
        ["program (local)", "await tools.get_demand", "tokens: 220, thread", "second answer"]
    {
        assert_eq!(shown.matches(text).count(), 1, "{text:?} in {shown:?}");
    }
    assert!(!shown.contains("\u{1b}]0;"));
    let request = service.requests().pop().unwrap();
    assert_eq!(
        kinds(&request["input"]),
        "message function_call function_call_output message message"
    );
    assert_eq!(request["input"][4]["content"], "hello again");
}

#[test]
fn an_answer_appears_as_it_is_written() {
    let start =
        Reply::events(&[json!({"type": "response.output_text.delta", "delta": "Once upon"})]);
    let service = Service::script([start.stalling()]);
    let project = Project::new().config("[model]\nretries = 0\nidle_timeout = '1s'");
    let mut terminal = chat(&project, &service);

    terminal.read_until("> ");
    terminal.type_in("a story\r");

    assert!(terminal.read_until("silent for 1s").contains("Once upon"));
    terminal.read_until("> ");
    terminal.type_in("\u{4}");
    assert_eq!(terminal.exit_code(), Some(0));
}

#[test]
fn a_chat_with_no_model_says_so_before_anything_is_typed() {
    let project = Project::new();
    let mut terminal = Terminal::run(project.command(&["run"]));

    terminal.read_until("no model endpoint is set");

    assert_eq!(terminal.exit_code(), Some(2));
}
