//! `ptc-host push`: publishes a plugin to an OCI registry.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{Global, inspect::inspect, print, progress::Progress};
use crate::{
    net::Network,
    oci::{self, Address, Registry},
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The `.wasm` file
    plugin: PathBuf,
    /// Such as `ghcr.io/acme/crm:1.0`
    #[arg(value_parser = Address::to_publish_at)]
    reference: Address,
}

pub(super) async fn main(
    Args { plugin: path, reference }: Args,
    global: &Global,
) -> Result<ExitCode> {
    let network = Network::new(&global.load_config()?.network)?;
    // What would not load for its users is not published, nor is a file named by mistake.
    let plugin = inspect(&path).await?;
    let digest = &plugin.source.digest;
    oci::check_pin(&path, digest)?;
    let push = async {
        let bytes = std::fs::read(&path)?;
        ensure!(
            crate::digest::labelled(&bytes) == *digest,
            "the file changed while it was checked"
        );
        let registry = Registry::new(reference.clone(), &network)?;
        Progress::new(format!("Uploading {reference}"), None).during(registry.push(bytes)).await
    };
    let manifest =
        push.await.with_context(|| format!("cannot push `{}` to `{reference}`", path.display()))?;

    let exact = reference.at(&manifest)?;
    let tools: Vec<_> = plugin.tools().map(|tool| tool.name.as_str()).collect();
    print(&if global.json {
        json!({"reference": reference, "manifest": manifest, "digest": digest, "tools": tools})
            .to_string()
    } else {
        format!(
            "Pushed {reference}\nTools: {}\nTo add exactly this version: ptc-host add {exact}",
            tools.join(", ")
        )
    });
    Ok(ExitCode::SUCCESS)
}
