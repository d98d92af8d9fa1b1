//! SHA-256 as text.

use sha2::{Digest, Sha256};

pub(crate) fn hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// As registries, lock files and the audit log spell it.
pub(crate) fn labelled(bytes: impl AsRef<[u8]>) -> String {
    format!("sha256:{}", hex(bytes))
}
