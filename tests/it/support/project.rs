//! A scratch folder in which the real binary runs with a scrubbed environment.

use std::{
    ffi::{OsStr, OsString},
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

/// A path in this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path among the outside files. Tests that use them are `#[ignore]`d, and run by `.ci/run`.
pub fn shared(path: &str) -> PathBuf {
    let folder = std::env::var_os("PTC_SHARED").expect("PTC_SHARED names the outside files");
    Path::new(&folder).join(path)
}

/// A project with the test plugin. `more` starts inside the plugin's table.
pub fn probe(more: &str) -> Project {
    configure(Project::new(), more)
}

/// Gives `project` the configuration of [`probe`] in place of its own.
pub fn configure(project: Project, more: &str) -> Project {
    project.config(&format!("[plugins.probe]\nfrom = '$REPO/tests/plugins/probe.wasm'\n{more}"))
}

pub struct Project {
    root: TempDir,
    env: Vec<(OsString, OsString)>,
}

impl Project {
    pub fn new() -> Self {
        let root = TempDir::new().unwrap();
        fs::create_dir(root.path().join("work")).unwrap();
        // Tests share compiled code, or each would compile its plugins again.
        let env = vec![
            ("XDG_CACHE_HOME".into(), env!("CARGO_TARGET_TMPDIR").into()),
            ("HOME".into(), root.path().join("home").into()),
            ("PATH".into(), std::env::var_os("PATH").unwrap_or_default()),
        ];
        Self { root, env }
    }

    /// A path in the folder that commands start in.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    pub fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.write(name, contents);
        self
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Writes `ptc.toml`, which every command is then given. `$REPO` stands for this repository.
    pub fn config(self, toml: &str) -> Self {
        self.file("ptc.toml", toml.replace("$REPO", env!("CARGO_MANIFEST_DIR")))
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ptc-host"));
        command.current_dir(self.path("")).env_clear().envs(self.env.iter().cloned());
        if self.path("ptc.toml").exists() && !args.contains(&"--config") {
            command.args(["--config", "ptc.toml"]);
        }
        command.args(args).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    /// Runs a line of `sh`, in which `$0` is the binary.
    pub fn shell(&self, line: &str) -> Ran {
        let mut command = Command::new("sh");
        command.current_dir(self.path("")).env_clear().envs(self.env.iter().cloned());
        command.args(["-c", line, env!("CARGO_BIN_EXE_ptc-host")]).output().unwrap().into()
    }

    pub fn run_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let mut child = self.command(args).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// The JSON that `call` prints: a result, or `{"error", "code"}`.
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        self.run(&["call", tool, &arguments.to_string()]).json()
    }
}

/// Everything that the user saw.
#[derive(Debug)]
pub struct Ran {
    /// -1 if a signal ended it.
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            exit: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.exit, code, "{self:#?}");
        self
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "no {text:?}: {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}
