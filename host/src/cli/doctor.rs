//! `ptc-host doctor`: finds what would stop a run, and goes on past each fault where it can.
//!
//! It calls no tool, and names each secret without showing it.

mod report;

use std::{process::ExitCode, sync::Arc};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use parking_lot::Mutex;

use self::report::{Level, Report};
use super::{Global, notices, progress::Progress, run::TargetArgs};
use crate::{
    Config, Event, Host, Model, ProgramMode, State,
    auth::Authenticator,
    dispatch::{Listed, Standing},
    journal::Journal,
    secret,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub(super) struct Args {
    #[command(flatten)]
    target: TargetArgs,
    /// Leave out the model's checks, which send it one or two small requests
    #[arg(long, conflicts_with_all = ["endpoint", "model", "programs"])]
    no_model: bool,
}

pub(super) async fn main(args: Args, global: &Global) -> Result<ExitCode> {
    let mut report = Report::new(global.json);
    let Some(bare) = report.require("configuration", bare_host(global).await) else {
        report.add("the rest", Level::Skipped, "it all depends on the configuration");
        return Ok(report.finish());
    };
    let file = global.config.as_ref().map(|file| file.display().to_string());
    report.add("configuration", Level::Ok, file.unwrap_or("none, so nothing is granted".into()));

    let state = report.require("state", describe_state(&global.state(), &bare).await);
    state.iter().for_each(|place| report.add("state", Level::Ok, place));
    let state = if state.is_some() { global.state() } else { State::None };
    check_tools(&mut report, global, state).await;
    check_secrets(&mut report, &global.load_config()?, &bare).await;

    if args.no_model {
        report.add("endpoint", Level::Skipped, "--no-model");
    } else {
        check_model(&mut report, &bare, &Model::new(args.target.options())?).await;
    }
    Ok(report.finish())
}

/// A host with no tools and no state, so that a fault in those hides no other.
async fn bare_host(global: &Global) -> Result<Host> {
    let mut config = global.load_config()?;
    config.plugins.clear();
    config.mcp.clear();
    config.tools.clear();
    Host::builder().config(config).state(State::None).build().await
}

async fn describe_state(state: &State, host: &Host) -> Result<String> {
    Journal::open(state, &host.network).await?.find("doctor", None).await?;
    Ok(match (state.file()?, state) {
        (Some(file), _) => file.display().to_string(),
        (None, State::None) => "none, so there is no audit log and no thread is kept".into(),
        (None, _) => "Postgres".into(),
    })
}

async fn check_tools(report: &mut Report, global: &Global, state: State) {
    let (heard, show) = (Arc::<Mutex<Vec<String>>>::default(), notices());
    let noted = heard.clone();
    let listener = Arc::new(move |event: &Event<'_>| match event {
        Event::Notice(text) => noted.lock().push((*text).into()),
        event => show(event),
    });
    let built = async { global.builder()?.state(state).listener(listener).build().await };
    let Some(host) = report.require("plugins", built.await) else { return };

    let mut sources = IndexMap::<_, Vec<_>>::new();
    for listed in host.dispatcher.catalog.all() {
        sources.entry(listed.backend.location()).or_default().push(listed);
    }
    if sources.is_empty() {
        report.add("plugins", Level::Warning, "none is loaded\nhint: pass --tools or --config");
    }
    for (location, tools) in sources {
        check_source(report, &location, &tools);
    }
    heard.lock().iter().for_each(|notice| report.add("plugins", Level::Warning, notice));
}

/// `tools` are those of one plugin or server.
fn check_source(report: &mut Report, location: &str, tools: &[&Listed]) {
    let (name, all) = (&tools[0].tool.source.name, tools.len());
    let offered = tools.iter().filter(|listed| listed.standing == Standing::Offered).count();
    report.add(
        "plugins",
        Level::Ok,
        format!("{name} ({location}) offers {offered} of {all} tools"),
    );
    for grant in tools[0].grants.describe() {
        report.add("grants", Level::Ok, format!("{name} may touch: {grant}"));
    }
    for listed in tools.iter().filter(|listed| listed.standing == Standing::NeedsGrants) {
        for need in listed.unmet_needs() {
            report.add("grants", Level::Warning, format!("{} lacks {need}", listed.tool.spec.name));
        }
    }
}

async fn check_secrets(report: &mut Report, config: &Config, host: &Host) {
    // These are checked with the callers.
    let mut seen = Vec::from_iter(config.serve.keys.values());
    for source in config.secrets() {
        if seen.contains(&source) {
            continue;
        }
        seen.push(source);
        let name = secret::describe(source);
        let read = host.secrets.reveal(source).await.with_context(|| format!("cannot get {name}"));
        if report.require("secrets", read).is_some() {
            report.add("secrets", Level::Ok, format!("{name} has a value"));
        }
    }
    let callers = Authenticator::load(&config.serve, &host.secrets, &host.network);
    report.require("callers", callers.await);
}

async fn check_model(report: &mut Report, host: &Host, model: &Model) {
    let Some(summary) = report.require("endpoint", host.describe_model(model)) else { return };
    let (place, credential) =
        (format!("{} at {}", summary.name, summary.endpoint), summary.credential);
    let probe = Progress::new(format!("Asking {place}"), None).during(host.probe(model)).await;
    let probe =
        probe.map_err(|error| anyhow::anyhow!("{place}\ncredential: {credential}\n{error:#}"));
    let Some(probe) = report.require("endpoint", probe) else { return };
    report.add("endpoint", Level::Ok, format!("{place} answers"));
    report.add("credential", Level::Ok, credential);

    let (level, detail) = match (probe.hosted_programs, summary.programs) {
        (Ok(()), ProgramMode::Local | ProgramMode::Off) => (
            Level::Ok,
            "this deployment runs hosted programs; `--programs hosted` uses them".into(),
        ),
        (Ok(()), _) => (Level::Ok, "this deployment runs hosted programs".into()),
        (Err(why), mode) => {
            let (level, advice) = match mode {
                ProgramMode::Hosted => (Level::Failed, "hint: pass `--programs local`"),
                ProgramMode::Auto => (Level::Warning, "hint: pass `--programs local`"),
                ProgramMode::Local => (Level::Ok, "programs run locally, so it need not"),
                ProgramMode::Off => (Level::Ok, "programs are off, so it need not"),
            };
            (level, format!("this deployment does not run hosted programs: {why}\n{advice}"))
        }
    };
    report.add("programs", level, detail);
}
