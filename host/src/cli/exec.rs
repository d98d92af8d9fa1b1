//! `ptc-host exec`: one program, with no model.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use bytesize::ByteSize;

use super::{Global, approve, notices_and_logs, print, print_error};
use crate::{error::usage, text};

/// Far more than a model can write, and a bound on reading a file that never ends.
const LONGEST_CODE: ByteSize = ByteSize::mib(16);

#[derive(clap::Args)]
pub(super) struct Args {
    /// A JavaScript file, or - to read the program from stdin
    file: PathBuf,
}

pub(super) async fn main(args: Args, global: &Global) -> Result<ExitCode> {
    let mut builder = global.builder()?.listener(notices_and_logs());
    let code = tokio::task::spawn_blocking(move || read(&args.file)).await??;
    if let Some(approver) = approve::terminal() {
        builder = builder.approver(approver);
    }
    let report = builder.build().await?.exec(&code).await?;
    if global.json {
        print(&text::harmless(&serde_json::to_string(&report)?));
    } else {
        if !report.output.is_empty() {
            // A carriage return can overwrite nothing at the end of a line, where CSV has it.
            print(
                &report.output.split("\r\n").map(text::harmless).collect::<Vec<_>>().join("\r\n"),
            );
        }
        report.note.iter().for_each(|note| print_error(&format!("note: {note}")));
        if let Some(failure) = &report.failure {
            print_error(&format!("error ({}): {}", failure.code, failure.error));
        }
    }
    Ok(if report.failure.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn read(path: &Path) -> Result<String> {
    let unreadable = |why: String| {
        let cause = format!("cannot read the program `{}`: {why}", path.display());
        usage(cause, "name a JavaScript file in UTF-8, or give `-` and the program on stdin")
    };
    let mut bytes = Vec::new();
    let mut read_from =
        |source: &mut dyn Read| source.take(LONGEST_CODE.0 + 1).read_to_end(&mut bytes);
    let length = match path.to_str() {
        Some("-") => read_from(&mut io::stdin()),
        _ => File::open(path).and_then(|mut file| read_from(&mut file)),
    };
    if length.map_err(|error| unreadable(error.to_string()))? as u64 > LONGEST_CODE.0 {
        return Err(unreadable(format!("it is longer than {LONGEST_CODE}")));
    }
    Ok(text::decode(&bytes).with_context(|| path.display().to_string())?.into())
}
