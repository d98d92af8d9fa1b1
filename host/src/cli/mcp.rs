//! `ptc-host mcp`.

use std::{net::SocketAddr, process::ExitCode, sync::Arc};

use anyhow::Result;
use axum::{middleware::from_fn_with_state, serve::ListenerExt};
use serde_json::json;

use super::{
    Global,
    listen::{self, ADD_KEY},
};
use crate::{
    auth::{self, Authenticator, User},
    config::{ServeConfig, ServeLimits},
    error::usage,
    mcp::server::{Offer, http, longest_message, stdio},
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Serve streamable HTTP at /mcp on this address or loopback port, instead of stdio
    #[arg(long, value_name = "ADDR", value_parser = listen::socket_address)]
    listen: Option<SocketAddr>,

    /// Ask HTTP callers for no key; only on a loopback address
    #[arg(long, requires = "listen")]
    no_auth: bool,

    /// Offer only run_program and search_tools, for a large catalog
    #[arg(long)]
    programs_only: bool,
}

pub(super) async fn main(args: Args, global: &Global) -> Result<ExitCode> {
    let builder = global.builder()?;
    let config = builder.config.clone();
    let offer = async { Ok(Offer::new(builder.build().await?, args.programs_only)) };
    let Some(address) = args.listen else {
        stdio::serve(offer, longest_message(&config)).await?;
        return Ok(ExitCode::SUCCESS);
    };

    check_exposure(address, args.no_auth, &config.serve)?;
    let listener = listen::bind(address)?;
    let address = listener.local_addr()?;
    let offer = offer.await?;
    let host = offer.host.clone();
    let approves = |config: &ServeConfig, user: Option<&User>| {
        config.approvers.is_empty() || user.is_some_and(|it| config.is_approver(&it.0))
    };
    let mut router = http::router(offer.into(), address, approves);
    if !args.no_auth {
        let callers = Authenticator::load(&config.serve, &host.secrets, &host.network).await?;
        router = router.layer(from_fn_with_state(Arc::new(callers), auth::require));
    }
    let router = http::with_cors(router, &config.serve);

    let url = format!("http://{address}{}", http::PATH);
    if global.json {
        super::print(&json!({ "url": url }).to_string());
    }
    eprintln!("listening on {url}");
    if address.ip().is_unspecified() && config.serve.hosts.is_empty() {
        eprintln!("hint: list the names that other machines use for this one in `[serve] hosts`");
    }
    if config.serve.limits != ServeLimits::default() {
        eprintln!("warning: `[serve.limits]` holds only in `ptc-host serve`, which has `/mcp` too");
    }
    // Events are small writes, which would otherwise wait for the last one's acknowledgement.
    axum::serve(listener.tap_io(|stream| _ = stream.set_nodelay(true)), router).await?;
    Ok(ExitCode::SUCCESS)
}

fn check_exposure(address: SocketAddr, no_auth: bool, config: &ServeConfig) -> Result<()> {
    if no_auth && !address.ip().is_loopback() {
        let cause = format!("`--no-auth` would open every tool to whoever can reach {address}");
        return Err(usage(cause, format!("listen on 127.0.0.1, or drop the flag and {ADD_KEY}")));
    }
    if !no_auth && !config.knows_callers() {
        let cure = format!("{ADD_KEY}, or pass `--no-auth` with a loopback address");
        return Err(usage("serving HTTP needs a key, and none is configured", cure));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loopback_address_may_go_without_a_key() {
        let allowed = |address: &str, no_auth| {
            check_exposure(address.parse().unwrap(), no_auth, &ServeConfig::default()).is_ok()
        };
        assert!(allowed("127.0.0.1:80", true) && allowed("[::1]:80", true));
        for address in ["0.0.0.0:80", "[::]:80", "192.0.2.1:80"] {
            assert!(!allowed(address, true), "{address}");
        }
        assert!(!allowed("127.0.0.1:80", false));
    }
}
