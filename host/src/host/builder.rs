//! Gathers what a host is made from.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use parking_lot::Mutex;

use super::{Host, load};
use crate::{
    approval::Approver,
    config::Config,
    dispatch::{Dispatcher, Session},
    event::Listener,
    journal::{Journal, State},
    net::Network,
    program::Programs,
    sandbox::Sandbox,
    secret::Secrets,
    tool::Schema,
};

/// Makes a [`Host`].
#[derive(Default)]
#[must_use]
pub struct HostBuilder {
    tools: Vec<PathBuf>,
    pub(crate) config: Config,
    state: State,
    approver: Option<Arc<dyn Approver>>,
    listener: Option<Listener>,
    /// Where the command line keeps the hosts that it must close on its way out.
    pub(crate) built: Arc<Mutex<Vec<Host>>>,
}

impl HostBuilder {
    /// Adds a `.wasm` file, every `.wasm` directly in a folder, or `builtin:NAME`.
    pub fn tools(mut self, path: impl AsRef<Path>) -> Self {
        self.tools.push(path.as_ref().into());
        self
    }

    /// Sets the grants, rules and limits. Without it, nothing is granted.
    pub fn config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    /// Sets where threads and the audit log are kept.
    pub fn state(self, state: State) -> Self {
        Self { state, ..self }
    }

    /// Sets who answers for calls that need approval. Without one, they do not run.
    pub fn approver(self, approver: Arc<dyn Approver>) -> Self {
        Self { approver: Some(approver), ..self }
    }

    /// Sets what receives progress and notices.
    pub fn listener(self, listener: Listener) -> Self {
        Self { listener: Some(listener), ..self }
    }

    /// Loads the plugins, connects to the MCP servers and opens the state.
    pub async fn build(self) -> Result<Host> {
        let Self { tools, config, state, approver, listener, built } = self;
        let listener = listener.unwrap_or_else(|| Arc::new(|_| {}));
        // On another core, while this one sets up the sandbox and the state.
        _ = std::thread::Builder::new().spawn(Schema::warm_up);
        let network = Network::new(&config.network)?;
        let secrets = Arc::new(Secrets::new(&config, &network));
        secrets.learn(&config).await;
        let calls_at_once = config.limits.calls_at_once();
        let plugins = load::plan(&config, &tools, &state)?;
        let sandbox = Arc::new(Sandbox::new(calls_at_once, network.clone(), listener.clone())?);
        let journal = Journal::open(&state, &network).await?;
        let catalog =
            load::catalog(&config, plugins, &sandbox, &network, &secrets, &listener).await?;
        let dispatcher =
            Arc::new(Dispatcher::new(catalog, sandbox.clone(), secrets.clone(), calls_at_once));
        let own = Session::new(
            dispatcher.clone(),
            journal.audit_only("call", None),
            &[],
            listener.clone(),
        );
        let host = Host {
            programs: Arc::new(Programs::new(sandbox, config.programs)),
            own: own.with_approver(approver.clone()),
            model: Default::default(),
            config: config.into(),
            dispatcher,
            journal,
            network,
            secrets,
            approver,
            listener,
        };
        built.lock().push(host.clone());
        Ok(host)
    }
}
