//! Loads a plugin of either form. With a warm cache its code is not touched until its first call.

use std::{borrow::Cow, fs::File, io::Read, sync::Arc, time::Instant};

use anyhow::Result;
use bytesize::ByteSize;
use tokio::sync::OnceCell;
use wasmtime::component::{Component, InstancePre};

use super::{
    Guest, Sandbox, builtin,
    cache::Stamp,
    description::{Declared, Description},
    functions::{self, Skipped},
    trace::Trace,
    worker,
    world::{self, World},
};
use crate::{
    config::{Limits, PluginLocation},
    error::usage,
    event::Event,
    text::shorten,
    tool::{Source, SourceKind, ToolSpec},
};

/// Compiling cannot be interrupted, so size is its only limit. An interpreter is about 20 MB.
pub(crate) const MAX_PLUGIN_BYTES: u64 = 128 << 20;

/// Room for thousands of tools.
const MAX_DESCRIPTION_BYTES: usize = 16 << 20;

pub(crate) struct Plugin {
    pub source: Arc<Source>,
    pub location: PluginLocation,
    pub(super) description: Description,
    code: OnceCell<Arc<Code>>,
}

/// A component with its imports resolved, ready to be instantiated.
pub(super) enum Code {
    World(World),
    Functions(InstancePre<Guest>),
}

impl Plugin {
    /// `check` is given the digest before anything is compiled or run.
    pub async fn load(
        sandbox: &Arc<Sandbox>,
        name: String,
        location: PluginLocation,
        limits: Limits,
        check: impl FnOnce(&str) -> Result<()>,
    ) -> Result<Self> {
        let stamp = match &location {
            PluginLocation::Builtin(name) => builtin(name).map(|_| Stamp::of_embedded(name))?,
            PluginLocation::File(path) => path.metadata().ok().as_ref().and_then(Stamp::of_file),
        };
        let digest = sandbox.cache.digest(stamp, || read(&location))?;
        let source = Source { kind: SourceKind::Plugin, name, digest: format!("sha256:{digest}") };
        check(&source.digest)?;
        let cached = sandbox.cache.description(&digest);
        let is_cold = cached.is_none();
        let description = cached.unwrap_or(Description { tools: vec![], skipped: vec![] });
        let mut plugin =
            Self { source: source.into(), location, description, code: OnceCell::new() };
        if is_cold {
            plugin.description = plugin.describe(sandbox, limits).await?;
            sandbox.cache.keep_description(&digest, &plugin.description);
        }
        Ok(plugin)
    }

    pub fn tools(&self) -> impl Iterator<Item = &ToolSpec> {
        self.description.tools.iter().map(|tool| &tool.spec)
    }

    /// The exported functions that cannot be tools.
    pub fn skipped(&self) -> &[Skipped] {
        &self.description.skipped
    }

    fn digest(&self) -> &str {
        self.source.digest.trim_start_matches("sha256:")
    }

    pub(super) async fn code(&self, sandbox: &Arc<Sandbox>) -> Result<&Arc<Code>> {
        if let Some(code) = self.code.get() {
            return Ok(code);
        }
        Box::pin(self.code.get_or_try_init(async || {
            let component = match sandbox.cache.compiled(&sandbox.engine, self.digest()) {
                Some(component) => component,
                None => self.compile(sandbox).await?,
            };
            self.link(sandbox, &component).map(Arc::new)
        }))
        .await
    }

    async fn compile(&self, sandbox: &Arc<Sandbox>) -> Result<Component> {
        let bytes = read(&self.location)?;
        let (location, digest) = (self.location.clone(), self.digest().to_owned());
        if crate::digest::hex(&bytes) != digest {
            return Err(unusable(&location, "it changed after it was loaded", "start again"));
        }
        if wasmparser::Parser::is_core_wasm(&bytes) {
            let cure =
                "build it for `wasm32-wasip2`, or convert it with `wasm-tools component new`";
            return Err(unusable(&location, "it is a core module, not a component", cure));
        }
        let rebuild = "download or build the file again";
        if !wasmparser::Parser::is_component(&bytes) {
            return Err(unusable(&location, "it is not WebAssembly", rebuild));
        }
        (sandbox.listener)(&Event::Compiling { plugin: &self.source.name });
        let sandbox = sandbox.clone();
        let compile = move || {
            sandbox.cache.component(&sandbox.engine, &digest, || {
                Component::from_binary(&sandbox.engine, &bytes).map_err(|error| {
                    let cause = error.root_cause().to_string();
                    match wasmparser::Parser::new(0).parse_all(&bytes).find_map(Result::err) {
                        Some(_) => unusable(
                            &location,
                            &format!("it is truncated or damaged ({cause})"),
                            rebuild,
                        ),
                        None => unusable(
                            &location,
                            &cause,
                            "build it for WASI 0.2, with no threads, GC or exceptions",
                        ),
                    }
                })
            })
        };
        tokio::task::spawn_blocking(compile).await?
    }

    fn link(&self, sandbox: &Sandbox, component: &Component) -> Result<Code> {
        let linked = sandbox.linker().instantiate_pre(component).map_err(|error| {
            let cure = "a plugin can import only WASI 0.2, `wasi:http` and `wasi:config`; remove \
                        the import, or compose it with a component that provides it";
            unusable(&self.location, &format!("{error:#}"), cure)
        })?;
        let ty = component.component_type();
        let Some((interface, _)) =
            ty.exports(&sandbox.engine).find(|(name, _)| name.starts_with(world::INTERFACE))
        else {
            return Ok(Code::Functions(linked));
        };
        World::new(linked, interface).map(Code::World).map_err(|error| {
            let cause = format!("its `{interface}` does not fit this host's: {error:#}");
            unusable(&self.location, &cause, "rebuild it against this host's `wit/tool.wit`")
        })
    }

    async fn describe(&self, sandbox: &Arc<Sandbox>, limits: Limits) -> Result<Description> {
        let faulty = |why: &str| unusable(&self.location, why, "fix the plugin, or leave it out");
        let description = match &**self.code(sandbox).await? {
            Code::Functions(linked) => {
                let bytes = read(&self.location)?;
                functions::describe(&sandbox.engine, linked.component(), &bytes)
            }
            Code::World(plugin) => {
                let plugin = plugin.clone();
                let (trace, deadline) = (Trace::default(), Instant::now() + limits.timeout);
                let mut store = Guest::store(sandbox, limits, deadline, trace.clone(), None);
                store.set_hostcall_fuel(MAX_DESCRIPTION_BYTES);
                let describe = async move { world::describe(&plugin, &mut store).await };
                let declared = worker::run(Box::pin(describe), false, deadline, &limits)
                    .await
                    .map_err(|failure| {
                        let failure = trace.explain(failure);
                        faulty(&format!("it cannot describe its tools: {}", failure.error))
                    })?;
                let tools = declared.into_iter().map(Declared::check).collect::<Result<_, _>>();
                Description { tools: tools.map_err(|why| faulty(&why))?, skipped: Vec::new() }
            }
        };
        if description.tools.is_empty() {
            let reasons = description
                .skipped
                .iter()
                .take(5)
                .map(|s| format!("; `{}`: {}", s.function, s.reason));
            return Err(faulty(&format!("it has no tools{}", reasons.collect::<String>())));
        }
        Ok(description)
    }
}

fn unusable(location: &PluginLocation, why: &str, cure: &str) -> anyhow::Error {
    usage(format!("cannot load `{location}`: {}", shorten(why, 3000)), cure)
}

fn builtin(name: &str) -> Result<&'static [u8]> {
    let found = builtin::PLUGINS.iter().find(|(known, _)| *known == name);
    found.map(|(_, bytes)| *bytes).ok_or_else(|| {
        let names: Vec<_> = builtin::PLUGINS.iter().map(|(name, _)| *name).collect();
        usage(format!("there is no `builtin:{name}`"), format!("choose from {}", names.join(", ")))
    })
}

fn read(location: &PluginLocation) -> Result<Cow<'static, [u8]>> {
    let path = match location {
        PluginLocation::Builtin(name) => return Ok(builtin(name)?.into()),
        PluginLocation::File(path) => path,
    };
    let mut bytes = Vec::new();
    let cure = "name a `.wasm` file, a folder of them, or `builtin:NAME`";
    File::open(path)
        .and_then(|file| file.take(MAX_PLUGIN_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| unusable(location, &error.to_string(), cure))?;
    if bytes.len() as u64 > MAX_PLUGIN_BYTES {
        let why = format!("it is larger than {}", ByteSize(MAX_PLUGIN_BYTES));
        return Err(unusable(
            location,
            &why,
            "build it in release mode, or grant its data as a folder",
        ));
    }
    Ok(bytes.into())
}
