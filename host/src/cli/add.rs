//! `ptc-host add`: fetches a plugin, shows what it asks for, and pins it. It grants nothing.
//!
//! The plugin's folder is untouched until the bytes have matched their digest and have loaded.

mod changes;
mod report;

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use self::{
    changes::Changes,
    report::{Report, Status},
};
use super::{
    Global,
    inspect::{inspect, inspect_scratch},
    print,
    progress::Progress,
};
use crate::{
    error::usage,
    net::Network,
    oci::{self, Address, Lock, Pin, Registry, Release},
    sandbox::{MAX_PLUGIN_BYTES, Plugin},
    text::one_line,
};

const DEFAULT_FOLDER: &str = "tools";

#[derive(clap::Args)]
#[command(after_help = "`--tools PATH` says where it goes: a folder, or a `.wasm` file. \
                        The default is the folder `tools`.")]
pub(super) struct Args {
    /// Such as `ghcr.io/acme/crm:1.0`. With none, restores what the lock file pins
    reference: Option<Address>,
    /// Show what would be added or would change, and write nothing
    #[arg(long, requires = "reference")]
    dry_run: bool,
    /// Replace a file that did not come from this repository. It inherits that file's grants
    #[arg(long, requires = "reference")]
    force: bool,
}

pub(super) async fn main(args: Args, global: &Global) -> Result<ExitCode> {
    let (folder, file_name) = destination(&global.tools)?;
    let network = Network::new(&global.load_config()?.network)?;
    match &args.reference {
        Some(address) => {
            let usual_name = || format!("{}.wasm", address.name().trim_end_matches(".wasm"));
            let file_name = file_name.unwrap_or_else(usual_name);
            let added = add(address, &folder, &file_name, &args, &network).await;
            added.with_context(|| format!("cannot add `{address}`"))?.print(global.json);
        }
        None => restore(&folder, file_name.as_deref(), &network, global.json).await?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The folder, and the file in it if one is named.
fn destination(tools: &[PathBuf]) -> Result<(PathBuf, Option<String>)> {
    let cure =
        "give `--tools` once: a folder, or a `.wasm` file named in letters, digits and `._-`";
    let path = match tools {
        [] => Path::new(DEFAULT_FOLDER),
        [path] if !path.to_string_lossy().starts_with("builtin:") => path,
        _ => return Err(usage("a plugin is added to one place", cure)),
    };
    if path.extension().is_none_or(|extension| extension != "wasm") {
        return Ok((path.into(), None));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if !oci::is_plugin_file_name(&name) {
        return Err(usage(format!("`{name}` cannot be pinned"), cure));
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    Ok((folder.unwrap_or(Path::new(".")).into(), Some(name.into())))
}

async fn add(
    address: &Address,
    folder: &Path,
    file_name: &str,
    args: &Args,
    network: &Network,
) -> Result<Report> {
    let path = folder.join(file_name);
    let pinned = Lock::read(folder)?.plugins.get(file_name).cloned();
    let registry = Registry::new(address.clone(), network)?;
    let release = look_up(&registry, address).await?;
    let present = oci::digest_of_file(&path)?;
    let has_these_bytes = present.as_ref() == Some(&release.digest);

    let is_foreign = match &pinned {
        Some(pin) => !pin.reference.shares_repository_with(address),
        None => present.is_some() && !has_these_bytes,
    };
    let needs_force = is_foreign && !args.force;
    if needs_force && !args.dry_run {
        let origin = pinned.map_or("was not added from a registry".into(), |pin| {
            format!("comes from `{}`", pin.reference)
        });
        return Err(usage(
            format!("`{}` {origin}, and another plugin there would get its grants", path.display()),
            "choose another file with `--tools PATH.wasm`, or replace it with `--force`",
        ));
    }

    let bytes = download(&registry, &release, address).await?;
    let plugin = inspect_download(file_name, &bytes).await?;
    let before = pinned.as_ref().map(|pin| &pin.digest).or(present.as_ref());
    let status = match before {
        None => Status::Added,
        Some(digest) if *digest != release.digest => Status::Updated,
        Some(_) if has_these_bytes && pinned.is_some() => Status::Unchanged,
        Some(_) if has_these_bytes => Status::Added,
        Some(_) => Status::Restored,
    };
    let changes = match status {
        Status::Updated if before == present.as_ref() => {
            inspect(&path).await.ok().map(|old| Changes::between(&old, &plugin))
        }
        _ => None,
    };
    let Release { manifest, digest, has_attachments, .. } = release;
    let pin = Pin { reference: address.clone(), manifest, digest };
    if !args.dry_run {
        Lock::install(folder, file_name, &bytes, pin.clone())?;
    }
    Ok(Report {
        status,
        dry_run: args.dry_run,
        needs_force,
        path,
        pin,
        plugin,
        changes,
        has_attachments,
    })
}

/// Fetches each pinned plugin that is missing or has changed, by digest.
async fn restore(folder: &Path, only: Option<&str>, network: &Network, json: bool) -> Result<()> {
    let lock = Lock::read(folder)?;
    let pins = lock.plugins.iter().filter(|(name, _)| only.is_none_or(|only| only == *name));
    let (mut restored, mut intact) = (Vec::new(), Vec::new());
    for (file_name, pin) in pins {
        let path = folder.join(file_name);
        let shown = path.display().to_string();
        if oci::digest_of_file(&path)?.as_ref() == Some(&pin.digest) {
            intact.push(shown);
            continue;
        }
        let fetched = fetch_pinned(pin, network).await;
        let bytes = fetched
            .with_context(|| format!("cannot restore `{shown}` from `{}`", pin.reference))?;
        Lock::install(folder, file_name, &bytes, pin.clone())?;
        restored.push(shown);
    }
    if restored.is_empty() && intact.is_empty() {
        return Err(usage(
            format!(
                "`{}` pins {}",
                Lock::path(folder).display(),
                only.map_or("nothing".into(), |name| format!("no `{name}`"))
            ),
            "name a plugin to add, as in `ptc-host add ghcr.io/acme/crm:1.0`",
        ));
    }
    if json {
        print(&json!({"restored": restored, "intact": intact}).to_string());
    } else {
        restored.iter().for_each(|path| print(&format!("Restored {}", one_line(path))));
        intact.iter().for_each(|path| print(&format!("{} matches its pin", one_line(path))));
    }
    Ok(())
}

async fn fetch_pinned(pin: &Pin, network: &Network) -> Result<Vec<u8>> {
    let registry = Registry::new(pin.reference.at(&pin.manifest)?, network)?;
    let release = look_up(&registry, &pin.reference).await?;
    let cause = format!("its pin's `manifest` is for {}, and not its `digest`", release.digest);
    let cure = format!("pin it afresh with `ptc-host add {}`", pin.reference);
    ensure!(release.digest == pin.digest, usage(cause, cure));
    download(&registry, &release, &pin.reference).await
}

async fn look_up(registry: &Registry, address: &Address) -> Result<Release> {
    let progress = Progress::new(format!("Looking up {address}"), None);
    progress.during(registry.release(MAX_PLUGIN_BYTES)).await
}

async fn download(registry: &Registry, release: &Release, address: &Address) -> Result<Vec<u8>> {
    let progress = Progress::new(format!("Downloading {address}"), Some(release.size));
    progress.during(registry.download(release, |bytes| progress.advance(bytes))).await
}

async fn inspect_download(file_name: &str, bytes: &[u8]) -> Result<Arc<Plugin>> {
    let scratch = tempfile::tempdir()?;
    let path = scratch.path().join(file_name);
    fs::write(&path, bytes)?;
    inspect_scratch(&path, file_name).await
}
