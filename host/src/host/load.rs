//! Turns `--tools` and the configuration into a catalog, refusing what would be unsafe together.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use indexmap::IndexSet;

use crate::{
    config::{Config, PluginLocation, SecretSource, TextOr},
    dispatch::{Backend, Catalog, Standing},
    error::usage,
    event::{Event, Listener},
    journal::State,
    mcp::client::{self, Server},
    net::Network,
    oci,
    policy::{Grants, Protected, check_overlaps},
    program,
    sandbox::{self, Plugin, Sandbox},
    search,
    secret::Secrets,
    text::did_you_mean,
};

/// A plugin that is yet to be loaded.
pub(super) struct Planned {
    name: String,
    location: PluginLocation,
    grants: Arc<Grants>,
}

/// Finds the plugins and checks their grants, running none of them.
pub(super) fn plan(config: &Config, tools: &[PathBuf], state: &State) -> Result<Vec<Planned>> {
    let mut planned = Vec::new();
    for (name, table) in &config.plugins {
        let (location, grants) = (table.from.get_ref().clone(), Grants::of_plugin(config, table)?);
        planned.push(Planned { name: name.clone(), location, grants: grants.into() });
    }
    let mut seen: HashSet<_> = planned.iter().map(|plugin| plugin.location.canonical()).collect();
    let grants = Arc::new(Grants::nothing(config));
    for path in tools {
        for location in expand(path)?.into_iter().filter(|found| seen.insert(found.canonical())) {
            planned.push(Planned { name: location.stem(), location, grants: grants.clone() });
        }
    }
    let grants = planned.iter().map(|plugin| &*plugin.grants);
    check_overlaps(config, grants, || protected(config, &planned, state))?;
    check_service_tools(config, &planned)?;
    Ok(planned)
}

fn expand(path: &Path) -> Result<Vec<PluginLocation>> {
    let location = PluginLocation::new(path);
    if !matches!(&location, PluginLocation::File(path) if path.is_dir()) {
        return Ok(vec![location]);
    }
    oci::check_present(path)?;
    let fault = |why: String| {
        usage(
            format!("`{}` {why}", path.display()),
            "name a `.wasm` file, a folder of them, or `builtin:NAME`",
        )
    };
    let entries = path.read_dir().and_then(|entries| entries.map(|e| Ok(e?.path())).collect());
    let mut files: Vec<PathBuf> =
        entries.map_err(|error| fault(format!("cannot be read: {error}")))?;
    // macOS leaves a `._NAME` beside each file that it copies to another kind of disk.
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.ends_with(".wasm") && !name.starts_with('.') && !file.is_dir()
    });
    if files.is_empty() {
        return Err(fault("holds no `.wasm` file".into()));
    }
    files.sort();
    Ok(files.into_iter().map(PluginLocation::File).collect())
}

fn protected(config: &Config, plugins: &[Planned], state: &State) -> Vec<Protected> {
    let mut all = Vec::new();
    let mut protect = |what, private, paths: Vec<PathBuf>| {
        all.extend(paths.into_iter().map(|path| Protected { what, path, private }));
    };
    let plugin_files = plugins.iter().filter_map(|plugin| match &plugin.location {
        PluginLocation::File(path) => Some(path.clone()),
        PluginLocation::Builtin(_) => None,
    });
    let secret_files = config.secrets().filter_map(|source| match source {
        SecretSource::File(path) => Some(path.to_path_buf()),
        _ => None,
    });
    // Other runs keep their threads in the default state, whichever this one uses.
    let states = [state, &State::Default].into_iter().filter_map(|state| state.file().ok()?);
    protect("the configuration", false, config.file().cloned().into_iter().collect());
    protect("the plugin", false, plugin_files.collect());
    protect("the state", true, states.collect());
    protect("the secret", true, secret_files.collect());
    protect("the code cache", false, sandbox::cache_folder().into_iter().collect());
    protect(
        "the certificates",
        false,
        config.network.ca_file.iter().map(|p| p.to_path_buf()).collect(),
    );
    let servers = config.mcp.values().flat_map(client::files_run);
    protect("an MCP server's file", false, servers.collect());
    protect("this program", false, std::env::current_exe().into_iter().collect());
    protect("the environment in", true, vec!["/proc".into()]);
    all
}

/// The service runs its web tools without asking, so they cannot be stopped call by call.
fn check_service_tools(config: &Config, plugins: &[Planned]) -> Result<()> {
    let private = plugins.iter().filter(|plugin| plugin.grants.is_private_source());
    let mut private = private.map(|plugin| &plugin.name).chain(config.mcp.keys());
    match config.model.ungated_web_tool().zip(private.next()) {
        Some((tool, source)) => Err(usage(
            format!("the service's `{tool}` could send private data from `{source}` to any host"),
            format!("remove one of them, or set `trust_with_private_data = true` for `{tool}`"),
        )),
        None => Ok(()),
    }
}

pub(super) async fn catalog(
    config: &Config,
    plugins: Vec<Planned>,
    sandbox: &Arc<Sandbox>,
    network: &Network,
    secrets: &Arc<Secrets>,
    listener: &Listener,
) -> Result<Catalog> {
    let mut catalog = Catalog::default();
    for Planned { name, location, grants } in plugins {
        let plugin = load(sandbox, name, location, &grants).await?;
        for (index, spec) in plugin.tools().enumerate() {
            catalog.add(
                config,
                spec.clone(),
                Backend::Plugin(plugin.clone(), index),
                grants.clone(),
            )?;
        }
    }
    let connecting = config
        .mcp
        .iter()
        .map(|(name, table)| Server::connect(name, table, network, secrets, listener));
    let servers = futures::future::try_join_all(connecting).await?;
    let mut absent = Vec::new();
    for ((name, table), server) in config.mcp.iter().zip(servers) {
        let Some(server) = server.map(Arc::new) else {
            absent.push(client::plain_name(name, ""));
            continue;
        };
        let grants = Arc::new(Grants::of_server(config, table)?);
        for spec in &server.tools {
            catalog.add(config, spec.clone(), Backend::Mcp(server.clone()), grants.clone())?;
        }
    }
    check_names(config, &catalog, &absent)?;
    tell_of_gaps(config, &catalog, listener);
    Ok(catalog)
}

async fn load(
    sandbox: &Arc<Sandbox>,
    name: String,
    location: PluginLocation,
    grants: &Grants,
) -> Result<Arc<Plugin>> {
    let check_pin = |digest: &str| match &location {
        PluginLocation::File(path) => oci::check_pin(path, digest),
        PluginLocation::Builtin(_) => Ok(()),
    };
    Ok(Plugin::load(sandbox, name, location.clone(), grants.limits, check_pin).await?.into())
}

/// Describes one plugin with nothing granted, whether or not a lock file pins it.
pub(crate) async fn inspect(path: &Path) -> Result<Arc<Plugin>> {
    let sandbox = Arc::new(Sandbox::new(1, Network::default(), Arc::new(|_| {}))?);
    let location = PluginLocation::new(path);
    Ok(Plugin::load(&sandbox, location.stem(), location, Default::default(), |_| Ok(()))
        .await?
        .into())
}

/// `absent` holds the prefixes of the optional servers that did not answer.
fn check_names(config: &Config, catalog: &Catalog, absent: &[String]) -> Result<()> {
    if let Some(listed) =
        [program::TOOL_NAME, search::TOOL_NAME].iter().find_map(|name| catalog.get(name))
    {
        let (from, name) = (listed.backend.location(), &listed.tool.spec.name);
        return Err(usage(
            format!("`{from}` has a tool `{name}`, as the host does"),
            "rename the tool",
        ));
    }
    for table in config.tools.keys() {
        let name = table.get_ref();
        if catalog.get(name).is_none() && !absent.iter().any(|prefix| name.starts_with(prefix)) {
            let cure = did_you_mean(name, catalog.all().map(|listed| &*listed.tool.spec.name))
                .unwrap_or_else(|| {
                    "load its plugin with `--tools` or `from`, or remove the table".into()
                });
            return Err(config.error_at(
                table.span(),
                &format!("there is no tool `{name}`"),
                &cure,
            ));
        }
    }
    Ok(())
}

fn tell_of_gaps(config: &Config, catalog: &Catalog, listener: &Listener) {
    let withheld = catalog.all().filter(|listed| listed.standing == Standing::NeedsGrants);
    let withheld: Vec<_> = withheld.map(|listed| &*listed.tool.spec.name).collect();
    if !withheld.is_empty() {
        listener(&Event::Notice(&format!(
            "not offered, for lack of grants: {} (`ptc-host tools` shows what to add)",
            crate::text::shorten(&withheld.join(", "), 400)
        )));
    }
    let values = config.plugins.values().flat_map(|plugin| plugin.env.values());
    let unset = values.filter_map(|value| match value {
        TextOr::Table(variable) if std::env::var(&variable.env).is_err() => Some(&variable.env),
        _ => None,
    });
    for variable in unset.collect::<IndexSet<_>>() {
        listener(&Event::Notice(&format!(
            "the variable `{variable}` is not set, so no plugin gets it"
        )));
    }
}
