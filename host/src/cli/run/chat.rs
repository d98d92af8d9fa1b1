//! A chat: one run for each line that the user types.

use std::process::ExitCode;

use anyhow::Result;
use rustyline::{DefaultEditor, error::ReadlineError};

use super::{Terminal, exit_code};
use crate::{Run, Status, cli::print_error, text::harmless};

pub(super) async fn main(mut terminal: Terminal) -> Result<ExitCode> {
    let conversation = &terminal.conversation;
    print_error(&format!("Thread {}. Ctrl-D ends the chat.", conversation.thread()));
    let mut editor = DefaultEditor::new()?;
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
