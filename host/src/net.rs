//! HTTP clients that trust the same certificates, for the model, MCP and guests alike.

use std::{error::Error, sync::Arc};

use anyhow::Result;
use reqwest::{Certificate, ClientBuilder, redirect};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use url::{Host, Url};

use crate::{config::NetworkConfig, error::usage};

#[derive(Clone, Default)]
pub(crate) struct Network {
    extra_roots: Arc<[CertificateDer<'static>]>,
}

impl Network {
    pub fn new(config: &NetworkConfig) -> Result<Self> {
        let Some(file) = &config.ca_file else { return Ok(Self::default()) };
        let unusable = |why: String| {
            let cause = format!("cannot use `{}` as `ca_file`: {why}", file.display());
            usage(cause, "name a PEM file that holds one or more certificates")
        };
        let roots: Vec<_> = CertificateDer::pem_file_iter(file)
            .and_then(Iterator::collect)
            .map_err(|error| unusable(error.to_string()))?;
        if roots.is_empty() {
            return Err(unusable("it holds no certificate".into()));
        }
        Ok(Self { extra_roots: roots.into() })
    }

    /// The certificates of `ca_file`.
    pub fn extra_roots(&self) -> &[CertificateDer<'static>] {
        &self.extra_roots
    }

    /// A client for URLs of this one's scheme. It follows no redirect, which could carry a
    /// credential elsewhere.
    pub fn client(&self, url: &Url) -> Result<ClientBuilder> {
        let roots = self.extra_roots.iter().map(|der| Certificate::from_der(der));
        let roots = roots.collect::<Result<Vec<_>, _>>()?;
        let builder = reqwest::Client::builder()
            .user_agent(concat!("ptc-host/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none());
        // A proxy would be handed the request in the clear, and has a loopback of its own.
        let builder = if is_loopback(url) { builder.no_proxy() } else { builder };
        // Reading the system's certificates takes longer than the rest of a warm start.
        Ok(match url.scheme() {
            "http" => builder.tls_certs_only(roots),
            _ => builder.tls_certs_merge(roots),
        })
    }

    /// The same trust, for connections that are not HTTP.
    pub fn tls(&self) -> Result<rustls::ClientConfig> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let roots = self.extra_roots.iter().cloned();
        let verifier =
            rustls_platform_verifier::Verifier::new_with_extra_roots(roots, provider.clone())?;
        Ok(rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth())
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The root cause of a failed request, without its URL. An untrusted certificate gets its cure.
pub(crate) fn explain(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    let cause = causes.last().map_or("the request failed".into(), ToString::to_string);
    if cause.contains("certificate") {
        format!(
            "{cause}; to trust a company's CA, add its certificate to the system store, or name \
             its PEM file as `ca_file` under `[network]`"
        )
    } else {
        cause
    }
}
