//! Gets a body, following redirects one request at a time so that the host checks every hop.

use std::io::Read;

use mime::Mime;
use ptc_tool::{
    Result, ToolError, bail,
    http::{Request, Response},
};
use url::Url;

const MOST_REDIRECTS: usize = 10;
/// Parsing a page of this size takes much of the default memory limit.
const LARGEST_BODY_MIB: u64 = 10;
const ACCEPT: &str = "text/markdown, text/html, application/json, text/*;q=0.9, */*;q=0.5";
const USER_AGENT: &str = concat!("ptc-host-fetch/", env!("CARGO_PKG_VERSION"));

pub struct Download {
    pub url: Url,
    pub status: u16,
    pub content_type: Option<Mime>,
    pub body: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Html,
    Json,
    Text,
}

impl Download {
    pub fn get(url: &str) -> Result<Self> {
        let mut url = Url::parse(url).map_err(|why| {
            ToolError::invalid_arguments(format!("give a URL such as https://example.com/: {why}"))
        })?;
        for _ in 0..=MOST_REDIRECTS {
            let request = Request::new("GET", url.as_str());
            let response =
                request.header("accept", ACCEPT).header("user-agent", USER_AGENT).open()?;
            match (response.status, response.header("location")) {
                (301..=303 | 307 | 308, Some(location)) => {
                    let next = url.join(location);
                    url = next.map_err(|why| format!("{url} redirects to no valid URL: {why}"))?;
                }
                _ => return Self::read(url, response),
            }
        }
        bail!("gave up after {MOST_REDIRECTS} redirects, the last to {url}")
    }

    fn read(url: Url, response: Response<Box<dyn Read>>) -> Result<Self> {
        if let Some(coding) = response.header("content-encoding").filter(|it| *it != "identity") {
            bail!("{url} is compressed with {coding}, which was not asked for");
        }
        let content_type = response.header("content-type").and_then(|it| it.trim().parse().ok());
        let (largest, mut body) = (LARGEST_BODY_MIB << 20, Vec::new());
        if response.body.take(largest + 1).read_to_end(&mut body)? as u64 > largest {
            bail!("{url} is larger than {LARGEST_BODY_MIB} MiB, the most that `fetch` reads");
        }
        Ok(Self { url, status: response.status, content_type, body })
    }

    pub fn media_type(&self) -> &str {
        self.content_type.as_ref().map_or("", Mime::essence_str)
    }

    pub fn format(&self) -> Format {
        match self.media_type() {
            "text/html" | "application/xhtml+xml" => Format::Html,
            "" if self.body.trim_ascii_start().starts_with(b"<") => Format::Html,
            "" => Format::Json,
            other if other.ends_with("json") => Format::Json,
            _ => Format::Text,
        }
    }
}
