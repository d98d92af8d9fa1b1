//! One call in a new sandbox, through all of dispatch with the audit log on, beside bare wasmtime
//! doing only the instantiation and the call. The sides take turns, so both meet the same noise.

use std::time::{Duration, Instant};

use anyhow::Result;
use ptc_host::{Host, State};
use wasmtime::{
    Config, Enabled, Engine, PoolingAllocationConfig, Store,
    component::{Component, Linker, ResourceTable},
};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

wasmtime::component::bindgen!({ path: "wit/tool.wit", world: "plugin" });

const PLUGIN: &str = "tools-wasm/inventory.wasm";
const TOOL: &str = "get_inventory";
const ARGUMENTS: &str = r#"{"sku":"sku_123"}"#;
const ROUNDS: usize = 41;
const CALLS: u32 = 1000;

#[derive(Default)]
struct Bare {
    wasi: WasiCtx,
    table: ResourceTable,
}

impl WasiView for Bare {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

/// Wasmtime at its fastest: pooled, kept resident and synchronous, with no limit of any kind.
fn bare() -> wasmtime::Result<impl Fn() -> wasmtime::Result<String>> {
    let mut pool = PoolingAllocationConfig::new();
    pool.pagemap_scan(Enabled::Auto)
        .linear_memory_keep_resident(1 << 20)
        .table_keep_resident(64 << 10);
    let engine = Engine::new(Config::new().allocation_strategy(pool))?;
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
    let plugin = PluginPre::new(linker.instantiate_pre(&Component::from_file(&engine, PLUGIN)?)?)?;
    Ok(move || {
        let mut store = Store::new(&engine, Bare::default());
        let instance = plugin.instantiate(&mut store)?;
        let result = instance.ptc_tool_tools().call_call(&mut store, TOOL, ARGUMENTS)?;
        result.map_err(|failure| wasmtime::format_err!("{failure:?}"))
    })
}

fn median_micros(mut rounds: Vec<Duration>) -> f64 {
    rounds.sort();
    (rounds[rounds.len() / 2] / CALLS).as_secs_f64() * 1e6
}

fn main() -> Result<()> {
    let (bare, folder) = (bare()?, tempfile::tempdir()?);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let state = State::File(folder.path().join("state.db"));
    let host = runtime.block_on(Host::builder().tools(PLUGIN).state(state).build())?;
    assert_eq!(runtime.block_on(host.call(TOOL, ARGUMENTS))??.json(), bare()?);

    let (mut theirs, mut ours) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let since = Instant::now();
        (0..CALLS).try_for_each(|_| bare().map(drop))?;
        theirs.push(since.elapsed());

        let since = Instant::now();
        runtime.block_on(async {
            for _ in 0..CALLS {
                host.call(TOOL, ARGUMENTS).await??;
            }
            anyhow::Ok(())
        })?;
        ours.push(since.elapsed());
    }
    let (ours, theirs) = (median_micros(ours), median_micros(theirs));
    println!("dispatched call {ours:.1} µs, bare wasmtime {theirs:.1} µs: {:.2}x", ours / theirs);
    runtime.block_on(host.close())
}
