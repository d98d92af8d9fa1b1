//! A chat: one run for each line that the user types.

use std::{
    io::{IsTerminal, stdout},
    process::ExitCode,
};

use anyhow::Result;
use rustyline::{Behavior, Config, DefaultEditor, error::ReadlineError};

use super::{Terminal, exit_code};
use crate::{Run, Status, cli::print_error, text::harmless};

pub(super) async fn main(mut terminal: Terminal) -> Result<ExitCode> {
    terminal.conversation.check_model(&terminal.model)?;
    let conversation = &terminal.conversation;
    print_error(&format!("Thread {}. Ctrl-D ends the chat.", conversation.thread()));
    // Answers may be going to a file, where the line that is being typed must not.
    let behavior = if stdout().is_terminal() { Behavior::Stdio } else { Behavior::PreferTerm };
    let mut editor = DefaultEditor::with_config(Config::builder().behavior(behavior).build())?;
    // The thread is the only place where prompts are kept, so deleting it forgets them.
    for prompt in conversation.prompts() {
        editor.add_history_entry(harmless(&prompt))?;
    }
    loop {
        let line;
        (line, editor) =
            tokio::task::spawn_blocking(move || (editor.readline("> "), editor)).await?;
        let prompt = match line {
            Ok(prompt) if prompt.trim().is_empty() => continue,
            Ok(prompt) => prompt,
            Err(ReadlineError::Eof) => return Ok(ExitCode::SUCCESS),
            Err(ReadlineError::Interrupted) => return Ok(130.into()),
            Err(error) => return Err(error.into()),
        };
        editor.add_history_entry(&prompt)?;
        if terminal.run(Run::new(&prompt)).await? == Status::Waiting {
            return Ok(exit_code(Status::Waiting));
        }
    }
}
