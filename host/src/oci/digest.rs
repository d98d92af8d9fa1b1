//! Digests, spelt as registries spell them.

use std::{fs, path::Path};

use anyhow::{Context, Result};

use crate::digest;

/// None if there is no such file.
pub(crate) fn digest_of_file(path: &Path) -> Result<Option<String>> {
    let bytes = path.is_file().then(|| fs::read(path)).transpose();
    let bytes = bytes.with_context(|| format!("cannot read `{}`", path.display()))?;
    Ok(bytes.map(digest::labelled))
}

pub(super) fn is_sha256(digest: &str) -> bool {
    let is_hex = |hex: &str| hex.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
    digest.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && is_hex(hex))
}
