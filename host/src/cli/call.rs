//! `ptc-host call`: one call, with no model.

use std::{io::Read, process::ExitCode};

use anyhow::Result;

use super::{Global, approve, notices_and_logs, print};
use crate::text;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tool's name
    tool: String,
    /// Its arguments as a JSON object, or - to read them from stdin
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
}

pub(super) async fn main(args: Args, global: &Global) -> Result<ExitCode> {
    let mut builder = global.builder()?.listener(notices_and_logs());
    if let Some(approver) = approve::terminal() {
        builder = builder.approver(approver);
    }
    let host = builder.build().await?;
    let arguments = match args.arguments.as_str() {
        "-" => {
            let limit = host
                .dispatcher
                .catalog
                .get(&args.tool)
                .map_or(0, |tool| tool.grants.limits.arguments.0);
            // Twice the limit and more, so that even UTF-16 which is cut here is still over it.
            let mut input = std::io::stdin().take(limit.saturating_mul(2).saturating_add(8));
            let read = move || {
                let mut bytes = Vec::new();
                input.read_to_end(&mut bytes)?;
                anyhow::Ok(match input.limit() {
                    0 => String::from_utf8_lossy(&bytes).into_owned(),
                    _ => text::decode(&bytes)?.into_owned(),
                })
            };
            tokio::task::spawn_blocking(read).await??
        }
        _ => args.arguments,
    };
    let (json, code) = match host.call(&args.tool, arguments).await? {
        Ok(output) => (output.json().to_owned(), ExitCode::SUCCESS),
        Err(failure) => (failure.json(), ExitCode::FAILURE),
    };
    print(&text::harmless(&json));
    Ok(code)
}
