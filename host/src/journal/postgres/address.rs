//! Reads a `postgres://` URL. No error repeats the URL, which may hold a password.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use tokio_postgres::config::{Config, Host, SslMode};

use crate::{error::usage, net::Network};

/// How long a silent process keeps its threads. It rides out a pause of a few seconds.
const DEFAULT_LEASE: Duration = Duration::from_secs(10);
/// Several heartbeats.
const MIN_LEASE: Duration = Duration::from_secs(2);
const MAX_LEASE: Duration = Duration::from_secs(3600);

pub(super) struct Address {
    pub config: Config,
    pub lease: Duration,
    root_certificates: Option<PathBuf>,
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        let wrong = |cause: String| {
            usage(
                format!("cannot use the --state URL: {cause}"),
                "write it as postgres://USER@HOST:PORT/DATABASE, or give a file's path",
            )
        };
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(wrong("only postgres:// is known".into()));
        }
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut lease, mut root_certificates, mut mode_given) = (DEFAULT_LEASE, None, false);
        let mut passed_on = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            mode_given |= key == "sslmode";
            match (key, &*percent_decode_str(value).decode_utf8_lossy()) {
                ("lease", value) => {
                    lease = humantime::parse_duration(value)
                        .ok()
                        .filter(|lease| (MIN_LEASE..=MAX_LEASE).contains(lease))
                        .ok_or_else(|| wrong("`lease` must be from 2s to 1h".into()))?;
                }
                ("sslrootcert", "system") => {}
                ("sslrootcert", path) => root_certificates = Some(path.into()),
                // Whenever TLS is used, both the chain and the name are checked.
                ("sslmode", "verify-ca" | "verify-full") => passed_on.push("sslmode=require"),
                _ => passed_on.push(pair),
            }
        }
        let mut config: Config = format!("{base}?{}", passed_on.join("&"))
            .parse()
            .map_err(|error| wrong(format!("{:#}", anyhow::Error::new(error))))?;
        if !mode_given {
            let plain = is_local(&config) && !query.contains("sslrootcert=");
            config.ssl_mode(if plain { SslMode::Disable } else { SslMode::Require });
        }
        if config.get_application_name().is_none() {
            config.application_name("ptc-host");
        }
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        Ok(Self { config, lease, root_certificates })
    }

    pub fn tls(&self, network: &Network) -> Result<ClientConfig> {
        let mut roots = RootCertStore::empty();
        if self.config.get_ssl_mode() != SslMode::Disable {
            let Some(path) = &self.root_certificates else { return network.tls() };
            let certificates = CertificateDer::pem_file_iter(path)
                .and_then(Iterator::collect::<Result<Vec<_>, _>>)
                .with_context(|| format!("cannot read `sslrootcert` `{}`", path.display()))?;
            roots.add_parsable_certificates(certificates);
        }
        let provider = rustls::crypto::aws_lc_rs::default_provider().into();
        let builder = ClientConfig::builder_with_provider(provider);
        let builder = builder.with_safe_default_protocol_versions()?;
        Ok(builder.with_root_certificates(roots).with_no_client_auth())
    }

    /// For messages.
    pub fn describe(&self) -> String {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => String::new(),
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        let database = self.config.get_dbname().unwrap_or_default();
        format!("the state in Postgres at {host}:{port}/{database}")
    }
}

fn is_local(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local)
        && config.get_hostaddrs().iter().all(|ip| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_unless_the_server_is_local_or_the_url_says_otherwise() {
        for (url, mode) in [
            ("postgres://db.example.com/x", SslMode::Require),
            ("postgres://localhost,db.example.com/x", SslMode::Require),
            ("postgres://localhost/x?hostaddr=192.0.2.1", SslMode::Require),
            ("postgres://localhost/x?sslmode=verify-full", SslMode::Require),
            ("postgres://localhost/x?sslrootcert=ca.pem", SslMode::Require),
            ("postgres://db.example.com/x?sslmode=disable", SslMode::Disable),
            ("postgresql://me@127.0.0.1:5/x?lease=3s", SslMode::Disable),
            ("postgres:///x?host=/run/postgresql", SslMode::Disable),
        ] {
            assert_eq!(Address::parse(url).unwrap().config.get_ssl_mode(), mode, "{url}");
        }
    }

    #[test]
    fn no_message_repeats_the_password() {
        for tail in ["h/x?lease=1ms", "h/x?sslmod=require", "h:port/x"] {
            let error = Address::parse(&format!("postgres://me:hunter2@{tail}")).err().unwrap();
            assert!(!format!("{error:?}").contains("hunter2"), "{error}");
        }
        let address = Address::parse("postgres://me:hunter2@h/x").unwrap();
        assert_eq!(address.describe(), "the state in Postgres at h:5432/x");
    }
}
