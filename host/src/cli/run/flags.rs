//! The flags of the commands that talk to a model.

use std::path::PathBuf;

use anyhow::Result;

use crate::{Model, ModelOptions, ProgramMode, Settings, agent::read_schema};

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub(in crate::cli) struct TargetArgs {
    /// The Responses service: an Azure resource, a Foundry project, OpenAI or a local server
    #[arg(long, value_name = "URL")]
    pub endpoint: Option<String>,
    /// The model, or on Azure the deployment
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// Where the model's programs run [default: auto]
    #[arg(long, value_name = "MODE")]
    pub programs: Option<ProgramMode>,
}

impl TargetArgs {
    pub fn options(&self) -> ModelOptions {
        let (endpoint, name) = (self.endpoint.clone(), self.model.clone());
        ModelOptions { endpoint, name, programs: self.programs, ..ModelOptions::default() }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub(in crate::cli) struct ModelArgs {
    #[command(flatten)]
    target: TargetArgs,
    /// Send only new items, over the service's WebSocket mode, where it has one
    #[arg(long)]
    pub websocket: bool,
    /// Save the model's side of the run
    #[arg(long, value_name = "FILE", conflicts_with = "replay")]
    pub record: Option<PathBuf>,
    /// Play back the model's side; the tools really run, and their outputs must match
    #[arg(long, value_name = "FILE")]
    pub replay: Option<PathBuf>,
}

impl ModelArgs {
    pub fn open(&self) -> Result<Model> {
        Model::new(ModelOptions {
            websocket: self.websocket,
            record: self.record.clone(),
            replay: self.replay.clone(),
            ..self.target.options()
        })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
pub(in crate::cli) struct SettingArgs {
    /// The system instructions
    #[arg(long, value_name = "TEXT")]
    instructions: Option<String>,
    /// How hard the model thinks, such as low, medium or high
    #[arg(long, value_name = "LEVEL")]
    reasoning_effort: Option<String>,
    /// The most tokens in one response, reasoning included
    #[arg(long, value_name = "N")]
    max_output_tokens: Option<u64>,
    /// A JSON Schema that the answer must fit
    #[arg(long, value_name = "FILE")]
    output_schema: Option<PathBuf>,
    /// The most responses that the model may write in this run
    #[arg(long, value_name = "N")]
    max_turns: Option<u64>,
    /// The most times that hosted programs may be resumed in this run
    #[arg(long, value_name = "N")]
    max_resumes: Option<u64>,
    /// The most tokens, in and out, in this run
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
}

impl SettingArgs {
    pub fn read(self) -> Result<Settings> {
        Ok(Settings {
            instructions: self.instructions,
            reasoning_effort: self.reasoning_effort,
            max_output_tokens: self.max_output_tokens,
            output_schema: self.output_schema.as_deref().map(read_schema).transpose()?,
            max_turns: self.max_turns,
            max_resumes: self.max_resumes,
            max_tokens: self.max_tokens,
            ..Settings::default()
        })
    }
}
