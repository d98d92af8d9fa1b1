//! Wasmtime's settings, and the clock that interrupts guests.

use std::{
    sync::Arc,
    thread::{self, Thread},
    time::Duration,
};

use anyhow::Result;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

/// The most that one component may have. The pool holds this much for every slot, so no guest
/// can use up another's share.
pub(super) const MEMORIES: u32 = 4;
pub(super) const TABLES: u32 = 8;
/// An interpreter is a few dozen linked modules.
pub(super) const CORE_INSTANCES: u32 = 200;
const TABLE_ELEMENTS: usize = 200_000;

/// A guest that spins gives up its thread within two of these.
const TICK: Duration = Duration::from_millis(2);

pub(super) fn new(slots: usize) -> Result<Engine> {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .wasm_memory64(false)
        // Interpreters recurse deeply. Host functions run on what is left.
        .max_wasm_stack(4 << 20)
        .async_stack_size(5 << 20)
        .async_stack_zeroing(true)
        .wasm_backtrace_max_frames(None)
        .native_unwind_info(false)
        .generate_address_map(false);
    let pooled = Engine::new(config.clone().allocation_strategy(pool(slots.try_into()?)));
    // The pool reserves terabytes of address space. Where that is refused, reserve little.
    config
        .memory_reservation(0)
        .memory_reservation_for_growth(16 << 20)
        .memory_guard_size(64 << 10);
    Ok(pooled.or_else(|_| Engine::new(&config))?)
}

fn pool(slots: u32) -> PoolingAllocationConfig {
    // Without the scan, all that is kept resident is rewritten after every call.
    let scans = PoolingAllocationConfig::is_pagemap_scan_available();
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .total_stacks(slots)
        .total_core_instances(slots * CORE_INSTANCES)
        .total_memories(slots * MEMORIES)
        .total_tables(slots * TABLES)
        .max_core_instances_per_component(CORE_INSTANCES)
        .max_memories_per_component(MEMORIES)
        .max_memories_per_module(MEMORIES)
        .max_tables_per_component(TABLES)
        .max_tables_per_module(TABLES)
        .table_elements(TABLE_ELEMENTS)
        .max_component_instance_size(16 << 20)
        .max_core_instance_size(8 << 20)
        .pagemap_scan(Enabled::Auto)
        .linear_memory_keep_resident(if scans { 1 << 20 } else { 0 })
        .table_keep_resident(64 << 10)
        .async_stack_keep_resident(16 << 10);
    pool
}

/// Advances the engine's epoch from a thread that no guest can starve. It sleeps while no guest
/// runs, and ends with the sandbox.
pub(super) struct Ticker {
    guests: Ticking,
    thread: Thread,
}

/// Held by every store.
pub(super) type Ticking = Arc<()>;

impl Ticker {
    pub fn start(engine: &Engine) -> Result<Self> {
        let guests = Ticking::default();
        let (holders, engine) = (Arc::downgrade(&guests), engine.weak());
        let tick = move || {
            while holders.strong_count() > 0 {
                thread::sleep(TICK);
                engine.upgrade().inspect(|engine| engine.increment_epoch());
                if holders.strong_count() == 1 {
                    // The limit covers a last guest that outlives the sandbox.
                    thread::park_timeout(Duration::from_secs(1));
                }
            }
        };
        let thread = thread::Builder::new().name("epochs".into()).spawn(tick)?.thread().clone();
        Ok(Self { guests, thread })
    }

    pub fn hold(&self) -> Ticking {
        let ticking = self.guests.clone();
        self.thread.unpark();
        ticking
    }
}
