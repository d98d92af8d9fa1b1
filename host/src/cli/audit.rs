//! `ptc-host audit`: every call and refusal, as a table or JSON Lines.

use std::process::ExitCode;

use anyhow::Result;
use jiff::Timestamp;

use super::{
    Global, print, print_error,
    records::{Table, format, open_journal},
};
use crate::journal::{AuditFilter, AuditOutcome, AuditRecord, Decision};

/// Records are put in order of time this many at once, so that memory stays flat.
const WINDOW: usize = 10_000;
const COLUMNS: &[&str] = &[
    "TIME", "THREAD", "CALL", "TOOL", "OUTCOME", "DECISION", ">TOOK", ">IN", ">OUT", "PLUGIN",
    "NOTES",
];

#[derive(clap::Args)]
pub(super) struct Args {
    /// Only calls in this thread
    #[arg(long, value_name = "NAME")]
    thread: Option<String>,
    /// Only calls of this tool (repeatable)
    #[arg(long, value_name = "NAME")]
    tool: Vec<String>,
    /// Only calls made for this caller of a server
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only calls from this time on: an age such as 2h, a date, or an RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = format::parse_time)]
    since: Option<Timestamp>,
    /// Only calls before this time
    #[arg(long, value_name = "TIME", value_parser = format::parse_time)]
    until: Option<Timestamp>,
    /// Only calls that ended so (repeatable): ok, error, refused, unfinished, or a code such as
    /// denied or timed_out
    #[arg(long, value_delimiter = ',', value_parser = Wanted::parse)]
    outcome: Vec<Wanted>,
    /// Only the latest N of the calls that match
    #[arg(long, value_name = "N")]
    last: Option<usize>,
}

#[derive(Clone, Copy)]
enum Wanted {
    Exactly(AuditOutcome),
    AnyFailure,
    Refused,
}

impl Wanted {
    fn parse(text: &str) -> Result<Self, &'static str> {
        match text {
            "error" => Ok(Self::AnyFailure),
            "refused" => Ok(Self::Refused),
            _ => text.parse().map(Self::Exactly).map_err(|_| {
                "use ok, error, refused, unfinished, unknown_tool, invalid_arguments, denied, \
                 timed_out, out_of_memory, output_too_large, invalid_output, crashed, failed or \
                 interrupted"
            }),
        }
    }

    fn covers(self, record: &AuditRecord) -> bool {
        match self {
            Self::Exactly(outcome) => record.outcome == outcome,
            Self::AnyFailure => matches!(record.outcome, AuditOutcome::Failure(_)),
            Self::Refused => record.decision == Decision::Refused,
        }
    }
}

impl Args {
    fn wants(&self, record: &AuditRecord) -> bool {
        (self.tool.is_empty() || self.tool.contains(&record.tool))
            && (self.user.is_none() || self.user == record.user)
            && (self.outcome.is_empty() || self.outcome.iter().any(|it| it.covers(record)))
    }
}

pub(super) async fn main(args: Args, global: &Global) -> Result<ExitCode> {
    let filter = AuditFilter {
        thread: args.thread.clone(),
        since: args.since.unwrap_or(Timestamp::MIN),
        until: args.until.unwrap_or(Timestamp::MAX),
    };
    let mut table = (!global.json).then(|| Table::new(COLUMNS));
    let (mut window, mut found) = (Vec::new(), false);
    let full = args.last.map_or(WINDOW, |last| last.saturating_mul(2).max(WINDOW));
    let each = |record| {
        if !args.wants(&record) {
            return;
        }
        found = true;
        window.push(record);
        if window.len() == full {
            put_in_order(&mut window, args.last);
            if args.last.is_none() {
                show(std::mem::take(&mut window), table.as_mut());
            }
        }
    };
    open_journal(global).await?.audit(filter, each).await?;
    put_in_order(&mut window, args.last);
    show(window, table.as_mut());
    if !found && !global.json {
        print_error("No calls match.");
    }
    Ok(ExitCode::SUCCESS)
}

fn put_in_order(records: &mut Vec<AuditRecord>, last: Option<usize>) {
    records.sort_by_key(|record| record.time);
    records.drain(..last.map_or(0, |last| records.len().saturating_sub(last)));
}

fn show(records: Vec<AuditRecord>, table: Option<&mut Table>) {
    if records.is_empty() {
        return;
    }
    print(&match table {
        Some(table) => table.render(records.into_iter().map(cells)),
        None => records.iter().map(format::json_line).collect::<Vec<_>>().join("\n"),
    });
}

fn cells(record: AuditRecord) -> Vec<String> {
    let plugin = record.plugin.zip(record.digest).map(|(name, digest)| {
        let hash = digest.split_once(':').map_or(digest.as_str(), |(_, hash)| hash);
        format!("{name}@{}", hash.get(..12).unwrap_or(hash))
    });
    let notes = [
        record.program.map(|item| format!("program {item}")),
        record.user.map(|user| format!("for {user}")),
        record.rule.map(|rule| format!("rule: {rule}")),
        record.approver.map(|approver| format!("answered by {approver}")),
        (!record.origins.is_empty()).then(|| format!("tried {}", record.origins.join(" "))),
    ];
    vec![
        format::time(record.time),
        record.thread,
        format::place(record.item, record.step),
        record.tool,
        record.outcome.to_string(),
        record.decision.to_string(),
        record.duration_ms.map(format::milliseconds).unwrap_or_default(),
        record.argument_bytes.to_string(),
        record.output_bytes.map(|bytes| bytes.to_string()).unwrap_or_default(),
        plugin.unwrap_or_default(),
        notes.into_iter().flatten().collect::<Vec<_>>().join("; "),
    ]
}
