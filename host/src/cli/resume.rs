//! `ptc-host resume`.

use std::process::ExitCode;

use super::{
    Global,
    approve::user_name,
    run::{ModelArgs, SettingArgs, Terminal, exit_code},
};
use crate::Run;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The thread to go on with. Give the same --tools and --config as before
    thread: String,
    /// Let this waiting call run
    #[arg(long, value_name = "ID")]
    approve: Vec<String>,
    /// Refuse this waiting call
    #[arg(long, value_name = "ID")]
    deny: Vec<String>,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    settings: SettingArgs,
}

pub(super) async fn main(args: Args, global: &Global) -> anyhow::Result<ExitCode> {
    let by = user_name();
    let run = args.approve.iter().fold(Run::resume(), |run, id| run.answering(id, true, &by));
    let run = args.deny.iter().fold(run, |run, id| run.answering(id, false, &by));
    let mut terminal =
        Terminal::open(global, Some(&args.thread), &args.model, args.settings).await?;
    terminal.run(run).await.map(exit_code)
}
