//! A server's process and all that it starts, none of which outlives this handle.

use std::{
    env,
    ffi::OsString,
    io::ErrorKind,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use parking_lot::Mutex;
use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessGroup};
use rmcp::{RoleClient, transport::async_rw::AsyncRwTransport};
use rustix::process::Signal;
use tokio::{
    io::AsyncReadExt,
    process::{ChildStderr, ChildStdin, ChildStdout},
    time::timeout,
};
use tokio_util::{codec::FramedRead, io::StreamReader, task::AbortOnDropHandle};

use super::recast::Lines;
use crate::config::{McpSecret, McpServerConfig, SecretSource, TextOr};

const LAST_WORDS_BYTES: usize = 1_000;
const LONGEST_LAST_LINE: usize = 16 << 10;
/// For a server to end by itself: once after its stdin closes, and once after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
/// For the exit status and last output of a server that seems to have ended already.
const MOMENT: Duration = Duration::from_millis(250);
/// What `env` and shells exit with when they cannot find a program.
const NOT_FOUND: i32 = 127;

pub(super) type Pipes =
    AsyncRwTransport<RoleClient, StreamReader<FramedRead<ChildStdout, Lines>, Bytes>, ChildStdin>;

pub(super) struct Process {
    child: tokio::sync::Mutex<Group>,
    /// Kept rather than shown: it is untrusted text, and mostly noise.
    stderr: Arc<Mutex<Vec<u8>>>,
    reading: AbortOnDropHandle<()>,
}

struct Group(Box<dyn ChildWrapper>);

impl Drop for Group {
    // At once and not in a task, which a runtime that is shutting down would never run.
    fn drop(&mut self) {
        _ = self.0.start_kill();
    }
}

impl Process {
    pub fn start(config: &McpServerConfig, env: Vec<(&str, OsString)>) -> Result<(Self, Pipes)> {
        let (program, arguments) = config.command.split_first().context("`command` is empty")?;
        let folder = std::path::absolute(&config.cwd)?;
        ensure!(folder.is_dir(), "its `cwd`, `{}`, is not a folder", folder.display());
        let advice = if program.contains(' ') { "; give each argument its own string" } else { "" };
        let path = locate(program, &folder, &env)
            .with_context(|| format!("the program `{program}` was not found{advice}"))?;
        let mut command = CommandWrap::with_new(path, |command| {
            command.args(arguments).current_dir(&folder).env_clear().envs(env);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        });
        let child = command.wrap(ProcessGroup::leader()).spawn();
        let is_missing = child.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
        let advice = if is_missing { " (check its `#!` line, and its line endings)" } else { "" };
        let mut child = Group(child.with_context(|| format!("cannot start `{program}`{advice}"))?);
        let streams =
            child.0.stdout().take().zip(child.0.stdin().take()).zip(child.0.stderr().take());
        let ((stdout, stdin), errors) = streams.context("the process has no pipes")?;
        let stderr = Arc::<Mutex<Vec<u8>>>::default();
        let reading = AbortOnDropHandle::new(tokio::spawn(keep_end(errors, stderr.clone())));
        let stdout = StreamReader::new(FramedRead::new(stdout, Lines::default()));
        Ok((Self { child: child.into(), stderr, reading }, Pipes::new(stdout, stdin)))
    }

    /// The end of its stderr, as a clause to add to a message.
    pub fn last_words(&self) -> String {
        match String::from_utf8_lossy(&self.stderr.lock()).trim() {
            "" => String::new(),
            words => format!("; its last output was: {words}"),
        }
    }

    /// How a server that did not come up has ended, as a clause to add to a message.
    pub async fn autopsy(mut self) -> String {
        let status = self.child.get_mut().ends_within(MOMENT).await;
        _ = timeout(MOMENT, &mut self.reading).await;
        let ending = match status {
            Some(status) if status.code() == Some(NOT_FOUND) => {
                format!(r#" ({status}; does it need `inherit_env = ["PATH"]`?)"#)
            }
            Some(status) => format!(" ({status})"),
            None => String::new(),
        };
        ending + &self.last_words()
    }

    /// For after its stdin has closed. A wrapper may exit and leave its children, so the group is
    /// killed in the end whatever happened.
    pub async fn stop(&self) {
        let mut group = self.child.lock().await;
        if group.ends_within(GRACE).await.is_none() {
            _ = group.0.signal(Signal::TERM.as_raw());
            group.ends_within(GRACE).await;
        }
        _ = group.0.start_kill();
    }
}

impl Group {
    async fn ends_within(&mut self, limit: Duration) -> Option<ExitStatus> {
        timeout(limit, self.0.wait()).await.ok()?.ok()
    }
}

/// The files that starting a server runs or may run: its program, and arguments that name one.
pub(crate) fn files_run(config: &McpServerConfig) -> Vec<PathBuf> {
    let Some((program, arguments)) = config.command.split_first() else { return Vec::new() };
    let named = arguments.iter().map(|word| config.cwd.join(word)).filter(|path| path.is_file());
    let path = config.env.get("PATH").and_then(|path| match path {
        TextOr::Text(text) => Some(text.clone()),
        TextOr::Table(McpSecret { prefix, source }) => match source {
            SecretSource::Env(name) => Some(prefix.clone() + &env::var(name).ok()?),
            _ => None,
        },
    });
    let env = path.map(|path| ("PATH", path.into()));
    named.chain(locate(program, &config.cwd, env.as_slice())).collect()
}

/// Searches the server's `PATH` if it is given one, and the host's otherwise.
fn locate(program: &str, folder: &Path, env: &[(&str, OsString)]) -> Option<PathBuf> {
    if program.contains(std::path::is_separator) {
        return Some(folder.join(program));
    }
    let given = env.iter().rfind(|(name, _)| *name == "PATH").map(|(_, path)| path.clone());
    let path = given.or_else(|| env::var_os("PATH"))?;
    env::split_paths(&path).map(|dir| folder.join(dir).join(program)).find(|file| file.is_file())
}

async fn keep_end(mut stderr: ChildStderr, kept: Arc<Mutex<Vec<u8>>>) {
    let mut chunk = [0; 8192];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        let mut kept = kept.lock();
        kept.extend_from_slice(&chunk[..length]);
        // Whole lines go, so that no secret is cut where redaction would not know it.
        if let Some(excess @ 1..) = kept.len().checked_sub(LAST_WORDS_BYTES) {
            let mut ends = memchr::memchr_iter(b'\n', kept.trim_ascii_end());
            let cut = ends.clone().find(|&end| end >= excess).or(ends.next_back()).unwrap_or(0);
            let cut = if kept.len() - cut > LONGEST_LAST_LINE { kept.len() } else { cut };
            kept.drain(..cut);
        }
    }
}
