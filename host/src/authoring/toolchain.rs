//! Runs cargo, componentize-py or jco. Their own output goes to stderr.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::process::Command;

use super::{Language, Project};
use crate::error::usage;

const RUST_TARGET: &str = "wasm32-wasip2";

/// Enough for a small call. Growing memory costs the host two system calls, one of which
/// interrupts its other cores.
const FIRST_HEAP: &str = "-Clink-arg=--initial-heap=196608";

/// Where a project's own programs are, which come before those on `PATH`.
const LOCAL_PROGRAMS: [&str; 2] = [".venv/bin", "node_modules/.bin"];

impl Project {
    /// Builds the plugin into `output`, an absolute path.
    pub async fn build(&self, output: &Path) -> Result<()> {
        let command = match self.language {
            Language::Rust => return self.build_rust(output).await,
            Language::Python => self.componentize_py(),
            Language::Js => self.jco(),
        };
        let sdk = self.language.sdk_folder();
        ensure!(
            self.folder.join(sdk).is_dir(),
            usage(format!("the project has no `{sdk}` folder"), "build it with --update-sdk")
        );
        self.run(command?.arg("-o").arg(output).stdout(io::stderr())).await.map(drop)
    }

    fn componentize_py(&self) -> Result<Command> {
        let mut command = self.command("componentize-py")?;
        command.args(["--quiet", "--wit-path", "ptc_tool/wit", "--world", "plugin"]);
        command.args(["componentize", "ptc_tool._component"]);
        // It takes the packages that a plugin imports from there.
        let environment = self.folder.join(".venv");
        command.envs(environment.is_dir().then_some(("VIRTUAL_ENV", environment)));
        Ok(command)
    }

    fn jco(&self) -> Result<Command> {
        let mut command = self.command("jco")?;
        command.args(["componentize", "ptc-tool/component.js", "--bundle"]);
        command.args(["--wit", "ptc-tool/wit", "--world-name", "plugin"]);
        command.args(["--disable", "fetch-event"]);
        Ok(command)
    }

    async fn build_rust(&self, output: &Path) -> Result<()> {
        let mut rustc = self.command("rustc")?;
        let libraries = self.run(rustc.args(["--print", "target-libdir", "--target", RUST_TARGET]));
        ensure!(Path::new(libraries.await?.trim_end()).is_dir(), self.missing(RUST_TARGET));

        let mut cargo = self.command("cargo")?;
        cargo.args(["rustc", "--release", "--lib", "--target", RUST_TARGET]);
        cargo.args(["--message-format=json-render-diagnostics", "--", FIRST_HEAP]);
        let messages = self.run(&mut cargo).await?;
        let built = last_wasm_file(&messages).ok_or_else(|| {
            let cure = "set `crate-type = [\"cdylib\"]` under `[lib]` in Cargo.toml";
            usage("cargo built no `.wasm` file", cure)
        })?;
        fs::write(output, fs::read(built)?).map_err(Into::into)
    }

    fn command(&self, program: &str) -> Result<Command> {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let local = LOCAL_PROGRAMS.map(|folder| self.folder.join(folder));
        let path = env::join_paths(local.into_iter().chain(env::split_paths(&inherited)))?;
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("PATH", path).kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(Stdio::piped());
        Ok(command)
    }

    /// Gives what it printed, if its stdout is still piped.
    async fn run(&self, command: &mut Command) -> Result<String> {
        let program = command.as_std().get_program().display().to_string();
        let child = match command.spawn() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(self.missing(&program))?,
            child => child.with_context(|| format!("cannot run `{program}`"))?,
        };
        let ended = child.wait_with_output().await?;
        ensure!(ended.status.success(), "`{program}` failed ({}); see above", ended.status);
        Ok(String::from_utf8_lossy(&ended.stdout).into())
    }

    fn missing(&self, what: &str) -> anyhow::Error {
        let is_stale = self.folder.join(".venv/bin").join(what).is_file();
        let first = match self.language {
            _ if is_stale => "`.venv` was made in another folder; delete it, and ",
            Language::Rust if what != RUST_TARGET => "install Rust from https://rustup.rs, then ",
            _ => "",
        };
        let (folder, install) = (self.folder.display(), self.language.install_command());
        usage(format!("`{what}` is not installed"), format!("{first}in {folder}, run: {install}"))
    }
}

/// Cargo reports a package after its dependencies.
fn last_wasm_file(messages: &str) -> Option<PathBuf> {
    messages.lines().rev().find_map(|line| {
        let message: Value = serde_json::from_str(line).ok()?;
        let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
        files.find(|file| file.ends_with(".wasm")).map(PathBuf::from)
    })
}
