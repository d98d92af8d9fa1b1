//! One call in a new sandbox, through all of dispatch with the audit log on, beside bare wasmtime
//! doing only the instantiation and the call. The sides take turns, so both meet the same noise.

use std::time::Instant;

use anyhow::Result;
use ptc_host::{Host, State};
use wasmtime::{
    Config, Enabled, Engine, PoolingAllocationConfig, Store, StoreLimits,
    component::{Component, Linker, ResourceTable},
};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

mod least;

wasmtime::component::bindgen!({ path: "wit/tool.wit", world: "plugin" });

/// As in the binary, and the same for every side.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PLUGIN: &str = "tools-wasm/inventory.wasm";
const TOOL: &str = "get_inventory";
const ARGUMENTS: &str = r#"{"sku":"sku_123"}"#;
const ROUNDS: usize = 41;
const CALLS: u32 = 1000;

#[derive(Default)]
struct Bare {
    wasi: Option<WasiCtx>,
    table: ResourceTable,
    limits: StoreLimits,
}

impl WasiView for Bare {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: self.wasi.get_or_insert_default(), table: &mut self.table }
    }
}

fn pooled() -> Config {
    let mut pool = PoolingAllocationConfig::new();
    pool.pagemap_scan(Enabled::Auto)
        .linear_memory_keep_resident(1 << 20)
        .table_keep_resident(64 << 10)
        .async_stack_keep_resident(16 << 10);
    Config::new().allocation_strategy(pool).clone()
}

/// Wasmtime with its usual bindings and its fastest settings: pooled, kept resident and
/// synchronous, with no limit of any kind.
fn bare() -> wasmtime::Result<impl AsyncFn() -> Result<String>> {
    let engine = Engine::new(&pooled())?;
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
    let plugin = PluginPre::new(linker.instantiate_pre(&Component::from_file(&engine, PLUGIN)?)?)?;
    Ok(async move || {
        let mut store =
            Store::new(&engine, Bare { wasi: Some(WasiCtx::default()), ..Bare::default() });
        let instance = plugin.instantiate(&mut store)?;
        Ok(instance.ptc_tool_tools().call_call(&mut store, TOOL, ARGUMENTS)??)
    })
}

/// Microseconds for one call.
async fn time(call: &impl AsyncFn() -> Result<String>, expected: &str) -> Result<f64> {
    let since = Instant::now();
    for _ in 0..CALLS {
        assert_eq!(call().await?, expected);
    }
    Ok(since.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let state = State::File(folder.path().join("state.db"));
    let host = Host::builder().tools(PLUGIN).state(state).build().await?;
    let tool = host.tools().find(|tool| tool.name == TOOL).expect("the plugin has it").clone();
    // As the host does: compiling on this thread would scatter its heap, and slow every side.
    let log = folder.path().join("least.db");
    let (bare, least) =
        tokio::task::spawn_blocking(move || (bare(), least::host(&tool, &log))).await?;
    let (bare, least) = (bare?, least?);
    let call = async || Ok(host.call(TOOL, ARGUMENTS).await??.json().to_owned());
    let program = async || Ok(host.exec("1 + 2").await?.output);

    let (answer, mut rounds) = (bare().await?, Vec::new());
    for _ in 0..ROUNDS {
        rounds.push([
            time(&call, &answer).await?,
            time(&bare, &answer).await?,
            time(&least, &answer).await?,
            time(&program, "3").await?,
        ]);
    }
    let mut median = |of: &dyn Fn(&[f64; 4]) -> f64| {
        rounds.sort_by(|a, b| of(a).total_cmp(&of(b)));
        of(&rounds[ROUNDS / 2])
    };
    let [ours, bare, least, program] = [0, 1, 2, 3].map(|side| median(&|round| round[side]));
    // Within a round, since the machine's speed can change between rounds.
    let [to_bare, to_least] = [1, 2].map(|side| median(&|round| round[0] / round[side]));
    println!("dispatched call {ours:.1} µs, bare wasmtime {bare:.1} µs: {to_bare:.2}x");
    println!("the least that our safeguards take, {least:.1} µs: {to_least:.2}x");
    println!("a fresh program through the library {program:.0} µs");
    host.close().await
}
