//! The keys of `[serve.keys]`.

use anyhow::Result;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::User;
use crate::{config::ServeConfig, error::usage, secret::Secrets};

/// Holds digests, so that comparing takes the same time whatever a key's length.
pub(super) struct Keys(Vec<(User, [u8; 32])>);

impl Keys {
    pub async fn load(config: &ServeConfig, secrets: &Secrets) -> Result<Self> {
        const CURE: &str = "give each caller a key of its own, such as from `openssl rand -hex 32`";
        let mut keys = Self(Vec::new());
        for (name, source) in &config.keys {
            let unreadable = |error| usage(format!("`serve.keys.{name}`: {error:#}"), CURE);
            let key = &secrets.key(source).await.map_err(unreadable)?;
            if let Some(User(other)) = keys.owner(key) {
                return Err(usage(format!("`{other}` and `{name}` have the same key"), CURE));
            }
            keys.0.push((User(name.as_str().into()), Sha256::digest(key).into()));
        }
        Ok(keys)
    }

    pub fn names(&self, user: &User) -> bool {
        self.0.iter().any(|(owner, _)| owner == user)
    }

    /// The caller whose key this is.
    pub fn owner(&self, key: &str) -> Option<User> {
        let digest: [u8; 32] = Sha256::digest(key).into();
        self.0.iter().find(|(_, known)| known.ct_eq(&digest).into()).map(|(user, _)| user.clone())
    }
}
