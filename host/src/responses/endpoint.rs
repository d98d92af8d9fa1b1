//! Finds the Responses route from an endpoint as people paste it.

use std::fmt;

use anyhow::Result;
use url::Url;

use crate::{config::Vendor, error::usage, net};

const AZURE_DOMAINS: &[&str] = &[
    ".openai.azure.com",
    ".services.ai.azure.com",
    ".cognitiveservices.azure.com",
    ".api.cognitive.microsoft.com",
    ".openai.azure.us",
    ".cognitiveservices.azure.us",
    ".openai.azure.cn",
];

/// Routes beside ours, which a pasted URL may end in.
const ROUTES: &[&str] =
    &["/responses", "/chat/completions", "/completions", "/embeddings", "/models"];

#[derive(Debug, Clone)]
pub(crate) struct Endpoint {
    /// The Responses route.
    pub url: Url,
    /// Named in the URL, by one of Azure's older routes.
    pub deployment: Option<String>,
}

impl Endpoint {
    /// `azure` says to expect Azure's routes, whatever the host is called.
    pub fn parse(text: &str, azure: bool) -> Result<Self> {
        let text = text.trim();
        let absolute = match Url::parse(&format!("http://{text}")) {
            _ if text.contains("://") => text.into(),
            Ok(local) if net::is_loopback(&local) => local.into(),
            _ => format!("https://{text}"),
        };
        let example = "write it like https://NAME.openai.azure.com or http://localhost:8080/v1";
        let url = Url::parse(&absolute).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| usage("the endpoint is not an HTTP URL", example))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(usage("the endpoint holds a password", "put it in `[model] key` instead"));
        }
        let azure = azure || vendor_of(&url) == Some(Vendor::Azure);
        let pasted = url.path().trim_end_matches('/').to_owned();
        let base = ROUTES.iter().find_map(|route| pasted.strip_suffix(route)).unwrap_or(&pasted);
        let dated = url.query_pairs().any(|(key, _)| key == "api-version");
        let (mut deployment, mut versioned) = (None, false);
        let base = if let Some((root, rest)) = base.split_once("/openai/deployments/") {
            deployment = rest.split('/').next().map(str::to_owned);
            format!("{root}/openai/v1")
        } else if is_agent_route(base) || dated && pasted.ends_with("/openai/responses") {
            versioned = true;
            base.to_owned()
        } else if base.ends_with("/v1") {
            let bare = azure && base == "/v1" && vendor_of(&url).is_some();
            if bare { "/openai/v1".into() } else { base.to_owned() }
        } else if azure || base == "/openai" || base.contains("/api/projects/") {
            format!("{}/openai/v1", base.trim_end_matches("/openai"))
        } else if pasted.is_empty() {
            "/v1".into()
        } else {
            base.to_owned()
        };
        // The v1 route refuses the dated versions of the older ones.
        let stale = |key: &str, value: &str| {
            key == "api-version"
                && !versioned
                && base.ends_with("/openai/v1")
                && value.contains('-')
        };
        let query: Vec<_> = url.query_pairs().into_owned().filter(|(k, v)| !stale(k, v)).collect();
        url.set_path(&format!("{base}/responses"));
        url.set_fragment(None);
        url.set_query(None);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        Ok(Self { url, deployment })
    }

    /// Whose host it is, by its name alone.
    pub fn vendor(&self) -> Option<Vendor> {
        vendor_of(&self.url)
    }

    pub fn is_project(&self) -> bool {
        self.url.path().starts_with("/api/projects/")
    }

    pub fn is_agent(&self) -> bool {
        is_agent_route(self.url.path())
    }

    /// Whether a credential for one is meant for the other. An Azure resource has several names.
    pub fn shares_credentials(&self, other: &Self) -> bool {
        let resource = |endpoint: &Self| {
            let host = endpoint.url.domain().filter(|_| endpoint.url.scheme() == "https")?;
            let mut aliases = AZURE_DOMAINS[..3].iter();
            aliases.find_map(|domain| host.strip_suffix(domain)).map(str::to_owned)
        };
        self.url.origin() == other.url.origin()
            || resource(self).is_some_and(|name| Some(name) == resource(other))
    }
}

/// Without the parts of the query that might be secret.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url[..url::Position::AfterPath])?;
        let version = self.url.query_pairs().find(|(key, _)| key == "api-version");
        version.map_or(Ok(()), |(key, value)| write!(f, "?{key}={value}"))
    }
}

fn is_agent_route(path: &str) -> bool {
    path.contains("/agents/") && path.contains("/protocols/openai")
}

fn vendor_of(url: &Url) -> Option<Vendor> {
    let host = url.domain().filter(|_| url.scheme() == "https")?;
    if host == "api.openai.com" || host.ends_with(".api.openai.com") {
        return Some(Vendor::OpenAi);
    }
    AZURE_DOMAINS.iter().any(|domain| host.ends_with(domain)).then_some(Vendor::Azure)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn endpoint(text: &str) -> Endpoint {
        Endpoint::parse(text, false).unwrap()
    }

    #[test]
    fn every_spelling_of_an_azure_endpoint_reaches_the_route() {
        let chat = "/openai/deployments/x/chat/completions?api-version=2024-10-21";
        for tail in ["", "/", "/openai", "/openai/", "/v1", "/openai/v1/", "/models", chat] {
            let found = endpoint(&format!(" r.openai.azure.com{tail}\n"));
            assert_eq!(found.url.as_str(), "https://r.openai.azure.com/openai/v1/responses");
            assert_eq!(found.deployment.as_deref(), (tail == chat).then_some("x"));
        }
    }

    #[test]
    fn other_endpoints_keep_their_own_paths() {
        let project = "https://r.services.ai.azure.com/api/projects/p";
        let agent = format!("{project}/agents/a/endpoint/protocols/openai");
        let older = "https://r.openai.azure.com/openai/responses?api-version=2025-04-01-preview";
        for (pasted, route) in [
            ("http://localhost:8080", "http://localhost:8080/v1/responses"),
            ("localhost:11434", "http://localhost:11434/v1/responses"),
            ("localhost.example.com", "https://localhost.example.com/v1/responses"),
            ("http://localhost/responses", "http://localhost/responses"),
            ("https://example.com/v1/chat/completions", "https://example.com/v1/responses"),
            ("https://example.com/v1/openai?t=1", "https://example.com/v1/openai/responses?t=1"),
            (project, &format!("{project}/openai/v1/responses")),
            (&format!("{agent}?api-version=v1"), &format!("{agent}/responses?api-version=v1")),
            (older, older),
        ] {
            assert_eq!(endpoint(pasted).url.as_str(), route);
            assert_eq!(endpoint(route).url.as_str(), route);
        }
    }

    #[test]
    fn a_lookalike_host_is_no_vendor() {
        assert_eq!(endpoint("https://api.openai.com").vendor(), Some(Vendor::OpenAi));
        assert_eq!(endpoint("https://r.openai.azure.com").vendor(), Some(Vendor::Azure));
        for text in [
            "https://api.openai.com.example.com",
            "https://notopenai.azure.com",
            "https://example.com/r.openai.azure.com",
            "http://api.openai.com",
        ] {
            assert_eq!(endpoint(text).vendor(), None, "{text}");
        }
        assert!(Endpoint::parse("https://api.openai.com@example.com", false).is_err());
    }
}
