//! Runs admitted calls on MCP servers, which are outside the sandbox.
//!
//! The tools are fixed when the host starts. A lost connection is made again at the next call, and
//! a call is sent twice only where the first attempt provably never reached the tool.

mod catalog;
mod connection;
mod endpoint;
mod fault;
mod process;
mod recast;
mod repair;
mod result;
mod unanswered;

use std::{collections::HashMap, sync::Arc, time::Instant};

use anyhow::Result;
pub(crate) use catalog::plain_name;
pub(crate) use process::files_run;
use rmcp::model::CallToolRequestParams;
use serde_json::Value;
use tokio::sync::Mutex;

use self::{catalog::Catalog, connection::Connection, endpoint::Endpoint, fault::Fault};
use crate::{
    config::{LimitsConfig, McpServerConfig},
    event::{Event, Listener},
    net::Network,
    policy::Admitted,
    secret::Secrets,
    text::one_line,
    tool::{Arguments, FailureCode, Outcome, Source, ToolFailure, ToolSpec},
};

pub(crate) struct Server {
    pub source: Arc<Source>,
    pub tools: Vec<ToolSpec>,
    /// The server's own name for each of ours.
    originals: HashMap<String, String>,
    endpoint: Endpoint,
    /// Locked while connecting, so that calls which find it dead start one process between them.
    connection: Mutex<Option<Arc<Connection>>>,
    listener: Listener,
}

impl Server {
    /// None if the server is optional and cannot be reached, which a notice has then said.
    pub async fn connect(
        name: &str,
        config: &McpServerConfig,
        network: &Network,
        secrets: &Arc<Secrets>,
        listener: &Listener,
    ) -> Result<Option<Self>> {
        let endpoint = Endpoint::new(name, config, network, secrets)?;
        let (connection, listed) = match Connection::open(&endpoint).await {
            Ok(opened) => opened,
            Err(error) if config.optional => {
                notice(listener, name, &format!("is left out, with all its tools: {error:#}"));
                return Ok(None);
            }
            Err(error) => return Err(endpoint.unreachable(&error)),
        };
        let deadline = Instant::now() + config.startup_timeout.min(LimitsConfig::LONGEST_TIMEOUT);
        let catalog = Catalog::new(name, &config.tools, &listed, deadline);
        let Catalog { tools, originals, warnings } = match catalog {
            Ok(catalog) => catalog,
            Err(error) => {
                connection.close().await;
                return Err(error);
            }
        };
        warnings.iter().for_each(|warning| notice(listener, name, warning));
        Ok(Some(Self {
            source: Arc::new(endpoint.source()),
            tools,
            originals,
            endpoint,
            connection: Mutex::new(Some(Arc::new(connection))),
            listener: listener.clone(),
        }))
    }

    /// The result may be any JSON. Dispatch bounds, validates and redacts it. Dropping the future
    /// tells the server that the call is cancelled.
    pub async fn call(&self, call: &Admitted) -> Outcome {
        let name = &call.tool().spec.name;
        let mut params =
            CallToolRequestParams::new(self.originals.get(name).unwrap_or(name).clone());
        params.arguments = exact(call.arguments())?.as_object().cloned();
        let mut repeated = false;
        loop {
            let connection = self.connection().await?;
            let fault = match connection.call(params.clone()).await {
                Ok(result) => return result::outcome(result),
                Err(fault) => fault,
            };
            if matches!(fault, Fault::NeverRan(_) | Fault::Lost(_)) {
                self.forget(&connection).await;
            }
            if repeated || !matches!(fault, Fault::NeverRan(_)) {
                return Err(fault.failure(&self.source.name));
            }
            repeated = true;
        }
    }

    async fn connection(&self) -> Result<Arc<Connection>, ToolFailure> {
        let mut current = self.connection.lock().await;
        if let Some(open) = current.as_ref().filter(|connection| connection.is_open()) {
            return Ok(open.clone());
        }
        if let Some(dead) = current.take() {
            self.report_loss(&dead);
        }
        let name = &self.source.name;
        // The cause can hold host paths, so only the operator gets it.
        let (connection, listed) = Connection::open(&self.endpoint).await.map_err(|error| {
            notice(&self.listener, name, &format!("cannot be reached: {error:#}"));
            Fault::NeverRan("it cannot be reached".into()).failure(name)
        })?;
        for gone in catalog::missing(self.originals.values(), &listed) {
            notice(&self.listener, name, &format!("no longer lists the tool `{gone}`"));
        }
        Ok(current.insert(Arc::new(connection)).clone())
    }

    /// Calls that are still on it keep it alive until they end.
    async fn forget(&self, connection: &Arc<Connection>) {
        let mut current = self.connection.lock().await;
        if let Some(dead) = current.take_if(|current| Arc::ptr_eq(current, connection)) {
            self.report_loss(&dead);
        }
    }

    fn report_loss(&self, dead: &Connection) {
        let last_words = self.endpoint.redact(dead.last_words());
        let loss = format!("lost its connection; the next call makes a new one{last_words}");
        notice(&self.listener, &self.source.name, &loss);
    }

    /// Ends the connection, and any process behind it.
    pub async fn close(&self) {
        if let Some(connection) = self.connection.lock().await.take() {
            connection.close().await;
        }
    }
}

fn notice(listener: &Listener, server: &str, what: &str) {
    listener(&Event::Notice(&one_line(&format!("MCP server `{server}` {what}"))));
}

/// `rmcp` holds a number in 64 bits. Refusing a longer integer is better than rounding it.
fn exact(arguments: &Arguments) -> Result<&Value, ToolFailure> {
    fn holds_huge_number(value: &Value) -> bool {
        match value {
            Value::Number(n) => n.is_f64() && n.as_f64().is_some_and(|n| n.abs() >= 2f64.powi(63)),
            Value::Array(items) => items.iter().any(holds_huge_number),
            Value::Object(fields) => fields.values().any(holds_huge_number),
            _ => false,
        }
    }
    if holds_huge_number(arguments.value()) {
        let sent = arguments.value().to_string();
        let mut integers = arguments.text.split(|c: char| !c.is_ascii_digit());
        if integers.any(|digits| digits.len() >= 19 && !sent.contains(digits)) {
            let cause = "an integer beyond 64 bits cannot reach an MCP server exactly; send it as \
                         a string, or with an exponent if it may be rounded";
            return Err(FailureCode::InvalidArguments.because(cause));
        }
    }
    Ok(arguments.value())
}
