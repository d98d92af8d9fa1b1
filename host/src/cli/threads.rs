//! `ptc-host threads`: list, show, export, delete and prune.

mod page;
mod step;
mod terminal;
mod timeline;

use std::{
    fs::File,
    io::Write,
    mem,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use self::timeline::Run;
use super::{
    Global, print, print_error,
    records::{
        Table,
        format::{self, json_line},
        open_journal,
    },
};
use crate::{
    error::usage,
    journal::{Entry, Journal, Select, ThreadError, ThreadInfo},
    policy::real_path,
    text,
};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    list: List,
}

#[derive(clap::Args)]
struct List {
    /// Also list the threads that hold only audit records, such as `call` leaves
    #[arg(long)]
    all: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List threads, the latest first (the default)
    List(List),
    /// Show a thread's turns, programs, calls and approvals
    Show {
        thread: String,
        /// As one self-contained web page
        #[arg(long)]
        html: bool,
        /// Write to this file, and not to stdout
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Print all that a thread holds, as one JSON object
    Export {
        thread: String,
        /// Write to this file, and not to stdout
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Delete threads, with their audit records
    Delete {
        #[arg(required = true, value_name = "THREAD")]
        threads: Vec<String>,
    },
    /// Delete every thread that has been idle for long, with its audit records
    Prune {
        /// An age such as 30d, or a date
        #[arg(long, value_name = "AGE", value_parser = format::parse_time)]
        older_than: Timestamp,
        /// Only say what would be deleted
        #[arg(long)]
        dry_run: bool,
    },
}

/// A thread as every view heads it.
#[derive(Serialize)]
struct Heading {
    name: String,
    status: String,
    title: Option<String>,
    user: Option<String>,
    created: Timestamp,
    updated: Timestamp,
    calls: u64,
    tokens: u64,
}

impl From<ThreadInfo> for Heading {
    fn from(info: ThreadInfo) -> Self {
        let status = match (info.door, info.driven, info.summary.ended) {
            (Some(_), ..) => "audit_only".into(),
            (_, true, _) => "running".into(),
            (.., Some(status)) => status.to_string(),
            (.., None) => "interrupted".into(),
        };
        Self {
            name: info.name,
            status,
            title: info.summary.title,
            user: info.user,
            created: info.created,
            updated: info.updated,
            calls: info.summary.calls,
            tokens: info.summary.tokens,
        }
    }
}

pub(super) async fn main(args: Args, global: &Global) -> Result<ExitCode> {
    let journal = open_journal(global).await?;
    let emit = |text: String, output| emit(&text, output, global);
    let done = match args.action.unwrap_or(Action::List(List { all: false })) {
        Action::List(List { all }) => list(&journal, all || args.list.all, global.json).await,
        Action::Show { thread, html, output } => {
            show(&journal, &thread, html, global.json).await.and_then(|it| emit(it, output))
        }
        Action::Export { thread, output } => {
            export(&journal, &thread).await.and_then(|it| emit(it, output))
        }
        Action::Delete { threads } => delete(&journal, threads, global.json).await,
        Action::Prune { older_than, dry_run } => {
            prune(&journal, older_than, dry_run, global.json).await
        }
    };
    done.map(|()| ExitCode::SUCCESS).map_err(|error| match error.downcast_ref() {
        Some(missing @ ThreadError::NotFound(_)) => {
            usage(missing.to_string(), "`ptc-host threads list --all` shows those that exist")
        }
        _ => error,
    })
}

async fn list(journal: &Journal, all: bool, json: bool) -> Result<()> {
    let select = if all { Select::IdleSince(Timestamp::MAX) } else { Select::Resumable };
    let threads: Vec<_> = journal.threads(select).await?.into_iter().map(Heading::from).collect();
    if json {
        print(&json_line(&threads));
    } else if threads.is_empty() {
        print_error("No threads.");
    } else {
        let cells = |thread: Heading| {
            vec![
                thread.name,
                thread.status,
                format::time(thread.updated),
                thread.calls.to_string(),
                thread.tokens.to_string(),
                thread.title.unwrap_or_default(),
            ]
        };
        let mut table = Table::new(&["THREAD", "STATUS", "UPDATED", ">CALLS", ">TOKENS", "PROMPT"]);
        print(&table.render(threads.into_iter().map(cells)));
    }
    Ok(())
}

async fn show(journal: &Journal, name: &str, html: bool, json: bool) -> Result<String> {
    #[derive(Serialize)]
    struct Shown {
        thread: Heading,
        runs: Vec<Run>,
    }
    let (info, entries) = journal.read(name, None).await?;
    let shown = Shown { runs: timeline::of(entries, info.may_be_running()), thread: info.into() };
    match (html, json) {
        (true, _) => page::render(&shown.thread, &shown.runs),
        (_, true) => Ok(json_line(&shown)),
        _ => Ok(terminal::render(&shown.thread, &shown.runs)),
    }
}

async fn export(journal: &Journal, name: &str) -> Result<String> {
    #[derive(Serialize)]
    struct Exported {
        thread: Heading,
        entries: Vec<Entry>,
    }
    let (info, entries) = journal.read(name, None).await?;
    Ok(json_line(&Exported { thread: info.into(), entries }))
}

/// A new file is private, like the state that it comes from.
fn emit(text: &str, output: Option<PathBuf>, global: &Global) -> Result<()> {
    let Some(path) = output else {
        print(text);
        return Ok(());
    };
    if global.state().file()?.is_some_and(|state| real_path(&state) == real_path(&path)) {
        let cause = format!("`{}` is the state file, whose threads would be lost", path.display());
        return Err(usage(cause, "give `--output` another file"));
    }
    let create = |path: &Path| {
        File::options().write(true).create(true).truncate(true).mode(0o600).open(path)
    };
    create(&path)
        .and_then(|mut file| writeln!(file, "{text}"))
        .with_context(|| format!("cannot write `{}`", path.display()))
}

/// One name that cannot be deleted does not hold up the others.
async fn delete(journal: &Journal, names: Vec<String>, json: bool) -> Result<()> {
    let (mut deleted, mut outcome) = (Vec::new(), Ok(()));
    for name in indexmap::IndexSet::<_>::from_iter(names) {
        match journal.delete(&name, None).await {
            Ok(()) => deleted.push(name),
            // The last failure is the command's own.
            failure => {
                if let Err(earlier) = mem::replace(&mut outcome, failure) {
                    print_error(&text::one_line(&format!("error: {earlier:#}")));
                }
            }
        }
    }
    if outcome.is_ok() || !deleted.is_empty() {
        finish_deleting(journal, &deleted, json).await?;
    }
    outcome
}

async fn prune(journal: &Journal, since: Timestamp, dry_run: bool, json: bool) -> Result<()> {
    let idle = journal.threads(Select::IdleSince(since)).await?;
    let names: Vec<_> = idle.into_iter().filter(|it| !it.driven).map(|it| it.name).collect();
    if !dry_run {
        return finish_deleting(journal, &journal.delete_idle(&names, since).await?, json).await;
    }
    if json {
        print(&json_line(&json!({ "would_delete": names })));
    } else {
        names.iter().for_each(|name| print(&text::one_line(name)));
        print_error(&format!("Would delete {}.", format::count(names.len() as u64, "thread")));
    }
    Ok(())
}

async fn finish_deleting(journal: &Journal, deleted: &[String], json: bool) -> Result<()> {
    print(&match json {
        true => json_line(&json!({ "deleted": deleted })),
        false => format!("Deleted {}.", format::count(deleted.len() as u64, "thread")),
    });
    journal.scrub().await.context("traces of deleted threads may remain until the next prune")
}
