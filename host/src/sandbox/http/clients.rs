//! The connection pools behind guests' requests. The address checked is the address connected to.

use std::{collections::HashMap, net::SocketAddr};

use parking_lot::Mutex;
use reqwest::{
    Client,
    dns::{Addrs, Name, Resolve, Resolving},
};
use url::Url;

use crate::{
    net::Network,
    policy::{Reach, is_public},
};

/// A pool for each rule about addresses, so that no connection made under one serves the other.
pub(in crate::sandbox) struct Clients {
    network: Network,
    pools: Mutex<HashMap<(Reach, String), Client>>,
}

impl Clients {
    pub fn new(network: Network) -> Self {
        Self { network, pools: Mutex::default() }
    }

    pub(super) fn get(&self, url: &Url, reach: Reach) -> anyhow::Result<Client> {
        let (mut pools, key) = (self.pools.lock(), (reach, url.scheme().to_owned()));
        if let Some(client) = pools.get(&key) {
            return Ok(client.clone());
        }
        // A proxy would resolve the name itself, unchecked.
        let builder = self.network.client(url)?.no_proxy();
        let client = match reach {
            Reach::AnyAddress => builder.build()?,
            Reach::PublicOnly => builder.dns_resolver(PublicOnly).build()?,
        };
        Ok(pools.entry(key).or_insert(client).clone())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the name has no public address")]
pub(super) struct NotPublic;

struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let public: Vec<SocketAddr> = found.filter(|found| is_public(found.ip())).collect();
            if public.is_empty() {
                return Err(NotPublic.into());
            }
            Ok(Box::new(public.into_iter()) as Addrs)
        })
    }
}
