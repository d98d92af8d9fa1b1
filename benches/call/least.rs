//! The least that a host with our default safeguards must do for a call, each by the shortest way.
//!
//! It has one tool, and no grants, rules, secrets, events or handling of failures.

use std::{
    mem,
    path::Path,
    sync::Arc,
    thread,
    time::{Duration, Instant, SystemTime},
};

use anyhow::Result;
use jsonschema::{Validator, json::JsonText};
use parking_lot::Mutex;
use ptc_host::ToolSpec;
use serde::Serialize;
use tokio::sync::Semaphore;
use wasmtime::{
    Engine, Store, StoreLimitsBuilder,
    component::{Component, Linker},
};

use crate::{ARGUMENTS, Bare, PLUGIN, TOOL, exports::ptc::tool::tools::Failure, pooled};

#[path = "../../host/src/tool/json.rs"]
mod json;

pub fn host(tool: &ToolSpec, log: &Path) -> Result<impl AsyncFn() -> Result<String> + use<>> {
    let engine = Engine::new(pooled().epoch_interruption(true).async_stack_zeroing(true))?;
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    let plugin = linker.instantiate_pre(&Component::from_file(&engine, PLUGIN)?)?;
    let tools = plugin.component().get_export_index(None, "ptc:tool/tools@0.1.0");
    let call = plugin.component().get_export_index(tools.as_ref(), "call").expect("it has `call`");
    let [input, output] = [&tool.input, tool.output.as_ref().expect("it has an output schema")]
        .map(|schema| jsonschema::options_for::<JsonText>().build(schema.value()).unwrap());
    let (log, places) = (Log::start(log)?, Semaphore::new(64));
    Ok(async move || {
        check(&input, ARGUMENTS)?;
        let _place = places.acquire().await?;
        log.add(&(SystemTime::now(), TOOL, ARGUMENTS.len()))?;
        let since = Instant::now();
        let limits = StoreLimitsBuilder::new().memory_size(256 << 20).build();
        let mut store = Store::new(&engine, Bare { limits, ..Bare::default() });
        store.limiter(|data| &mut data.limits);
        store.set_epoch_deadline(1);
        let instance = plugin.instantiate_async(&mut store).await?;
        let call = instance.get_typed_func(&mut store, call)?;
        let (result,): (Result<String, Failure>,) =
            call.call_async(&mut store, (TOOL, ARGUMENTS)).await?;
        let result = result?;
        check(&output, &result)?;
        log.add(&(since.elapsed(), result.len()))?;
        Ok(result)
    })
}

fn check(schema: &Validator<JsonText>, text: &str) -> Result<()> {
    let settled = json::settle(text)?;
    anyhow::ensure!(schema.is_valid(JsonText::parse(settled.as_bytes())?.root()));
    Ok(())
}

/// Committed in batches by another thread, as the host's is.
struct Log(Arc<Mutex<Vec<u8>>>);

impl Log {
    fn start(path: &Path) -> Result<Self> {
        let database = rusqlite::Connection::open(path)?;
        database.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE log (batch)",
        )?;
        let pending = Arc::<Mutex<Vec<u8>>>::default();
        let shared = pending.clone();
        thread::spawn(move || {
            while Arc::strong_count(&shared) > 1 {
                thread::sleep(Duration::from_millis(5));
                let batch = mem::take(&mut *shared.lock());
                if !batch.is_empty() {
                    database.execute("INSERT INTO log VALUES (?)", [batch]).unwrap();
                }
            }
        });
        Ok(Self(pending))
    }

    fn add(&self, record: &impl Serialize) -> Result<()> {
        Ok(serde_json::to_writer(&mut *self.0.lock(), record)?)
    }
}
