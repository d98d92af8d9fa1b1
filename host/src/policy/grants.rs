//! Everything that one plugin or server may touch.

use std::ops::Range;

use anyhow::{Result, ensure};
use http::{HeaderName, Method};
use url::Url;

use super::{
    folder::{FolderGrant, NarrowedFolder},
    origin::{Reach, UrlPattern, is_safe},
};
use crate::{
    config::{
        Config, Limits, LimitsConfig, McpServerConfig, PluginConfig, SecretConfig, SecretSource,
        TextOr,
    },
    error::usage,
    secret,
};

#[derive(Debug, Default)]
pub(crate) struct Grants {
    /// Each with its place in the configuration.
    pub(super) folders: Vec<(FolderGrant, Range<usize>)>,
    pub(super) http: Vec<HttpGrant>,
    pub env: Vec<(String, String)>,
    pub secrets: Vec<SecretGrant>,
    pub limits: Limits,
    /// Outside the sandbox, so that no grant binds it.
    unconfined: bool,
    trusted_with_private_data: bool,
}

#[derive(Debug)]
pub(super) struct HttpGrant {
    pub urls: UrlPattern,
    pub methods: Vec<Method>,
}

/// A header that the host adds to a guest's requests to one origin.
#[derive(Debug)]
pub(crate) struct SecretGrant {
    pub source: SecretSource,
    pub(super) to: UrlPattern,
    pub header: HeaderName,
    pub prefix: String,
}

impl SecretGrant {
    fn new(config: &Config, secret: &SecretConfig) -> Result<Self> {
        let fault = |cause: &str, cure: &str| config.error_at(secret.to.span(), cause, cure);
        let to = pattern(config, secret.to.get_ref(), secret.to.span())?;
        if to.is_wildcard() {
            return Err(fault(
                "a secret cannot go to a wildcard",
                "name the one host that it is for",
            ));
        }
        let header = secret.header.parse().map_err(|_| {
            let cause = format!("`{}` is not a header's name", secret.header);
            fault(
                &cause,
                "write it like `X-Api-Key`, and put any text before the value in `prefix`",
            )
        })?;
        Ok(Self { source: secret.source.clone(), to, header, prefix: secret.prefix.clone() })
    }

    pub fn is_for(&self, url: &Url) -> bool {
        self.to.reach(url).is_some()
    }
}

impl HttpGrant {
    fn new(
        config: &Config,
        origin: &str,
        methods: Option<&[String]>,
        span: Range<usize>,
    ) -> Result<Self> {
        let method = |name: &String| {
            let method = name.to_uppercase().parse::<Method>().ok();
            method.filter(|method| !matches!(method.as_str(), "CONNECT" | "*")).ok_or_else(|| {
                let cause = format!("`{name}` is not a method that can be granted");
                config.error_at(span.clone(), &cause, r#"list each one, as in `["GET", "POST"]`"#)
            })
        };
        let methods = match methods {
            Some(names) => names.iter().map(method).collect::<Result<_>>()?,
            None => vec![Method::GET, Method::HEAD],
        };
        Ok(Self { urls: pattern(config, origin, span)?, methods })
    }
}

fn pattern(config: &Config, written: &str, span: Range<usize>) -> Result<UrlPattern> {
    UrlPattern::parse(written).map_err(|why| {
        let cure = "write it like `https://api.example.com`, `https://example.com:8443/v1`, \
                    `https://*.example.com` or `https://*`";
        config.error_at(span, &format!("cannot grant `{written}`: {why}"), cure)
    })
}

fn own_limits(config: &Config, own: &LimitsConfig) -> Result<Limits> {
    if let Some(concurrency) = &own.concurrency {
        let cause = "`concurrency` is for the whole host, not for one plugin or server";
        return Err(config.error_at(concurrency.span(), cause, "move it to `[limits]`"));
    }
    Ok(own.over(config.limits.resolved()))
}

impl Grants {
    /// For a plugin that the configuration does not name.
    pub fn nothing(config: &Config) -> Self {
        Self { limits: config.limits.resolved(), ..Self::default() }
    }

    pub fn of_server(config: &Config, server: &McpServerConfig) -> Result<Self> {
        let cause = "an MCP server is outside the sandbox, where some of its `limits` cannot hold";
        let cure = "keep only `timeout`, `arguments` and `output`";
        ensure!(!server.limits.needs_sandbox(), usage(cause, cure));
        let limits = own_limits(config, &server.limits)?;
        let trusted_with_private_data = server.trust_with_private_data;
        Ok(Self { unconfined: true, trusted_with_private_data, limits, ..Self::default() })
    }

    pub fn of_plugin(config: &Config, plugin: &PluginConfig) -> Result<Self> {
        let mut grants = Self {
            limits: own_limits(config, &plugin.limits)?,
            trusted_with_private_data: plugin.trust_with_private_data,
            ..Self::default()
        };
        for dir in &plugin.dirs {
            let fault = |cause: &str, cure: &str| config.error_at(dir.span(), cause, cure);
            let folder =
                FolderGrant::new(dir.get_ref()).map_err(|(why, cure)| fault(&why, cure))?;
            if grants.folders.iter().any(|(other, _)| other.at == folder.at) {
                let cause = format!("two folders are at `{}`", folder.at);
                return Err(fault(&cause, "give each its own `at`"));
            }
            grants.folders.push((folder, dir.span()));
        }
        for entry in &plugin.http {
            let (origin, methods) = match entry.get_ref() {
                TextOr::Text(origin) => (origin, None),
                TextOr::Table(table) => (&table.origin, table.methods.as_deref()),
            };
            grants.http.push(HttpGrant::new(config, origin, methods, entry.span())?);
        }
        for (name, value) in &plugin.env {
            let value = match value {
                TextOr::Text(text) => Some(text.clone()),
                TextOr::Table(variable) => std::env::var(&variable.env).ok(),
            };
            grants.env.extend(value.map(|value| (name.clone(), value)));
        }
        for secret in &plugin.secrets {
            let grant = SecretGrant::new(config, secret)?;
            let is_for = |url: Url| grants.http.iter().any(|http| http.urls.has_origin_of(&url));
            if !secret.to.get_ref().parse().is_ok_and(is_for) {
                let cause = format!("this secret could never be sent: `http` lacks `{}`", grant.to);
                return Err(config.error_at(secret.to.span(), &cause, "add it, spelt the same"));
            }
            grants.secrets.push(grant);
        }
        // Of two for one header, the later is sent.
        grants.secrets.sort_by_key(|grant| grant.to.path().len());
        Ok(grants)
    }

    /// None if no grant covers the request.
    pub fn reach(&self, method: &Method, url: &Url) -> Option<Reach> {
        let for_method = self.http.iter().filter(|grant| grant.methods.contains(method));
        for_method.filter_map(|grant| grant.urls.reach(url)).max()
    }

    pub fn can_change_something(&self) -> bool {
        self.unconfined
            || self.folders.iter().any(|(folder, _)| folder.write)
            || self.http.iter().flat_map(|grant| &grant.methods).any(|m| !is_safe(m.as_str()))
    }

    pub fn is_networked(&self) -> bool {
        self.unconfined || !self.http.is_empty()
    }

    pub fn is_private_source(&self) -> bool {
        self.unconfined || self.holds_private_data()
    }

    pub(super) fn holds_private_data(&self) -> bool {
        !self.folders.is_empty() || !self.secrets.is_empty()
    }

    /// Whether it can reach any host, and the operator has not trusted it with private data.
    pub(super) fn could_leak(&self) -> bool {
        let reaches_any = self.unconfined || self.http.iter().any(|g| g.urls.matches_any_host());
        reaches_any && !self.trusted_with_private_data
    }

    /// For a person, a line each.
    pub fn describe(&self) -> Vec<String> {
        self.describe_with(self.folders.iter().map(|(folder, _)| folder.to_string()))
    }

    /// As [`Self::describe`], for one call.
    pub(super) fn describe_narrowed(&self, folders: &[NarrowedFolder]) -> Vec<String> {
        self.describe_with(folders.iter().map(ToString::to_string))
    }

    fn describe_with(&self, folders: impl Iterator<Item = String>) -> Vec<String> {
        if self.unconfined {
            return vec!["anything: it runs outside the sandbox".into()];
        }
        let http = self.http.iter().map(|grant| {
            let methods: Vec<_> = grant.methods.iter().map(Method::as_str).collect();
            format!("{} {}", methods.join(", "), grant.urls)
        });
        let env = self.env.iter().map(|(name, _)| format!("the value {name}"));
        let secrets = self.secrets.iter().map(|grant| {
            format!("{} sent to {} as {}", secret::describe(&grant.source), grant.to, grant.header)
        });
        folders.chain(http).chain(env).chain(secrets).collect()
    }
}
