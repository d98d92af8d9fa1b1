//! HTTP requests, which the host sends if the operator has granted the origin.
//!
//! ```no_run
//! # fn rate() -> ptc_tool::Result<f64> {
//! let rate: f64 = ptc_tool::http::get("https://api.example.com/rate")?.json()?;
//! # Ok(rate) }
//! ```

#[cfg(target_os = "wasi")]
mod wasi;

use std::io::Read;

use serde::{Serialize, de::DeserializeOwned};
#[cfg(target_os = "wasi")]
use wasi::open;

#[cfg(not(target_os = "wasi"))]
use crate::testing::open;
use crate::{Result, bail};

/// How much of a failed response's body is quoted in the error.
const QUOTED_BYTES: u64 = 500;

/// Gets `url`. A status other than 2xx is an error.
pub fn get(url: &str) -> Result<Response> {
    Request::new("GET", url).send()
}

/// Posts `body` to `url` as JSON. A status other than 2xx is an error.
pub fn post(url: &str, body: &impl Serialize) -> Result<Response> {
    Request::new("POST", url).json(body)?.send()
}

/// A request that has not been sent.
#[derive(Debug, Clone)]
pub struct Request {
    /// Such as `GET`.
    pub method: String,
    /// With its query.
    pub url: String,
    /// Names and values.
    pub headers: Vec<(String, String)>,
    /// Empty if there is none.
    pub body: Vec<u8>,
}

impl Request {
    /// A request with no headers and no body.
    pub fn new(method: &str, url: &str) -> Self {
        let url = url.split_once('#').map_or(url, |(url, _fragment)| url).to_owned();
        Self { method: method.to_owned(), url, headers: Vec::new(), body: Vec::new() }
    }

    /// Adds a query parameter, escaped so that any text stays one value.
    #[must_use]
    pub fn query(mut self, name: &str, value: &str) -> Self {
        let mut pair = form_urlencoded::Serializer::new(String::new());
        self.url.push(if self.url.contains('?') { '&' } else { '?' });
        self.url.push_str(&pair.append_pair(name, value).finish());
        self
    }

    /// Adds a header.
    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Sets the body.
    #[must_use]
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Sets a JSON body and its content type.
    pub fn json(self, body: &impl Serialize) -> Result<Self> {
        Ok(self.header("content-type", "application/json").body(serde_json::to_vec(body)?))
    }

    /// Sends it and reads the whole answer. A status other than 2xx is an error.
    pub fn send(&self) -> Result<Response> {
        let mut response = self.open()?;
        let (status, mut body) = (response.status, Vec::new());
        if (200..300).contains(&status) {
            response.body.read_to_end(&mut body)?;
            return Ok(Response { status, headers: response.headers, body });
        }
        if let Some(location) = response.header("location") {
            bail!("{} answered {status}, pointing to {}", self.label(), without_query(location));
        }
        response.body.take(QUOTED_BYTES).read_to_end(&mut body)?;
        bail!("{} answered {status}: {}", self.label(), String::from_utf8_lossy(&body).trim())
    }

    /// Sends it and gives the answer whatever its status, with the body still to be read.
    pub fn open(&self) -> Result<Response<Box<dyn Read>>> {
        open(self).map_err(|error| format!("{}: {error}", self.label()).into())
    }

    fn label(&self) -> String {
        format!("{} {}", self.method, without_query(&self.url))
    }
}

/// A query may hold a key that the model must not read.
fn without_query(url: &str) -> &str {
    url.split('?').next().unwrap_or_default()
}

/// A server's answer. Redirects are not followed.
#[derive(Debug, Clone)]
pub struct Response<Body = Vec<u8>> {
    /// Such as 200.
    pub status: u16,
    /// Names and values.
    pub headers: Vec<(String, String)>,
    /// The bytes, or a reader of them.
    pub body: Body,
}

impl<Body> Response<Body> {
    /// The first header of this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }
}

impl Response {
    /// A response with no headers, for tests.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    /// The body as UTF-8 text.
    pub fn text(self) -> Result<String> {
        String::from_utf8(self.body).map_err(|_| "the response is not UTF-8 text".into())
    }

    /// The body, read as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body)
            .map_err(|error| format!("the response is not the expected JSON: {error}").into())
    }
}
