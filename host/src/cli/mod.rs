//! The command line: flags in, and an exit code out.

mod add;
mod approve;
mod audit;
mod build;
mod call;
mod doctor;
mod exec;
mod import_policy;
mod inspect;
mod listen;
mod mcp;
mod new;
mod progress;
mod push;
mod records;
mod resume;
mod run;
mod serve;
mod signals;
mod test;
mod threads;
mod tools;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Result, anyhow};
use clap::{CommandFactory, Parser, Subcommand};
use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::{
    Config, Event, FailureCode, Host, HostBuilder, Listener, State, UsageError, text::harmless,
};

/// Gives a model tools, and runs every call in a new WebAssembly sandbox.
#[derive(Parser)]
#[command(name = "ptc-host", version)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options for any command")]
struct Global {
    /// A .wasm file, every .wasm in a folder, or builtin:NAME (repeatable)
    #[arg(long, global = true, value_name = "PATH")]
    tools: Vec<PathBuf>,
    /// Grants, rules and limits; without it, no plugin is granted anything
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where threads and the audit log are kept
    #[arg(
        long,
        global = true,
        value_name = "PATH|URL|none",
        env = "PTC_STATE",
        hide_env_values = true
    )]
    state: Option<State>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[arg(skip)]
    hosts: Arc<Mutex<Vec<Host>>>,
    /// The file is read once, since it may be a pipe.
    #[arg(skip)]
    loaded: OnceLock<Config>,
}

#[derive(Subcommand)]
enum Command {
    /// Answer a prompt with a model and the tools; with no prompt, chat
    Run(run::Args),
    /// Continue a thread that was stopped, or that waits for approval
    Resume(resume::Args),
    /// Call one tool, with no model
    Call(call::Args),
    /// Run one JavaScript program, with no model
    Exec(exec::Args),
    /// Show what the model is offered, and what each tool may touch
    Tools,
    /// List, show, export, delete and prune threads
    Threads(threads::Args),
    /// Show the record of calls and refusals
    Audit(audit::Args),
    /// Serve the tools over MCP
    Mcp(mcp::Args),
    /// Serve the loop behind a Responses-compatible API
    Serve(serve::Args),
    /// Run prompts and check the answers
    Test(test::Args),
    /// Check the configuration, plugins, endpoint and credentials
    Doctor(doctor::Args),
    /// Start a plugin project
    New(new::Args),
    /// Build a plugin project and check the result
    Build(build::Args),
    /// Publish a plugin to an OCI registry
    Push(push::Args),
    /// Download a plugin from an OCI registry, and pin it
    Add(add::Args),
    /// Turn a Wassette policy file into configuration
    ImportPolicy(import_policy::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Global {
    fn load_config(&self) -> Result<Config> {
        let config = match (self.loaded.get(), &self.config) {
            (Some(config), _) => config,
            (None, Some(file)) => Config::load(file).map(|it| self.loaded.get_or_init(|| it))?,
            (None, None) => &Config::default(),
        };
        Ok(config.clone())
    }

    fn state(&self) -> State {
        self.state.clone().unwrap_or_default()
    }

    /// A host made from this is closed when the command ends, however it ends.
    fn builder(&self) -> Result<HostBuilder> {
        let mut builder = self.tools.iter().fold(Host::builder(), HostBuilder::tools);
        builder.built = self.hosts.clone();
        Ok(builder.config(self.load_config()?).state(self.state()).listener(notices()))
    }
}

/// Prints what the operator should know, and no progress.
fn notices() -> Listener {
    Arc::new(|event| match event {
        Event::Notice(text) => print_error(&format!("note: {text}")),
        Event::Compiling { plugin } => print_error(&format!("compiling {plugin} (only this once)")),
        _ => {}
    })
}

/// With what each tool logs, for the commands that try tools out.
fn notices_and_logs() -> Listener {
    let notices = notices();
    Arc::new(move |event| match event {
        // A crash's error already ends in it.
        Event::CallEnded { outcome: Err(failure), .. } if failure.code == FailureCode::Crashed => {}
        Event::CallEnded { log, .. } if !log.is_empty() => print_error(log.trim_end()),
        event => notices(event),
    })
}

/// The first write to stdout that failed, which fails the command when it ends.
static UNPRINTED: OnceLock<io::Error> = OnceLock::new();

/// A line on stdout. A reader that has gone, such as `head`, is no error.
fn print(line: &str) {
    if let Err(error) = writeln!(io::stdout().lock(), "{line}")
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        _ = UNPRINTED.set(error);
    }
}

/// A line on stderr, which may hold untrusted text.
fn print_error(line: &str) {
    _ = writeln!(io::stderr().lock(), "{}", harmless(line));
}

/// Runs the command in this process's arguments.
pub fn main() -> ExitCode {
    let Cli { global, command } = Cli::parse();
    // Calls that each hold their share of handles would pass the usual soft limit of 1,024.
    let files = getrlimit(Resource::Nofile);
    _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });
    let mut runtime = command.runtime();
    // Each guest that waits has a thread, and `concurrency` already bounds those.
    runtime.max_blocking_threads(1 << 17).thread_keep_alive(Duration::from_secs(2));
    let ended = runtime.enable_all().build().map_err(Into::into).and_then(|runtime| {
        let ended = runtime.block_on(until_stopped(command, &global));
        // Waiting would mean waiting for a guest's last write, or for a line on stdin.
        runtime.shutdown_background();
        UNPRINTED.get().map_or(ended, |error| Err(anyhow!("cannot write to stdout: {error}")))
    });
    // The system takes the sandbox apart faster than dropping it would.
    std::mem::forget(global);
    ended.unwrap_or_else(|error| {
        print_error(&format!("error: {error:#}"));
        ExitCode::from(if error.chain().any(|cause| cause.is::<UsageError>()) { 2 } else { 1 })
    })
}

async fn until_stopped(command: Command, global: &Global) -> Result<ExitCode> {
    let stopped = signals::stop(matches!(command, Command::Serve(_)))?;
    let ended = tokio::select! {
        ended = command.run(global) => ended,
        code = stopped => Ok(code),
    };
    let hosts = global.hosts.lock().clone();
    let closed = futures::future::try_join_all(hosts.iter().map(Host::close)).await;
    ended.and_then(|code| closed.map(|_| code))
}

impl Command {
    /// One conversation is a chain of dependent steps, which runs fastest on one thread. Guests
    /// that take long get threads of their own in either case.
    fn runtime(&self) -> tokio::runtime::Builder {
        match self {
            Self::Mcp(_) | Self::Serve(_) => tokio::runtime::Builder::new_multi_thread(),
            _ => tokio::runtime::Builder::new_current_thread(),
        }
    }

    async fn run(self, global: &Global) -> Result<ExitCode> {
        match self {
            Self::Run(args) => run::main(args, global).await,
            Self::Resume(args) => resume::main(args, global).await,
            Self::Call(args) => call::main(args, global).await,
            Self::Exec(args) => exec::main(args, global).await,
            Self::Tools => tools::main(global).await,
            Self::Threads(args) => threads::main(args, global).await,
            Self::Audit(args) => audit::main(args, global).await,
            Self::Mcp(args) => mcp::main(args, global).await,
            Self::Serve(args) => serve::main(args, global).await,
            Self::Test(args) => test::main(args, global).await,
            Self::Doctor(args) => doctor::main(args, global).await,
            Self::New(args) => new::main(args, global).await,
            Self::Build(args) => build::main(args, global).await,
            Self::Push(args) => push::main(args, global).await,
            Self::Add(args) => add::main(args, global).await,
            Self::ImportPolicy(args) => import_policy::main(args, global).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "ptc-host", &mut script);
                // For bash, the library spells a name with a hyphen in two ways that never match.
                print(&String::from_utf8(script)?.replace("ptc__subcmd__host", "ptc__host"));
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}
