//! Runs an admitted call in a new WebAssembly instance. This module alone imports wasmtime.
//!
//! An instance starts with nothing, gets its own call's grants, and is never used again.

mod bounds;
mod builtin;
mod cache;
mod call;
mod description;
mod engine;
mod failure;
mod files;
mod functions;
mod guest;
mod http;
mod plugin;
pub(crate) mod script;
mod settings;
mod trace;
mod worker;
mod world;

use std::sync::OnceLock;

use anyhow::Result;
pub(crate) use cache::folder as cache_folder;
use failure::failure;
use guest::Guest;
pub(crate) use plugin::{MAX_PLUGIN_BYTES, Plugin};
pub(crate) use trace::Report;
use wasmtime::{
    Engine,
    component::{Component, Linker},
};

use self::{cache::Cache, engine::Ticker, http::Clients};
use crate::{event::Listener, net::Network};

/// Local programs that the pool has room for, beside the calls.
pub(crate) const PROGRAMS_AT_ONCE: usize = 64;

pub(crate) struct Sandbox {
    engine: Engine,
    linker: OnceLock<Linker<Guest>>,
    ticker: Ticker,
    cache: Cache,
    clients: std::sync::Arc<Clients>,
    listener: Listener,
}

impl Sandbox {
    pub fn new(calls_at_once: usize, network: Network, listener: Listener) -> Result<Self> {
        let engine = engine::new(calls_at_once + PROGRAMS_AT_ONCE)?;
        Ok(Self {
            ticker: Ticker::start(&engine)?,
            cache: Cache::open(&engine, &listener),
            clients: Clients::new(network).into(),
            linker: OnceLock::new(),
            engine,
            listener,
        })
    }

    /// Everything that a guest may import. Access is decided when it is used.
    fn linker(&self) -> &Linker<Guest> {
        self.linker.get_or_init(|| {
            let link = || {
                let mut linker = Linker::new(&self.engine);
                wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
                wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
                settings::link(&mut linker)?;
                files::link(&mut linker)?;
                http::lengths::link(&mut linker)?;
                wasmtime::Result::<_>::Ok(linker)
            };
            link().expect("the host's own interfaces link")
        })
    }

    /// Compiles a component that is part of this program, or takes it from the cache. It blocks.
    fn load_embedded(&self, name: &str, bytes: &'static [u8]) -> Result<Component> {
        let digest = self.cache.digest(cache::Stamp::of_embedded(name), || Ok(bytes.into()))?;
        self.cache.component(&self.engine, &digest, || {
            (self.listener)(&crate::event::Event::Compiling { plugin: name });
            Ok(Component::from_binary(&self.engine, bytes)?)
        })
    }
}
