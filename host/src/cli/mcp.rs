//! `ptc-host mcp`.

use std::{
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    process::ExitCode,
    sync::Arc,
};

use anyhow::Result;
use axum::{middleware::from_fn_with_state, serve::ListenerExt};
use serde_json::json;
use tokio::net::TcpListener;

use super::Global;
use crate::{
    auth::{self, Keys},
    config::ServeConfig,
    error::usage,
    mcp::server::{Offer, http, longest_message, stdio},
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Serve streamable HTTP at /mcp on this address or loopback port, instead of stdio
    #[arg(long, value_name = "ADDR", value_parser = socket_address)]
    listen: Option<SocketAddr>,

    /// Ask HTTP callers for no key; only on a loopback address
    #[arg(long, requires = "listen")]
    no_auth: bool,

    /// Offer only run_program and search_tools, for a large catalog
    #[arg(long)]
    programs_only: bool,
}

/// Reads `HOST:PORT`, or a lone port as one on loopback.
pub(super) fn socket_address(text: &str) -> Result<SocketAddr, &'static str> {
    let on_loopback = text.parse().ok().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback
        .or_else(|| text.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6))
        .ok_or("expected an address and port, such as 127.0.0.1:8080")
}

pub(super) async fn main(args: Args, global: &Global) -> Result<ExitCode> {
    let config = global.load_config()?;
    let builder = global.builder()?;
    let offer = async { Ok(Offer::new(builder.build().await?, args.programs_only)) };
    let Some(address) = args.listen else {
        stdio::serve(offer, longest_message(&config)).await?;
        return Ok(ExitCode::SUCCESS);
    };

    check_exposure(address, args.no_auth, &config.serve)?;
    let listener = TcpListener::bind(address).await.map_err(|error| {
        usage(format!("cannot listen on {address}: {error}"), "choose another `--listen` address")
    })?;
    let address = listener.local_addr()?;
    let offer = offer.await?;
    let keys = match args.no_auth {
        true => None,
        false => Some(Arc::new(Keys::load(&config.serve, &offer.host.secrets).await?)),
    };
    let mut router = http::router(offer, address, |_| true);
    if let Some(keys) = keys {
        router = router.layer(from_fn_with_state(keys, auth::require));
    }

    let url = format!("http://{address}{}", http::PATH);
    if global.json {
        super::print(&json!({ "url": url }).to_string());
    }
    eprintln!("listening on {url}");
    if address.ip().is_unspecified() && config.serve.hosts.is_empty() {
        eprintln!("hint: list the names that other machines use for this one in `[serve] hosts`");
    }
    // Events are small writes, which would otherwise wait for the last one's acknowledgement.
    axum::serve(listener.tap_io(|stream| _ = stream.set_nodelay(true)), router).await?;
    Ok(ExitCode::SUCCESS)
}

fn check_exposure(address: SocketAddr, no_auth: bool, config: &ServeConfig) -> Result<()> {
    const ADD_KEY: &str = r#"add `NAME = { env = "VARIABLE" }` under `[serve.keys]`"#;
    if no_auth && !address.ip().is_loopback() {
        let cause = format!("`--no-auth` would open every tool to whoever can reach {address}");
        return Err(usage(cause, format!("listen on 127.0.0.1, or drop the flag and {ADD_KEY}")));
    }
    if !no_auth && config.keys.is_empty() {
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
