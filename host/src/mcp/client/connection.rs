//! One live connection to a server: the handshake, the list of tools, and calls.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rmcp::{
    RoleClient, ServiceError,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ClientCapabilities, ClientConfig,
        ClientRequest, ClientResult, ErrorCode, ErrorData, ListToolsRequest,
        PaginatedRequestParams, ProtocolVersion, ServerNotification, ServerRequest,
    },
    service::{
        ClientInitializeError, ClientLifecycleMode, NotificationContext, RequestContext,
        RunningService, serve_client_with_lifecycle,
    },
};
use serde::Deserialize;
use serde_json::Value;
use tokio::{sync::RwLock, time::timeout};

use super::{
    endpoint::Endpoint,
    fault::{self, Fault},
    process::Process,
    unanswered::Bounded,
};
use crate::text::shorten;

/// A result comes twice, as text and as data, so this is several times the limit on output.
pub(super) const LONGEST_MESSAGE: usize = 64 << 20;
const LONGEST_CAUSE: usize = 1_000;
const MOST_TOOLS: usize = 10_000;
const MOST_LISTED_BYTES: usize = 64 << 20;
/// For telling a server that we are leaving.
const FAREWELL: Duration = Duration::from_secs(1);

/// It declares no capability: a server cannot ask for the model, a person or our folders.
struct Client;

impl rmcp::Service<RoleClient> for Client {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), crate::mcp::implementation())
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn handle_request(
        &self,
        request: ServerRequest,
        _: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        match request {
            ServerRequest::PingRequest(_) => Ok(ClientResult::empty(())),
            _ => Err(ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                "this client only calls tools",
                None,
            )),
        }
    }

    async fn handle_notification(
        &self,
        _: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }
}

type Service = RunningService<RoleClient, Client>;

pub(super) struct Connection {
    /// Calls share it, and only closing takes it alone.
    service: RwLock<Service>,
    process: Option<Process>,
}

impl Connection {
    /// Connects and lists the tools, as the server wrote them, within the start-up limit.
    pub async fn open(endpoint: &Endpoint) -> Result<(Self, Vec<Value>)> {
        let limit = endpoint.config.startup_timeout;
        let mut process = None;
        let opening = async {
            let service = negotiate(endpoint, &mut process).await?;
            let listed = list_tools(&service).await.context("it did not list its tools")?;
            anyhow::Ok((service, listed))
        };
        let error = match timeout(limit, opening).await {
            Ok(Ok((service, mut listed))) => {
                listed.iter_mut().for_each(|tool| endpoint.redact_prose(tool));
                return Ok((Self { service: service.into(), process }, listed));
            }
            Ok(Err(error)) => format!("{error:#}"),
            Err(_) => {
                let limit = humantime::format_duration(limit);
                format!("it did not answer within {limit} (`startup_timeout`)")
            }
        };
        let ending = match process {
            Some(process) => process.autopsy().await,
            None => String::new(),
        };
        // Half a secret would not be recognised, so it is cut last.
        Err(anyhow!(
            "{}{}",
            shorten(&endpoint.redact(error), LONGEST_CAUSE),
            endpoint.redact(ending)
        ))
    }

    pub fn is_open(&self) -> bool {
        self.service.try_read().is_ok_and(|service| !service.is_transport_closed())
    }

    /// A server may answer with a state, for the call to be sent again with. It has begun by then.
    pub async fn call(&self, mut params: CallToolRequestParams) -> Result<CallToolResult, Fault> {
        let service = self.service.read().await;
        params.request_state = match service.call_tool_once(params.clone()).await? {
            CallToolResponse::Complete(result) => return Ok(result),
            CallToolResponse::InputRequired(more) if more.request_state.is_some() => {
                more.request_state
            }
            _ => return Err(ServiceError::UnexpectedResponse.into()),
        };
        service.call_tool(params).await.map_err(|error| match error.into() {
            Fault::NeverRan(cause) => Fault::Lost(cause),
            fault => fault,
        })
    }

    /// The end of what its process wrote to stderr, as a clause to add to a message.
    pub fn last_words(&self) -> String {
        self.process.as_ref().map(Process::last_words).unwrap_or_default()
    }

    pub async fn close(&self) {
        _ = timeout(FAREWELL, async { self.service.write().await.close().await }).await;
        if let Some(process) = &self.process {
            process.stop().await;
        }
    }
}

/// Revision 2026-07-28 begins with `discover`, and earlier ones with `initialize`. A process gets
/// `initialize` first, since older ones exit or fall silent at anything else.
async fn negotiate(endpoint: &Endpoint, process: &mut Option<Process>) -> Result<Service> {
    use ClientLifecycleMode::{Auto, Initialize};
    let newest = Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None };
    let (limit, over_http) = (endpoint.config.startup_timeout, endpoint.config.url.is_some());
    // Some older HTTP servers never answer `discover`.
    let (first, patience, second) = match over_http {
        true => (newest, limit / 2, Initialize),
        false => (Initialize, Duration::MAX, newest),
    };
    let started = match timeout(patience, start(endpoint, process, first)).await.ok().transpose()? {
        Some(started) if !started.as_ref().is_err_and(|e| fault::is_refusal(e, over_http)) => {
            started
        }
        _ => start(endpoint, process, second).await?,
    };
    started.map_err(|error| anyhow!(fault::explain_handshake(error)))
}

async fn start(
    endpoint: &Endpoint,
    process: &mut Option<Process>,
    lifecycle: ClientLifecycleMode,
) -> Result<Result<Service, ClientInitializeError>> {
    if let Some(url) = &endpoint.config.url {
        let http = Bounded::new(endpoint.http(url).await?);
        return Ok(serve_client_with_lifecycle(Client, http, lifecycle).await);
    }
    *process = None;
    let (started, pipes) = Process::start(&endpoint.config, endpoint.environment().await?)?;
    *process = Some(started);
    let pipes = Bounded::new(pipes.with_max_line_length(LONGEST_MESSAGE));
    Ok(serve_client_with_lifecycle(Client, pipes, lifecycle).await)
}

/// Reads pages as plain JSON, since `rmcp`'s own list fails whole on one malformed tool.
async fn list_tools(service: &Service) -> Result<Vec<Value>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        tools: Vec<Value>,
        next_cursor: Option<String>,
    }

    // Only the revisions with no `initialize` say that an empty cursor is one like any other.
    let empty_means_none =
        service.peer_info().is_none_or(|server| server.protocol_version.has_initialize());
    let (mut tools, mut cursor, mut bytes) = (Vec::new(), None, 0);
    loop {
        let params = PaginatedRequestParams::default().with_cursor(cursor.clone());
        let request = ClientRequest::ListToolsRequest(ListToolsRequest::with_param(params));
        let page = service.send_request(request).await.map_err(|e| anyhow!(fault::explain(&e)))?;
        let page = serde_json::to_vec(&page)?;
        bytes += page.len();
        let page: Page = serde_json::from_slice(&page)?;
        tools.extend(page.tools);
        ensure!(
            tools.len() <= MOST_TOOLS && bytes <= MOST_LISTED_BYTES,
            "the list is past {MOST_TOOLS} tools or {MOST_LISTED_BYTES} bytes",
        );
        let next = page.next_cursor.filter(|next| !(empty_means_none && next.is_empty()));
        let Some(next) = next else { return Ok(tools) };
        ensure!(cursor.as_ref() != Some(&next), "it gives the same page again and again");
        cursor = Some(next);
    }
}
