//! `ptc-host serve`.

use std::{io, net::SocketAddr, process::ExitCode, sync::Arc};

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use super::{Global, listen, run::ModelArgs};
use crate::{
    auth::Authenticator,
    error::usage,
    server::{self, Gateway},
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The address to serve on, or a port on loopback
    #[arg(long, value_name = "ADDR", value_parser = listen::socket_address)]
    listen: SocketAddr,
    #[command(flatten)]
    model: ModelArgs,
}

pub(super) async fn main(args: Args, global: &Global) -> Result<ExitCode> {
    let cure = format!("{}, or set `[serve.oidc]`", listen::ADD_KEY);
    let knows_callers = global.load_config()?.serve.knows_callers();
    ensure!(knows_callers, usage("the server needs a way to know its callers", cure));
    let one_run = "`--record` holds one conversation, and a server has many";
    ensure!(args.model.record.is_none(), usage(one_run, "use it with `run`"));

    let lines = fmt::layer().json().flatten_event(true).with_target(false).with_writer(io::stderr);
    let own = Targets::new().with_target("ptc_host", Level::INFO);
    tracing_subscriber::registry().with(lines).with(own).init();

    let mut terminate = signal(SignalKind::terminate())?;
    let host = global.builder()?.listener(Arc::new(server::log)).build().await?;
    let callers = Authenticator::load(&host.config.serve, &host.secrets, &host.network).await?;
    let gateway = Gateway::new(host, args.model.open()?)?;
    let listener = listen::bind(args.listen)?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    if global.json {
        super::print(&json!({ "url": url }).to_string());
    }
    tracing::info!(url, "listening");
    gateway.serve(listener, callers, async move { _ = terminate.recv().await }).await?;
    Ok(ExitCode::SUCCESS)
}
