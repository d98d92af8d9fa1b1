//! Sends a request through `wasi:http`.

use std::io::{self, Read, Write};

use wasip2::{
    http::{
        outgoing_handler,
        types::{
            ErrorCode, Fields, IncomingBody, Method, OutgoingBody, OutgoingRequest, Scheme,
            http_error_code,
        },
    },
    io::streams::{InputStream, StreamError},
};

use super::{Request, Response};
use crate::Result;

/// For steps that fail only when they are done twice.
const TAKEN: &str = "the host withheld a part of the exchange";

pub(super) fn open(request: &Request) -> Result<Response<Box<dyn Read>>> {
    let head = head(request)?;
    let body = head.body().map_err(|()| TAKEN)?;
    let pending = outgoing_handler::handle(head, None).map_err(explain)?;
    // A refusal or an early answer also breaks the upload, and says more than that does.
    let uploaded = upload(body, &request.body);
    pending.subscribe().block();
    let response = pending.get().and_then(Result::ok).ok_or(TAKEN)?.map_err(explain)?;
    let status = response.status();
    if status < 300 {
        uploaded?;
    }
    let headers = response.headers().entries().into_iter();
    let headers = headers.map(|(name, value)| (name, String::from_utf8_lossy(&value).into()));
    let body = response.consume().map_err(|()| TAKEN)?;
    let download = Download { stream: body.stream().map_err(|()| TAKEN)?, _body: body };
    Ok(Response { status, headers: headers.collect(), body: Box::new(download) })
}

fn head(request: &Request) -> Result<OutgoingRequest> {
    let uri: ::http::Uri = request.url.parse()?;
    let scheme = match uri.scheme_str() {
        Some("http") => Scheme::Http,
        Some("https") => Scheme::Https,
        _ => crate::bail!("the URL must start with https:// or http://"),
    };
    let fields = Fields::new();
    for (name, value) in &request.headers {
        fields.append(name, value.as_bytes()).map_err(|why| format!("header `{name}`: {why}"))?;
    }
    // Without a length the body is sent in chunks, which some servers refuse.
    if !request.body.is_empty() || matches!(request.method.as_str(), "POST" | "PUT" | "PATCH") {
        fields.set("content-length", &[request.body.len().to_string().into()])?;
    }
    let head = OutgoingRequest::new(fields);
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    head.set_method(&method(&request.method)).map_err(|()| "that is not an HTTP method")?;
    head.set_scheme(Some(&scheme))
        .and(head.set_authority(uri.authority().map(|authority| authority.as_str())))
        .and(head.set_path_with_query(Some(&format!("{}{query}", uri.path()))))
        .map_err(|()| "that is not a valid URL")?;
    Ok(head)
}

fn method(name: &str) -> Method {
    match name {
        "GET" => Method::Get,
        "HEAD" => Method::Head,
        "POST" => Method::Post,
        "PUT" => Method::Put,
        "PATCH" => Method::Patch,
        "DELETE" => Method::Delete,
        other => Method::Other(other.to_owned()),
    }
}

fn upload(body: OutgoingBody, bytes: &[u8]) -> Result<()> {
    if !bytes.is_empty() {
        let mut stream = body.write().map_err(|()| TAKEN)?;
        stream.write_all(bytes)?;
        Write::flush(&mut stream)?;
    }
    Ok(OutgoingBody::finish(body, None).map_err(explain)?)
}

fn explain(code: ErrorCode) -> String {
    match code {
        ErrorCode::HttpRequestDenied => "this plugin is not granted that request".into(),
        ErrorCode::DestinationIpProhibited => "this plugin may not reach that address".into(),
        ErrorCode::DnsError(_) => "the host name was not found".into(),
        ErrorCode::ConnectionRefused => "the connection was refused".into(),
        ErrorCode::InternalError(Some(message)) => message,
        other => format!("{other:?}").replace("ErrorCode::", ""),
    }
}

/// The stream comes first, since it must be dropped before its body.
struct Download {
    stream: InputStream,
    _body: IncomingBody,
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A blocking read may give nothing before the end, which `Read` would take for the end.
        while !buffer.is_empty() {
            match self.stream.blocking_read(buffer.len() as u64) {
                Ok(chunk) if chunk.is_empty() => {}
                Ok(chunk) => return chunk.as_slice().read(buffer),
                Err(StreamError::Closed) => break,
                Err(StreamError::LastOperationFailed(error)) => {
                    let why = http_error_code(&error).map_or_else(|| error.to_string(), explain);
                    return Err(io::Error::other(format!("the response broke off: {why}")));
                }
            }
        }
        Ok(0)
    }
}
