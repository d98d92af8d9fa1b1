//! The public face of the library, which wires its parts together.

mod builder;
mod exec;
mod load;
mod run;

use std::sync::Arc;

use anyhow::Result;
pub use builder::HostBuilder;
pub use exec::*;
pub(crate) use load::inspect;
pub use run::*;

use crate::{
    approval::Approver,
    config::Config,
    dispatch::{Backend, Dispatcher, Halt, Session},
    event::Listener,
    journal::{Entry, Journal, Thread},
    net::Network,
    program::Programs,
    secret::Secrets,
    tool::{Call, Caller, Outcome, Place, ToolSpec},
};

/// Tools, and the means to run them for a model, a program or you. Clones share everything.
#[derive(Clone)]
pub struct Host {
    pub(crate) config: Arc<Config>,
    pub(crate) dispatcher: Arc<Dispatcher>,
    pub(crate) journal: Journal,
    pub(crate) programs: Arc<Programs>,
    pub(crate) model: crate::agent::Model,
    pub(crate) network: Network,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    pub(crate) listener: Listener,
    /// For the calls that no model drives.
    own: Session,
}

impl Host {
    /// A host with no tools and no grants, to add to.
    pub fn builder() -> HostBuilder {
        HostBuilder::default()
    }

    /// The tools that a model is offered.
    pub fn tools(&self) -> impl Iterator<Item = &ToolSpec> {
        self.dispatcher.tools().iter().map(|tool| &tool.spec)
    }

    /// Calls a tool with JSON arguments, under the same rules as a model's direct call.
    ///
    /// A failed call is the inner error; the outer one means that the host cannot go on. All
    /// such calls on one host count as one run, for `max_calls` and for private data.
    pub async fn call(&self, tool: &str, arguments: impl Into<String>) -> Result<Outcome> {
        let (place, tool) = (Place::of_item(self.own.next_item()), tool.into());
        let call = Call { place, caller: Caller::Direct, tool, arguments: arguments.into() };
        self.own.call(call).await.map_err(Halt::into_error)
    }

    /// Ends the MCP servers that it started, and writes out the audit log.
    pub async fn close(&self) -> Result<()> {
        let mut servers = Vec::new();
        for listed in self.dispatcher.catalog.all() {
            if let Backend::Mcp(server) = &listed.backend {
                servers.push(server);
            }
        }
        servers.dedup_by_key(|server| Arc::as_ptr(server));
        futures::future::join_all(servers.into_iter().map(|server| server.close())).await;
        self.journal.flush().await
    }

    pub(crate) fn session(&self, thread: Thread, history: &[Entry]) -> Session {
        Session::new(self.dispatcher.clone(), thread, history, self.listener.clone())
            .with_approver(self.approver.clone())
    }
}
