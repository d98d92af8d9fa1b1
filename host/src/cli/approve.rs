//! Asks the person at the terminal.

use std::{
    io::{self, IsTerminal, Write},
    sync::Arc,
};

use async_trait::async_trait;
use rustix::termios::{QueueSelector, tcflush};

use crate::{ApprovalRequest, Approver, Verdict, text::one_line};

/// None unless someone can both see a question and answer it.
pub(super) fn terminal() -> Option<Arc<dyn Approver>> {
    let attended = io::stdin().is_terminal() && io::stderr().is_terminal();
    attended.then(|| Arc::new(Terminal { name: format!("{} (terminal)", user_name()) }) as _)
}

/// Who runs this process, for the audit log.
pub(super) fn user_name() -> String {
    std::env::var("USER").unwrap_or_else(|_| format!("uid {}", rustix::process::getuid().as_raw()))
}

struct Terminal {
    name: String,
}

#[async_trait]
impl Approver for Terminal {
    fn name(&self) -> &str {
        &self.name
    }

    async fn decide(&self, request: &ApprovalRequest) -> Verdict {
        let question = describe(request);
        let answer = tokio::task::spawn_blocking(move || ask(&question)).await;
        answer.ok().and_then(Result::ok).unwrap_or(Verdict::No)
    }
}

fn describe(request: &ApprovalRequest) -> String {
    let mut lines = vec![
        format!("Approve a call to {}?", request.tool),
        format!("  arguments: {}", request.arguments),
        format!("  asked by:  {}", request.reason),
    ];
    match &request.grants[..] {
        [] => lines.push("  may touch: nothing".into()),
        grants => lines.extend(grants.iter().map(|grant| format!("  may touch: {grant}"))),
    }
    lines.iter().map(|line| format!("{}\n", one_line(line))).collect()
}

fn ask(question: &str) -> io::Result<Verdict> {
    // What was typed before the question appeared is no answer to it.
    tcflush(io::stdin(), QueueSelector::IFlush)?;
    write!(io::stderr(), "\n{question}")?;
    loop {
        write!(io::stderr(), "[y] once, [a] for this run, [n] no: ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" | "once" => return Ok(Verdict::Once),
            "a" | "all" | "run" => return Ok(Verdict::ForRun),
            "n" | "no" | "" => return Ok(Verdict::No),
            _ => {}
        }
    }
}
