//! Where a plugin is in a registry.

use std::{fmt, str::FromStr};

use oci_client::Reference;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::net;

const FORM: &str = "write it as REGISTRY/NAME:TAG, in lower case, such as ghcr.io/acme/crm:1.0";

/// An OCI reference that names its registry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Address {
    pub(super) reference: Reference,
    pub(super) transport: Transport,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Transport {
    Https,
    LoopbackHttp,
    LoopbackHttps,
}

impl Address {
    pub(crate) fn to_publish_at(text: &str) -> Result<Self, String> {
        let address: Self = text.parse()?;
        match address.reference.digest() {
            Some(_) => Err(format!("a digest comes from what is pushed; {FORM}")),
            None => Ok(address),
        }
    }

    /// The last part of the repository's path.
    pub(crate) fn name(&self) -> &str {
        self.reference.repository().rsplit('/').next().unwrap_or_default()
    }

    /// Whether both are versions of one plugin.
    pub(crate) fn shares_repository_with(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.reference, &other.reference);
        (ours.registry(), ours.repository()) == (theirs.registry(), theirs.repository())
    }

    /// One manifest in the same repository, whatever becomes of its tags.
    pub(crate) fn at(&self, manifest: &str) -> anyhow::Result<Self> {
        let exact = Self { reference: self.reference.clone_with_digest(manifest.into()), ..*self };
        // Read back, since the digest is outside text on its way into a URL.
        exact.to_string().parse().map_err(anyhow::Error::msg)
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (scheme, rest) = text.split_once("://").unwrap_or(("oci", text));
        let reference: Reference = rest.parse().map_err(|error| format!("{error}; {FORM}"))?;
        // A bare name would mean Docker Hub, where anyone may have taken it.
        let named = rest.split_once('/').map(|(first, _)| first);
        if ![Some(reference.registry()), Some(reference.resolve_registry())].contains(&named) {
            return Err(format!("it names no registry; {FORM}"));
        }
        let url = Url::parse(&format!("https://{}", reference.registry()));
        let url = url.map_err(|error| format!("{error}; {FORM}"))?;
        let transport = match (scheme, net::is_loopback(&url)) {
            ("oci" | "https", false) => Transport::Https,
            ("oci" | "http", true) => Transport::LoopbackHttp,
            ("https", true) => Transport::LoopbackHttps,
            ("http", false) => return Err("plain http is only for loopback; drop `http://`".into()),
            _ => return Err(format!("its scheme is unknown; {FORM}")),
        };
        Ok(Self { reference, transport })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.transport == Transport::LoopbackHttps { "https://" } else { "" };
        write!(f, "{scheme}{}", self.reference)
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_is_reached_without_tls() {
        for (text, transport) in [
            ("registry.example/acme/crm:1", Some(Transport::Https)),
            ("oci://registry.example/crm", Some(Transport::Https)),
            ("localhost.example/crm", Some(Transport::Https)),
            ("127.0.0.1.example:5000/crm", Some(Transport::Https)),
            ("localhost:5000/crm", Some(Transport::LoopbackHttp)),
            ("http://127.0.0.1:5000/crm", Some(Transport::LoopbackHttp)),
            ("https://localhost:5000/crm", Some(Transport::LoopbackHttps)),
            ("http://registry.example/crm", None),
        ] {
            let address = text.parse::<Address>().ok();
            assert_eq!(address.as_ref().map(|address| address.transport), transport, "{text}");
            assert_eq!(address.as_ref().and_then(|a| a.to_string().parse().ok()), address);
        }
    }

    #[test]
    fn an_address_names_its_registry() {
        for text in ["crm", "acme/crm:1", "crm.wasm", "./crm.wasm", "docker.io", ""] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
        assert_eq!("docker.io/acme/crm".parse::<Address>().unwrap().name(), "crm");
    }
}
