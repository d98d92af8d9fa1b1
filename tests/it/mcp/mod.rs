//! MCP in both directions, and tool search.

mod client;
mod client_faults;
mod client_stdio;
pub mod mock;
pub mod peer;
mod reference_servers;
mod search;
mod server;
mod server_approval;
mod server_batches;
mod server_http;

use crate::support::Project;

/// A project whose one plugin is the probe, followed by `more` configuration.
fn with_probe(more: &str) -> Project {
    Project::new()
        .config(&format!("[plugins.probe]\nfrom = '$REPO/tests/plugins/probe.wasm'\n{more}"))
}

/// Waits for something that another process is about to do.
#[track_caller]
fn eventually(what: &str, mut happened: impl FnMut() -> bool) {
    for _ in 0..3000 {
        if happened() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    panic!("never happened: {what}");
}
