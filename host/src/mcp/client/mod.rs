//! Runs admitted calls on MCP servers, which are outside the sandbox.

use std::sync::Arc;

use anyhow::Result;

use crate::{
    config::McpServerConfig,
    event::Listener,
    net::Network,
    policy::Admitted,
    secret::Secrets,
    tool::{Outcome, Source, ToolSpec},
};

pub(crate) struct Server {
    pub source: Arc<Source>,
    pub tools: Vec<ToolSpec>,
}

impl Server {
    /// None if the server is optional and cannot be reached, which a notice has then said.
    pub async fn connect(
        _name: &str,
        _config: &McpServerConfig,
        _network: &Network,
        _secrets: &Arc<Secrets>,
        _listener: &Listener,
    ) -> Result<Option<Self>> {
        unimplemented!()
    }

    /// The result may be any JSON. Dispatch bounds, validates and redacts it.
    pub async fn call(&self, _call: &Admitted) -> Outcome {
        unimplemented!()
    }

    /// Ends the connection, and any process behind it.
    pub async fn close(&self) {}
}
