//! Which URLs an HTTP grant covers. Everything here is a pure function.

use std::{fmt, net::IpAddr, sync::LazyLock};

use http::Method;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use url::{Host, Url};

use crate::text::toml_string;

/// A scheme, host and port, with an optional path prefix.
#[derive(Debug, Clone)]
pub(super) struct UrlPattern {
    written: String,
    scheme: String,
    hosts: Hosts,
    port: Option<u16>,
    /// With no `/` at its end.
    prefix: String,
}

#[derive(Debug, Clone, PartialEq)]
enum Hosts {
    One(Host),
    /// Names that end in this, which starts with a dot.
    Below(String),
    Any,
}

/// The addresses that a request may connect to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Reach {
    /// A wildcard matched, so the operator never saw this name.
    PublicOnly,
    /// The operator named this host.
    AnyAddress,
}

impl UrlPattern {
    pub fn parse(written: &str) -> Result<Self, String> {
        // A URL's host cannot hold `*`, so a name stands in for it while the rest is parsed.
        const STAR: &str = "wildcard";
        let url = Url::parse(&written.replacen("://*", &format!("://{STAR}"), 1));
        let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("it is not an `http://` or `https://` URL")?;
        if has_user(&url) || url.query().is_some() || url.fragment().is_some() {
            return Err("it has a user, a query or a fragment".into());
        }
        if written.contains('{') {
            return Err("only a folder takes a placeholder".into());
        }
        let misplaced = "`*` can only stand for the host, or for its first labels";
        let hosts = match url.host_str().and_then(|host| host.strip_prefix(STAR)) {
            _ if url.as_str().contains('*') => return Err(misplaced.into()),
            _ if !written.contains('*') => Hosts::One(url.host().ok_or("no host")?.to_owned()),
            Some("") => Hosts::Any,
            Some(suffix) if suffix.starts_with('.') => Hosts::Below(suffix.into()),
            _ => return Err(misplaced.into()),
        };
        Ok(Self {
            written: written.into(),
            scheme: url.scheme().into(),
            hosts,
            port: url.port_or_known_default(),
            prefix: url.path().trim_end_matches('/').into(),
        })
    }

    pub fn path(&self) -> &str {
        &self.prefix
    }

    pub fn is_wildcard(&self) -> bool {
        !matches!(self.hosts, Hosts::One(_))
    }

    /// `*.com` counts: anyone can have a name below it.
    pub fn matches_any_host(&self) -> bool {
        match &self.hosts {
            Hosts::One(_) => false,
            Hosts::Below(suffix) => !suffix.trim_matches('.').contains('.'),
            Hosts::Any => true,
        }
    }

    /// Whether this is for the scheme, host and port of `url`, whatever its path.
    pub fn has_origin_of(&self, url: &Url) -> bool {
        let host_matches = match (&self.hosts, url.host()) {
            (Hosts::One(one), Some(host)) => *one == host,
            (Hosts::Below(suffix), Some(Host::Domain(name))) => name.ends_with(suffix),
            (Hosts::Any, Some(Host::Domain(_))) => true,
            // An address skips the resolver, which checks the names.
            (Hosts::Any, Some(Host::Ipv4(address))) => is_public(address.into()),
            (Hosts::Any, Some(Host::Ipv6(address))) => is_public(address.into()),
            _ => false,
        };
        host_matches && url.scheme() == self.scheme && url.port_or_known_default() == self.port
    }

    pub fn reach(&self, url: &Url) -> Option<Reach> {
        let covered = self.has_origin_of(url) && !has_user(url) && self.covers_path(url.path());
        covered.then(|| if self.is_wildcard() { Reach::PublicOnly } else { Reach::AnyAddress })
    }

    fn covers_path(&self, path: &str) -> bool {
        let below = |rest: &str| rest.is_empty() || rest.starts_with('/') && !may_climb(rest);
        self.prefix.is_empty() || path.strip_prefix(&self.prefix).is_some_and(below)
    }
}

impl fmt::Display for UrlPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

fn has_user(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// Parsing has resolved plain `..`, but a server may find more: some decode twice, take `\` for
/// `/`, or cut a segment at `;`.
fn may_climb(path: &str) -> bool {
    let once = percent_decode_str(path).decode_utf8_lossy();
    let twice = percent_decode_str(&once).decode_utf8_lossy();
    twice.split(['/', '\\', ';']).any(|segment| segment.trim() == "..")
}

/// An entry for `http = [...]` that allows `methods` on `origin`.
pub(crate) fn grant_for(origin: &str, methods: &[impl AsRef<str>]) -> String {
    if methods.iter().all(|method| is_safe(method.as_ref())) {
        return toml_string(origin);
    }
    let methods: Vec<_> = methods.iter().map(|method| toml_string(method.as_ref())).collect();
    format!("{{ origin = {}, methods = [{}] }}", toml_string(origin), methods.join(", "))
}

/// Whether the method is one that changes nothing.
pub(crate) fn is_safe(method: &str) -> bool {
    method == Method::GET || method == Method::HEAD
}

/// Whether an address is on the open internet, and not this machine's or its network's.
pub(crate) fn is_public(address: IpAddr) -> bool {
    // IANA's special-purpose blocks, and the address at which Azure hosts serve their machines.
    const SPECIAL: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 \
        169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 \
        198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
        ::/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20 4000::/2 8000::/1";
    static BLOCKS: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
        SPECIAL.split(' ').map(|block| block.parse().expect("the blocks are valid")).collect()
    });
    let address = match address {
        // NAT64 carries an IPv4 address in its last 32 bits.
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            IpAddr::V4((v6.to_bits() as u32).into())
        }
        address => address.to_canonical(),
    };
    !BLOCKS.iter().any(|block| block.contains(&address))
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use proptest::prelude::*;

    use super::*;

    fn reach(pattern: &str, url: &str) -> Option<Reach> {
        UrlPattern::parse(pattern).unwrap().reach(&Url::parse(url).unwrap())
    }

    #[test]
    fn a_pattern_covers_only_what_it_names() {
        let (named, public) = (Some(Reach::AnyAddress), Some(Reach::PublicOnly));
        for (pattern, url, expected) in [
            ("https://API.example.com", "https://api.example.com:443/x?y", named),
            ("https://api.example.com", "http://api.example.com:443/", None),
            ("https://api.example.com", "https://api.example.com.evil.test/", None),
            ("https://api.example.com", "https://api.example.com@evil.test/", None),
            ("https://api.example.com", "https://me@api.example.com/", None),
            ("https://example.com/v1/", "https://example.com/v1", named),
            ("https://example.com/v1", "https://example.com/v1/a%2Fb", named),
            ("https://example.com/v1", "https://example.com/v10", None),
            ("https://*.example.com", "https://a.b.example.com/", public),
            ("https://*.example.com", "https://example.com/", None),
            ("https://*.example.com", "https://badexample.com/", None),
            ("https://*", "https://example.com/", public),
            ("https://*", "https://example.com:8443/", None),
            ("https://*", "https://8.8.8.8/", public),
            ("https://*", "https://0x7f.1/", None),
            ("https://*", "https://[::ffff:10.0.0.1]/", None),
        ] {
            assert_eq!(reach(pattern, url), expected, "{pattern} {url}");
        }
    }

    #[test]
    fn a_pattern_that_could_mislead_is_refused() {
        for pattern in
            ["*", "example.com", "ftp://a", "https://*a.com", "https://a.*", "https://a/*"]
        {
            assert!(UrlPattern::parse(pattern).is_err(), "{pattern}");
        }
    }

    #[test]
    fn special_addresses_are_not_public() {
        let public = |address: &str| is_public(address.parse().unwrap());
        for address in [
            "169.254.169.254",
            "168.63.129.16",
            "100.100.100.200",
            "0.0.0.0",
            "::",
            "::1",
            "fe80::1",
            "fd00:ec2::254",
            "ff02::1",
        ] {
            assert!(!public(address), "{address}");
        }
        assert!(public("1.1.1.1") && public("2606:4700::1111"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_private_address_is_private_in_every_spelling(
            first in prop::sample::select(&[10, 127, 169, 172, 192][..]),
            rest: [u8; 3],
        ) {
            let v4 = Ipv4Addr::new(first, rest[0], rest[1], rest[2]);
            let inside = v4.is_private() || v4.is_loopback() || v4.is_link_local();
            prop_assert!(!(inside && is_public(v4.into())));
            let number = v4.to_bits();
            for host in [format!("{v4}"), format!("{number}"), format!("[::ffff:{v4}]"), format!("[64:ff9b::{v4}]")] {
                let reached = reach("http://*", &format!("http://{host}/")).is_some();
                prop_assert_eq!(reached, is_public(v4.into()));
            }
        }

        #[test]
        fn every_part_of_an_origin_counts(a in "https?://[ab]\\.test:8[01]", b in "https?://[ab]\\.test:8[01]") {
            prop_assert_eq!(reach(&a, &b).is_some(), a == b);
        }

        #[test]
        fn no_path_climbs_out_of_a_prefix(
            dots in r"(\.|%2e|%2E|%252e){2}",
            slash in r"/|\\|%2f|%5c|%252f|;/",
            name in "[a-z]{1,5}",
        ) {
            let at = |path: &str| reach("https://a.test/v1", &format!("https://a.test/v1/{path}"));
            let climbing = format!("{dots}{slash}{name}");
            prop_assert!(at(&name).is_some());
            prop_assert!(at(&climbing).is_none());
        }
    }
}
