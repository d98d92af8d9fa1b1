//! `ptc-host build`: runs a project's toolchain, and keeps the result only if it loads.

use std::{
    fs,
    path::{self, Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use serde_json::json;

use super::{
    Global,
    inspect::{inspect_scratch, tool_lines},
    print, print_error,
};
use crate::{authoring::Project, error::usage, oci::Lock, sandbox::Plugin, text::one_line};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The project's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// The `.wasm` file to write [default: in the project, named after its folder]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// First replace the project's copy of the SDK with this program's
    #[arg(long)]
    update_sdk: bool,
}

pub(super) async fn main(args: Args, global: &Global) -> Result<ExitCode> {
    let project = Project::open(&args.folder)?;
    let out = args.out.unwrap_or_else(|| args.folder.join(project.plugin_file_name()));
    ensure!(
        out.extension().is_some_and(|extension| extension == "wasm"),
        usage(format!("`{}` is not a plugin's file", out.display()), "end its name with `.wasm`")
    );
    if args.update_sdk {
        project.update_sdk()?;
    }
    let plugin = build(&project, &out).await?;
    for tool in plugin.tools().filter(|tool| tool.description.is_empty()) {
        print_error(&format!("warning: `{}` has no description for the model", tool.name));
    }
    let (path, bytes) = (out.to_string_lossy(), out.metadata()?.len());
    if global.json {
        let tools: Vec<_> = plugin.tools().map(|tool| &tool.name).collect();
        let built = json!({
            "path": path, "language": project.language, "bytes": bytes,
            "digest": plugin.source.digest, "tools": tools, "skipped": plugin.skipped(),
        });
        print(&one_line(&built.to_string()));
    } else {
        print(&one_line(&format!("Built {path} ({})", ByteSize(bytes).display().si())));
        tool_lines(&plugin).iter().for_each(|line| print(&one_line(&format!("  {line}"))));
    }
    Ok(ExitCode::SUCCESS)
}

/// A build that fails leaves the last good file in place, where a server may be using it.
async fn build(project: &Project, out: &Path) -> Result<Arc<Plugin>> {
    let unwritable = || format!("cannot write `{}`", out.display());
    let absolute = path::absolute(out)?;
    let (folder, name) = absolute.parent().zip(out.file_name()).with_context(unwritable)?;
    let is_pinned = Lock::read(folder)?.plugins.contains_key(&*name.to_string_lossy());
    let cure = "build to another file, or remove its entry from `ptc.lock`";
    ensure!(
        !is_pinned,
        usage(format!("`{}` is pinned to a published version", out.display()), cure)
    );
    fs::create_dir_all(folder).with_context(unwritable)?;
    let scratch = tempfile::tempdir_in(folder).with_context(unwritable)?;
    let staged = scratch.path().join(name);
    project.build(&staged).await?;
    let plugin = inspect_scratch(&staged, &out.to_string_lossy()).await?;
    fs::rename(&staged, out).with_context(unwritable)?;
    Ok(plugin)
}
