//! The `--listen` flag.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};

use anyhow::Result;
use tokio::net::{TcpListener, TcpSocket};

use crate::error::usage;

pub(super) const ADD_KEY: &str = r#"add `NAME = { env = "VARIABLE" }` under `[serve.keys]`"#;

/// A connection that finds the queue full waits a second before it tries again.
const BACKLOG: u32 = 4096;

/// Reads `HOST:PORT`, or a lone port as one on loopback.
pub(super) fn socket_address(text: &str) -> Result<SocketAddr, &'static str> {
    let on_loopback = text.parse().ok().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback
        .or_else(|| text.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6))
        .ok_or("expected an address and port, such as 127.0.0.1:8080")
}

pub(super) fn bind(address: SocketAddr) -> Result<TcpListener> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    bind().map_err(|error| {
        usage(format!("cannot listen on {address}: {error}"), "choose another `--listen` address")
    })
}
