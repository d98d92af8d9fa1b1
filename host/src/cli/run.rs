//! `ptc-host run`.

mod chat;
mod flags;
mod progress;
mod terminal;

use std::{
    io::{IsTerminal, stdin},
    process::ExitCode,
};

use anyhow::{Result, ensure};
pub(super) use flags::{ModelArgs, SettingArgs, TargetArgs};
use rustix::io::ioctl_fionread;
pub(super) use terminal::{Terminal, exit_code};
use tokio::io::AsyncReadExt;

use super::{Global, print_error};
use crate::{Run, error::usage, text};

/// More than any service takes, so that an endless pipe is refused rather than read.
const MOST_INPUT: u64 = 64 << 20;

#[derive(clap::Args)]
pub(super) struct Args {
    /// What to ask. Without it, standard input is read, or a chat starts on a terminal
    prompt: Option<String>,
    /// The conversation to start or continue
    #[arg(long, value_name = "NAME")]
    thread: Option<String>,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    settings: SettingArgs,
}

pub(super) async fn main(args: Args, global: &Global) -> Result<ExitCode> {
    let prompt = match args.prompt.as_deref() {
        None if stdin().is_terminal() => None,
        None | Some("-") => Some(read_prompt().await?),
        Some(prompt) => {
            // Reading it could wait for ever, on a pipe that a caller has only left open.
            if !stdin().is_terminal() && ioctl_fionread(stdin()).is_ok_and(|bytes| bytes > 0) {
                print_error("note: standard input is not read, since the prompt is an argument");
            }
            Some(prompt.to_owned())
        }
    };
    let cure = "give it as an argument or on standard input";
    ensure!(
        prompt.as_ref().is_none_or(|p| !p.trim().is_empty()),
        usage("there is no prompt", cure)
    );
    let mut terminal =
        Terminal::open(global, args.thread.as_deref(), &args.model, args.settings).await?;
    match prompt {
        Some(prompt) => terminal.run(Run::new(&prompt)).await.map(exit_code),
        None => chat::main(terminal).await,
    }
}

async fn read_prompt() -> Result<String> {
    let mut bytes = Vec::new();
    tokio::io::stdin().take(MOST_INPUT + 1).read_to_end(&mut bytes).await?;
    let cause = format!("the prompt is longer than {} MiB", MOST_INPUT >> 20);
    ensure!(bytes.len() as u64 <= MOST_INPUT, usage(cause, "grant the data as a folder instead"));
    Ok(text::decode(&bytes)?.trim_end_matches(['\r', '\n']).to_owned())
}
