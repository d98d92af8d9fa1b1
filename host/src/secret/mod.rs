//! Holds credentials, and remembers each value so that it can be removed from what leaves a call.

pub(crate) mod entra;
mod redactor;

use std::{collections::VecDeque, sync::Arc};

use anyhow::{Context, Result, ensure};
pub(crate) use entra::Entra;
use parking_lot::{Mutex, RwLock};
pub(crate) use redactor::Redactor;

use crate::{
    config::{Config, SecretSource},
    net::Network,
};

/// Tokens rotate for as long as a server runs, and the oldest have long expired.
const MOST_REMEMBERED: usize = 1024;

/// Local servers are given a word such as `ollama` or `test` for a key. Taken for a secret, it
/// would be cut out of every tool's result.
const SHORTEST_KEY: usize = 10;

pub(crate) struct Secrets {
    entra: Entra,
    /// The most recently used is last.
    known: Mutex<VecDeque<String>>,
    redactor: RwLock<Option<Arc<Redactor>>>,
}

impl Secrets {
    pub fn new(config: &Config, network: &Network) -> Self {
        let entra = Entra::new(config.entra.clone(), network.clone());
        Self { entra, known: Mutex::default(), redactor: RwLock::default() }
    }

    pub fn entra(&self) -> &Entra {
        &self.entra
    }

    /// Learns the values that cost nothing to read, so that they are removed even before their
    /// first use. One that cannot be had fails the call that needs it.
    pub async fn learn(&self, config: &Config) {
        for source in config.secrets().filter(|s| !matches!(s, SecretSource::Entra(_))) {
            let mut keys = config.model.key.iter().chain(config.serve.keys.values());
            _ = match keys.any(|key| key == source) {
                true => self.key(source).await,
                false => self.reveal(source).await,
            };
        }
    }

    /// The current value: a file is read afresh, so that it can be rotated.
    pub async fn reveal(&self, source: &SecretSource) -> Result<String> {
        let value = self.read(source).await?;
        self.remember(&value)?;
        Ok(value)
    }

    /// As [`Self::reveal`], for the model's key or a caller's, which may be only a placeholder.
    pub async fn key(&self, source: &SecretSource) -> Result<String> {
        let value = self.read(source).await?;
        if value.len() >= SHORTEST_KEY {
            self.remember(&value)?;
        }
        Ok(value)
    }

    async fn read(&self, source: &SecretSource) -> Result<String> {
        let value = match source {
            SecretSource::Env(name) => std::env::var(name)
                .ok()
                .with_context(|| format!("the variable `{name}` is not set"))?,
            SecretSource::File(path) => {
                let unreadable = || format!("cannot read `{}`", path.display());
                crate::text::decode(&std::fs::read(path).with_context(unreadable)?)
                    .with_context(unreadable)?
                    .into()
            }
            SecretSource::Entra(scope) => self.entra.token(scope).await?,
        };
        let value = value.trim();
        ensure!(!value.is_empty(), "{} is empty", describe(source));
        Ok(value.into())
    }

    fn remember(&self, value: &str) -> Result<()> {
        let mut known = self.known.lock();
        if let Some(position) = known.iter().position(|known| known == value) {
            let used = known.remove(position);
            known.extend(used);
            return Ok(());
        }
        let kept = known.iter().skip(usize::from(known.len() == MOST_REMEMBERED));
        let values: VecDeque<String> = kept.cloned().chain([value.into()]).collect();
        *self.redactor.write() = Some(Arc::new(Redactor::new(&values)?));
        *known = values;
        Ok(())
    }

    /// None while no secret is known.
    pub fn redactor(&self) -> Option<Arc<Redactor>> {
        self.redactor.read().clone()
    }
}

/// Names a secret without revealing it.
pub(crate) fn describe(source: &SecretSource) -> String {
    match source {
        SecretSource::Env(name) => format!("the variable `{name}`"),
        SecretSource::File(path) => format!("the file `{}`", path.display()),
        SecretSource::Entra(scope) => format!("an Entra token for `{scope}`"),
    }
}
