//! What a person at a terminal sees. `script` provides the terminal.

use std::{
    io::{Read, Write},
    process::{Command, Stdio},
};

use super::*;

#[test]
#[ignore = "needs util-linux's `script`"]
fn a_chat_shows_progress_asks_for_approval_and_recalls_a_line() {
    let service = Service::script([
        [run_program("p", "// \u{1b}]0;x\u{7}\nawait tools.get_demand({sku: 'sku_123'})")].into(),
        [say("first answer")].into(),
        [say("second answer")].into(),
    ]);
    let project = inventory("[tools.get_demand]\napproval = 'always'");
    let chat = project.command(&["run", "--state", "none", "--model", "m", "--endpoint", &service.endpoint()]);
    let words = [chat.get_program()].into_iter().chain(chat.get_args());
    let line: String = words.map(|word| format!(" '{}'", word.display())).collect();
    let mut command = Command::new("timeout");
    command.args(["100", "script", "-qec", &format!("stty cols 100 rows 30;{line}"), "/dev/null"]);
    command.env_clear().envs(chat.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.env("TERM", "xterm").current_dir(project.path(""));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut keys, mut screen) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut shown = Vec::new();
    let mut after = |cue: &str, typed: &str| {
        let mut byte = [0];
        while !shown.ends_with(cue.as_bytes()) {
            assert_eq!(screen.read(&mut byte).unwrap(), 1, "no {cue:?} in {}", String::from_utf8_lossy(&shown));
            shown.extend(byte);
        }
        keys.write_all(typed.as_bytes()).unwrap();
    };

    after("> ", "hello\r");
    after("[n]o", "y\r");
    after("thread: ", "");
    after("> ", "\u{1b}[A again\r");
    after("thread: ", "");
    after("> ", "\u{4}");

    assert!(child.wait().unwrap().success());
    let shown = String::from_utf8_lossy(&shown);
    println!("{shown}");
    for text in ["program (local)", "await tools.get_demand", "tokens: 220", "first answer", "second answer"] {
        assert!(shown.contains(text), "no {text:?}");
    }
    assert!(!shown.contains("\u{1b}]0;"));
    let request = service.requests().pop().unwrap();
    assert_eq!(kinds(&request["input"]), "message function_call function_call_output message message");
    assert_eq!(request["input"][4]["content"], "hello again");
}
