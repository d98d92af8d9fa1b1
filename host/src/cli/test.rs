//! `ptc-host test`.

use std::process::ExitCode;

use super::Global;

#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) async fn main(_args: Args, _global: &Global) -> anyhow::Result<ExitCode> {
    unimplemented!()
}
