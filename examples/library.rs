//! Runs the loop from Rust: `cargo run --release --example library`.
//!
//! It plays a scripted model, so it needs no key. Leave out `.model(..)` to use the service that
//! the environment or the configuration names.

use std::sync::Arc;

use ptc_host::{Event, Host, Model, ModelOptions, Run, State};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let host = Host::builder().tools("builtin:inventory").state(State::None).build().await?;
    let replay = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/inventory.jsonl");
    let model = Model::new(ModelOptions { replay: Some(replay.into()), ..Default::default() })?;

    let run = Run::new("Compare inventory with demand for sku_123.").model(model);
    let run = run.listener(Arc::new(|event| {
        if let Event::CallEnded { tool, elapsed, .. } = event {
            eprintln!("{tool} took {elapsed:?}");
        }
    }));
    let reply = host.run(run).await?;

    println!("{}: {}", reply.status, reply.answer.or(reply.error).unwrap_or_default());
    host.close().await
}
