//! Initialises the JavaScript runtime and saves it in that state, so that no program pays for it.
//!
//! `scripts/build-guests js-runtime` runs it, as `snapshot BUILT.wasm JS_FOLDER OUTPUT.wasm`.

use std::{env, fs, path::Path};

use anyhow::{Context, Result, anyhow, bail};
use wasmtime::{
    Config, Engine, OptLevel, Store,
    component::{Component, Instance, Lift, Linker, ResourceTable},
};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wizer::{ComponentInstanceState, Wizer};

#[tokio::main]
async fn main() -> Result<()> {
    let [built, sources, output] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: snapshot BUILT.wasm JS_FOLDER OUTPUT.wasm");
    };
    let wasm = fs::read(built).with_context(|| format!("cannot read `{built}`"))?;
    let wizer = Wizer::new();
    let (context, instrumented) = wizer.instrument_component(&wasm)?;
    let mut running = Running::new(&instrumented).await?;
    running.initialize(modules(sources.as_ref())?).await?;
    Ok(fs::write(output, wizer.snapshot_component(&context, &mut running).await?)?)
}

/// The name and text of each file in `folder`.
fn modules(folder: &Path) -> Result<Vec<(String, String)>> {
    let mut modules = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        modules.push((name, fs::read_to_string(entry.path())?));
    }
    modules.sort();
    Ok(modules)
}

struct Wasi(WasiCtx, ResourceTable);

impl WasiView for Wasi {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

struct Running {
    store: Store<Wasi>,
    instance: Instance,
}

impl Running {
    async fn new(wasm: &[u8]) -> Result<Self> {
        let engine = Engine::new(Config::new().cranelift_opt_level(OptLevel::None))?;
        let component = Component::from_binary(&engine, wasm)?;
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        let mut requests = linker.instance("ptc:program/requests@0.1.0")?;
        for name in ["ask-for-call", "set-timer", "clear-timer", "write-line", "tool-names"] {
            requests.func_new(name, |_, _, _, _| wasmtime::bail!("no program is running"))?;
        }
        requests.func_wrap("unix-milliseconds", |_, ()| Ok((0_u64,)))?;
        let wasi = WasiCtx::builder().inherit_stderr().build();
        let mut store = Store::new(&engine, Wasi(wasi, ResourceTable::new()));
        let instance = linker.instantiate_async(&mut store, &component).await?;
        Ok(Self { store, instance })
    }

    async fn initialize(&mut self, modules: Vec<(String, String)>) -> Result<()> {
        let initialize = self.instance.get_typed_func(&mut self.store, "initialize")?;
        let (result,): (Result<(), String>,) =
            initialize.call_async(&mut self.store, (modules,)).await?;
        result.map_err(|error| anyhow!("the runtime's JavaScript failed: {error}"))
    }

    /// Calls one of the accessors that wizer added. Its trait leaves no way to report a failure.
    async fn read<T: Lift + 'static>(&mut self, interface: &str, name: &str) -> T {
        let Self { store, instance } = self;
        let interface = instance.get_export_index(&mut *store, None, interface);
        let index = instance.get_export_index(&mut *store, interface.as_ref(), name);
        let accessor = instance.get_typed_func::<(), (T,)>(&mut *store, index.expect(name));
        accessor.expect(name).call_async(store, ()).await.expect(name).0
    }
}

impl ComponentInstanceState for Running {
    async fn call_func_ret_list_u8(
        &mut self,
        interface: &str,
        name: &str,
        contents: impl FnOnce(&[u8]) + Send,
    ) {
        contents(&self.read::<Vec<u8>>(interface, name).await);
    }

    async fn call_func_ret_s32(&mut self, interface: &str, name: &str) -> i32 {
        self.read(interface, name).await
    }

    async fn call_func_ret_s64(&mut self, interface: &str, name: &str) -> i64 {
        self.read(interface, name).await
    }

    async fn call_func_ret_f32(&mut self, interface: &str, name: &str) -> u32 {
        self.read::<f32>(interface, name).await.to_bits()
    }

    async fn call_func_ret_f64(&mut self, interface: &str, name: &str) -> u64 {
        self.read::<f64>(interface, name).await.to_bits()
    }
}
