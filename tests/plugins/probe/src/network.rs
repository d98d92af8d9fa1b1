//! Tools that try the network.

use std::{collections::BTreeMap, io::Read};

use ptc_tool::{Result, http::Request, tool};
use schemars::JsonSchema;
use serde::Serialize;
use wasip2::sockets::{
    instance_network::instance_network,
    network::{IpAddressFamily, IpSocketAddress, Ipv4SocketAddress},
    tcp_create_socket::create_tcp_socket,
};

use crate::{DONE, Done};

#[derive(Default, Serialize, JsonSchema)]
struct Answer {
    status: u16,
    headers: BTreeMap<String, String>,
    body: String,
}

/// Sends a request `repeat` times and returns the last answer. It follows no redirect.
#[tool]
fn http(
    url: &str,
    method: Option<&str>,
    body: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    repeat: Option<u32>,
) -> Result<Answer> {
    let mut request = Request::new(method.unwrap_or("GET"), url).body(body.unwrap_or_default());
    request.headers.extend(headers.unwrap_or_default());
    let mut answer = Answer::default();
    for _ in 0..repeat.unwrap_or(1) {
        let (mut response, mut body) = (request.open()?, Vec::new());
        response.body.read_to_end(&mut body)?;
        answer = Answer {
            status: response.status,
            headers: response.headers.into_iter().collect(),
            body: String::from_utf8_lossy(&body).into(),
        };
    }
    Ok(answer)
}

/// Opens a TCP connection to a port on loopback.
#[tool(name = "socket")]
fn open_socket(port: u16) -> Result<Done> {
    let address = IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address: (127, 0, 0, 1) });
    let socket = create_tcp_socket(IpAddressFamily::Ipv4)?;
    socket.start_connect(&instance_network(), address)?;
    socket.subscribe().block();
    socket.finish_connect()?;
    Ok(DONE)
}

/// Gives the status of `/` at a port on loopback, if it comes within `ms`.
#[tool]
fn impatient(port: u16, ms: u64) -> Result<u16> {
    use wasip2::http::{outgoing_handler::handle, types::*};
    let (request, options) = (OutgoingRequest::new(Fields::new()), RequestOptions::new());
    request
        .set_scheme(Some(&Scheme::Http))
        .and(request.set_authority(Some(&format!("127.0.0.1:{port}"))))
        .and(request.set_path_with_query(Some("/")))
        .and(options.set_first_byte_timeout(Some(ms * 1_000_000)))
        .map_err(|()| "the host refused a part of the request")?;
    let pending = handle(request, Some(options))?;
    pending.subscribe().block();
    Ok(pending.get().and_then(|got| got.ok()).ok_or("there is no answer")??.status())
}
