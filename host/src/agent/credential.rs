//! Reads endpoints and credentials from the environment.
//!
//! A credential goes only to the endpoint that it belongs with: the one in its own variable, or,
//! where that is not set, its vendor's hosts.

use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use http::{HeaderMap, HeaderValue};

use crate::{
    config::{ModelConfig, SecretSource, Vendor},
    error::usage,
    responses::{Authorize, Endpoint},
    secret::{self, Secrets},
};

const ENTRA_SCOPE: &str = "https://ai.azure.com/.default";

/// The variables that go with one kind of service.
pub(super) struct Family {
    pub vendor: Vendor,
    endpoints: &'static [&'static str],
    models: &'static [&'static str],
}

/// The first with an endpoint set is used.
const FAMILIES: &[Family] = &[
    Family {
        vendor: Vendor::Azure,
        endpoints: &["AZURE_OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT"],
        models: &["AZURE_OPENAI_DEPLOYMENT", "AZURE_OPENAI_MODEL"],
    },
    Family {
        vendor: Vendor::Azure,
        endpoints: &["AZURE_AI_PROJECT_ENDPOINT", "FOUNDRY_PROJECT_ENDPOINT"],
        models: &["AZURE_AI_MODEL_DEPLOYMENT_NAME", "FOUNDRY_MODEL"],
    },
    Family { vendor: Vendor::OpenAi, endpoints: &["OPENAI_BASE_URL"], models: &["OPENAI_MODEL"] },
];

/// Each key's variable, in order of preference, and its vendor.
const KEYS: &[(&str, Vendor)] = &[
    ("AZURE_OPENAI_API_KEY", Vendor::Azure),
    ("AZURE_OPENAI_AD_TOKEN", Vendor::Azure),
    ("AZURE_OPENAI_AUTH_TOKEN", Vendor::Azure),
    ("OPENAI_API_KEY", Vendor::OpenAi),
];

/// Looks up a variable. An empty one is not set.
#[derive(Clone, Copy)]
pub(super) struct Environment<'a>(pub &'a dyn Fn(&str) -> Option<String>);

impl Environment<'_> {
    fn get(self, name: &str) -> Option<String> {
        self.0(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub fn endpoint(self) -> Option<String> {
        let named = FAMILIES.iter().flat_map(|family| family.endpoints).find_map(|v| self.get(v));
        named.or_else(|| self.get("OPENAI_API_KEY").map(|_| "https://api.openai.com".into()))
    }

    /// The endpoints that a family's variables name.
    fn endpoints(self, family: &Family) -> impl Iterator<Item = Endpoint> {
        let texts = family.endpoints.iter().filter_map(move |name| self.get(name));
        texts.filter_map(|text| Endpoint::parse(&text, false).ok())
    }

    /// The family whose variables name this endpoint.
    pub fn family(self, endpoint: &Endpoint) -> Option<&'static Family> {
        let names =
            |family: &&Family| self.endpoints(family).any(|e| e.shares_credentials(endpoint));
        FAMILIES.iter().find(names)
    }

    pub fn model(self, endpoint: &Endpoint) -> Option<String> {
        let of_vendor = FAMILIES.iter().filter(|family| Some(family.vendor) == endpoint.vendor());
        let families = self.family(endpoint).into_iter().chain(of_vendor).chain(FAMILIES);
        families.flat_map(|family| family.models).find_map(|name| self.get(name))
    }

    /// Whether the vendor's keys are for this endpoint: that of its first family that has one.
    fn belongs(self, vendor: Vendor, endpoint: &Endpoint) -> bool {
        let families = FAMILIES.iter().filter(|family| family.vendor == vendor);
        let mut named = families.map(|family| Vec::from_iter(self.endpoints(family)));
        match named.find(|endpoints| !endpoints.is_empty()) {
            Some(own) => own.iter().any(|own| own.shares_credentials(endpoint)),
            None => endpoint.vendor() == Some(vendor),
        }
    }

    /// The secret for `endpoint`, and the header that carries it.
    fn secret(
        self,
        endpoint: &Endpoint,
        config: &ModelConfig,
    ) -> Option<(SecretSource, &'static str)> {
        let azure = endpoint.vendor() == Some(Vendor::Azure)
            || self.family(endpoint).is_some_and(|family| family.vendor == Vendor::Azure);
        let configured = config.endpoint.as_ref().is_none_or(|own| {
            Endpoint::parse(own, false).is_ok_and(|own| own.shares_credentials(endpoint))
        });
        if let Some(key) = config.key.clone().filter(|_| configured) {
            let token = matches!(key, SecretSource::Entra(_));
            let azure = azure || config.vendor == Some(Vendor::Azure);
            return Some((key, if azure && !token { "api-key" } else { "authorization" }));
        }
        let usable = |(name, vendor): &&(&str, Vendor)| {
            self.get(name).is_some() && self.belongs(*vendor, endpoint)
        };
        if let Some((name, _)) = KEYS.iter().find(usable) {
            let header = if *name == "AZURE_OPENAI_API_KEY" { "api-key" } else { "authorization" };
            return Some((SecretSource::Env((*name).into()), header));
        }
        azure.then(|| (SecretSource::Entra(ENTRA_SCOPE.into()), "authorization"))
    }
}

pub(super) struct Credential {
    secret: Option<(SecretSource, &'static str)>,
    /// OpenAI's organisation and project.
    labels: HeaderMap,
    for_project: bool,
    secrets: Arc<Secrets>,
}

impl Credential {
    pub fn new(
        endpoint: &Endpoint,
        config: &ModelConfig,
        environment: Environment,
        secrets: Arc<Secrets>,
    ) -> Result<Self> {
        let secret = environment.secret(endpoint, config);
        if secret.is_none() && endpoint.vendor().is_some() {
            let cure = "set OPENAI_API_KEY (and no other OPENAI_BASE_URL), or `[model] key`";
            return Err(usage(format!("there is no key for {endpoint}"), cure));
        }
        let mut labels = HeaderMap::new();
        let named =
            [("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")];
        for (header, name) in named {
            let value =
                environment.get(name).filter(|_| environment.belongs(Vendor::OpenAi, endpoint));
            if let Some(value) = value {
                labels
                    .insert(header, value.parse().with_context(|| format!("{name} is not text"))?);
            }
        }
        Ok(Self { secret, labels, for_project: endpoint.is_project(), secrets })
    }
}

#[async_trait]
impl Authorize for Credential {
    async fn headers(&self) -> Result<HeaderMap> {
        let mut headers = self.labels.clone();
        if let Some((source, header)) = &self.secret {
            let secret = self.secrets.key(source).await?;
            let text = if *header == "api-key" { secret } else { format!("Bearer {secret}") };
            let mut value = HeaderValue::try_from(text).with_context(|| {
                format!("{} holds more than one line", secret::describe(source))
            })?;
            value.set_sensitive(true);
            headers.insert(*header, value);
        }
        Ok(headers)
    }

    async fn renew(&self) -> bool {
        let Some((SecretSource::Entra(scope), _)) = &self.secret else { return false };
        self.secrets.entra().forget(scope).await;
        true
    }

    fn describe(&self) -> String {
        match &self.secret {
            Some((source @ SecretSource::Entra(_), _)) => {
                format!("{}, through {}", secret::describe(source), self.secrets.entra().describe())
            }
            Some((source, "api-key")) if self.for_project => format!(
                "{}; if the Foundry project takes no key, unset it to use Entra ID",
                secret::describe(source)
            ),
            Some((source, _)) => secret::describe(source),
            None => "none; a key is sent only to the endpoint in OPENAI_BASE_URL or \
                     AZURE_OPENAI_ENDPOINT, or as `[model] key`"
                .into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret_for(endpoint: &str, variables: &[(&str, &str)]) -> Option<String> {
        let get =
            |name: &str| variables.iter().find(|(n, _)| *n == name).map(|(_, v)| (*v).to_owned());
        let endpoint = Endpoint::parse(endpoint, false).unwrap();
        Environment(&get).secret(&endpoint, &ModelConfig::default()).map(|(source, _)| match source
        {
            SecretSource::Env(name) => name,
            _ => "entra".into(),
        })
    }

    #[test]
    fn a_key_alone_goes_only_to_its_vendor() {
        let keys = [("OPENAI_API_KEY", "a"), ("AZURE_OPENAI_API_KEY", "b")];
        assert_eq!(secret_for("api.openai.com", &keys).unwrap(), "OPENAI_API_KEY");
        assert_eq!(secret_for("r.openai.azure.com", &keys).unwrap(), "AZURE_OPENAI_API_KEY");
        assert_eq!(secret_for("r.openai.azure.com", &keys[..1]).unwrap(), "entra");
        assert_eq!(secret_for("example.com", &keys), None);
    }

    #[test]
    fn a_key_with_an_endpoint_goes_only_there() {
        let variables = [
            ("OPENAI_API_KEY", "a"),
            ("OPENAI_BASE_URL", "https://example.com/v1"),
            ("AZURE_OPENAI_API_KEY", "b"),
            ("AZURE_OPENAI_ENDPOINT", "https://r.openai.azure.com"),
            ("FOUNDRY_PROJECT_ENDPOINT", "https://other.services.ai.azure.com/api/projects/p"),
        ];
        let secret = |endpoint| secret_for(endpoint, &variables);
        assert_eq!(secret("example.com").unwrap(), "OPENAI_API_KEY");
        assert_eq!(secret("r.services.ai.azure.com").unwrap(), "AZURE_OPENAI_API_KEY");
        assert_eq!(secret("other.openai.azure.com").unwrap(), "entra");
        assert_eq!((secret("example.com:8443"), secret("api.openai.com")), (None, None));
    }
}
