//! Where a server is, and what it is given when we connect.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsString,
    path::Path,
    sync::Arc,
};

use anyhow::{Context, Result};
use http::{HeaderName, HeaderValue};
use rmcp::transport::{
    StreamableHttpClientTransport, common::client_side_sse::ExponentialBackoff,
    streamable_http_client::StreamableHttpClientTransportConfig,
};
use serde_json::{Value, json};
use url::Url;

use super::recast::Http;
use crate::{
    config::{McpSecret, McpServerConfig, TextOr},
    digest,
    error::usage,
    net::{self, Network},
    secret::{self, Secrets},
    text::one_line,
    tool::{Source, SourceKind},
};

/// Attempts to resume a broken stream, before its call counts as lost.
const MOST_RESUMPTIONS: usize = 2;
/// Dispatch already bounds how many calls run at once.
const MOST_REQUESTS: usize = 1024;

/// A server's configuration, checked.
pub(super) struct Endpoint {
    name: String,
    pub config: McpServerConfig,
    network: Network,
    secrets: Arc<Secrets>,
}

impl Endpoint {
    pub fn new(
        name: &str,
        config: &McpServerConfig,
        network: &Network,
        secrets: &Arc<Secrets>,
    ) -> Result<Self> {
        if let Some((fault, cure)) = mistake(config) {
            return Err(usage(format!("`[mcp.{name}]` {fault}"), cure));
        }
        let (network, secrets) = (network.clone(), secrets.clone());
        Ok(Self { name: name.into(), config: config.clone(), network, secrets })
    }

    /// Its digest covers all that says where its calls go, and no secret's value.
    pub fn source(&self) -> Source {
        let McpServerConfig { url, headers, command, cwd, env, inherit_env, .. } = &self.config;
        let values = headers.iter().chain(env).map(|(name, value)| match value {
            TextOr::Text(text) => (name, text.clone()),
            TextOr::Table(McpSecret { prefix, source }) => {
                (name, format!("{prefix}{}", secret::describe(source)))
            }
        });
        let cwd = cwd.canonicalize().ok().filter(|_| url.is_none());
        let cwd = cwd.as_deref().map(Path::to_string_lossy);
        let whole = json!([url, command, cwd, BTreeMap::from_iter(values), inherit_env]);
        let digest = digest::labelled(whole.to_string());
        Source { kind: SourceKind::Mcp, name: self.name.clone(), digest }
    }

    /// The error that stops the host when a server that it needs does not come up.
    pub fn unreachable(&self, error: &anyhow::Error) -> anyhow::Error {
        let name = &self.name;
        anyhow::anyhow!(
            "MCP server `{name}` cannot be reached: {}\n\
             hint: to go on without it, set `optional = true` in `[mcp.{name}]`",
            one_line(&format!("{error:#}")),
        )
    }

    /// A server may repeat what it was given.
    pub fn redact(&self, text: String) -> String {
        self.secrets.redactor().map(|redactor| redactor.text(&text).into_owned()).unwrap_or(text)
    }

    /// Only where a tool is described: calls go by its names and its schema's rules.
    pub fn redact_prose(&self, listed: &mut Value) {
        const PROSE: [&str; 5] = ["description", "title", "default", "examples", "$comment"];
        match listed {
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_prose(item)),
            Value::Object(fields) => {
                for (key, value) in fields {
                    if !PROSE.contains(&&**key) || value.is_object() {
                        self.redact_prose(value);
                    } else if let Some(redactor) = self.secrets.redactor() {
                        let clean = serde_json::from_str(&redactor.json(&value.to_string()));
                        *value = clean.unwrap_or_default();
                    }
                }
            }
            _ => {}
        }
    }

    /// Secrets are read for each connection, so that a new one has a fresh token.
    pub async fn http(&self, url: &Url) -> Result<StreamableHttpClientTransport<Http>> {
        let mut headers = HashMap::new();
        for (name, value) in &self.config.headers {
            let unfit = || format!("the header `{name}` holds characters that HTTP does not allow");
            let mut value = HeaderValue::try_from(self.reveal(value).await?).with_context(unfit)?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).with_context(unfit)?, value);
        }
        let mut resumption = ExponentialBackoff::default();
        resumption.max_times = Some(MOST_RESUMPTIONS);
        let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
            .custom_headers(headers)
            .max_concurrent_requests(MOST_REQUESTS);
        config.retry_config = Arc::new(resumption);
        Ok(StreamableHttpClientTransport::with_client(
            Http(self.network.client(url)?.build()?),
            config,
        ))
    }

    /// The whole environment of a server's process.
    pub async fn environment(&self) -> Result<Vec<(&str, OsString)>> {
        let inherited = self.config.inherit_env.iter();
        let mut variables: Vec<_> =
            inherited.filter_map(|name| Some((name.as_str(), std::env::var_os(name)?))).collect();
        for (name, value) in &self.config.env {
            variables.push((name, self.reveal(value).await?.into()));
        }
        Ok(variables)
    }

    async fn reveal(&self, value: &TextOr<McpSecret>) -> Result<String> {
        Ok(match value {
            TextOr::Text(text) => text.clone(),
            TextOr::Table(McpSecret { prefix, source }) => {
                format!("{prefix}{}", self.secrets.reveal(source).await?)
            }
        })
    }
}

/// What is wrong with a server's table, and the cure.
fn mistake(config: &McpServerConfig) -> Option<(&'static str, &'static str)> {
    let McpServerConfig { url, headers, command, env, inherit_env, tools, .. } = config;
    Some(match url {
        _ if url.is_some() != command.is_empty() => (
            "needs either `url` or `command`",
            r#"write one of `url = "https://…"` and `command = ["program", "argument"]`"#,
        ),
        _ if tools.is_empty() => (
            "does not say which tools to take, and a server is outside the sandbox",
            r#"name them, as in `tools = ["search", "read_*"]`, or take all with `tools = ["*"]`"#,
        ),
        None if !headers.is_empty() => ("has `headers` but no `url`", "give a command `env`"),
        Some(_) if !env.is_empty() || !inherit_env.is_empty() => {
            ("has `env` or `inherit_env` but no `command`", "give a server at a URL `headers`")
        }
        Some(url) if !matches!(url.scheme(), "http" | "https") => {
            ("has a `url` that is not HTTP", "use the server's streamable HTTP address")
        }
        Some(url) if url.scheme() == "http" && !net::is_loopback(url) && !config.allow_http => (
            "would send its calls and headers unencrypted",
            "use `https`, or set `allow_http = true` on a network that you trust",
        ),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_unless_allowed() {
        let accepts = |lines: &str| {
            mistake(&toml::from_str(&format!("tools = ['*']\n{lines}")).unwrap()).is_none()
        };
        assert!(accepts("url = 'http://127.0.0.1:1/mcp'"));
        assert!(accepts("url = 'https://example.com/mcp'"));
        assert!(!accepts("url = 'http://example.com/mcp'"));
        assert!(accepts("url = 'http://example.com/mcp'\nallow_http = true"));
    }
}
