//! `ptc-host new`: a plugin project that already builds and passes its test.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use serde_json::json;

use super::{Global, print};
use crate::{
    authoring::{Language, Project},
    text::harmless,
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The folder to make, which also names the plugin
    name: PathBuf,
    /// The language to write it in
    #[arg(long, value_name = "LANGUAGE", default_value = "rust")]
    lang: Language,
}

pub(super) async fn main(Args { name, lang }: Args, global: &Global) -> Result<ExitCode> {
    let project = Project::create(&name, lang)?;
    let (folder, tool) = (name.to_string_lossy(), project.sample_tool());
    let steps = [
        lang.install_command().into(),
        lang.test_command().into(),
        "ptc-host build".into(),
        format!(
            r#"ptc-host call --tools {} {tool} '{{"name": "Ada"}}'"#,
            project.plugin_file_name()
        ),
    ];
    print(&harmless(&match global.json {
        true => json!({"path": folder, "language": lang, "tool": tool, "next": steps}).to_string(),
        false => format!("Made {folder}. In that folder, run:\n\n  {}", steps.join("\n  ")),
    }));
    Ok(ExitCode::SUCCESS)
}
