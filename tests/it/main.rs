//! Every integration test, in one binary, since each binary links wasmtime again.

mod agent;
mod authoring;
mod components;
mod core;
mod docs;
mod journal;
mod mcp;
mod plugins;
mod program;
mod server;
mod sql;
mod support;
