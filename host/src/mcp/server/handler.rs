//! Answers one client's requests, whichever transport they came by.

use std::sync::Arc;

use rmcp::{
    RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, ErrorData, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
};
use serde_json::Value;
use tokio::sync::SetOnce;

use super::{
    Offer,
    elicit::{self, Elicitor},
    message::ArgumentText,
    reply::reply,
};
use crate::dispatch::Session;

/// What the host remembers of a client: over stdio a connection, over HTTP a caller.
pub(super) struct Client {
    offer: Arc<Offer>,
    session: Session,
    /// None for a client that may not approve its own calls.
    elicitor: Option<Elicitor>,
}

impl Client {
    pub fn new(offer: Arc<Offer>, user: Option<&str>, approves: bool) -> Self {
        let session = offer.session("mcp", user);
        let elicitor = approves.then(|| Elicitor::new(offer.clone(), session.clone()));
        Self { offer, session, elicitor }
    }

    async fn call(
        &self,
        params: CallToolRequestParams,
        arguments: String,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = params.name.into_owned();
        match (&self.elicitor, params.request_state) {
            (Some(elicitor), Some(state)) => {
                let replies = params.input_responses.unwrap_or_default();
                elicitor.resume(&state, (&tool, &arguments), &replies, context).await
            }
            (Some(elicitor), None) if elicit::is_possible(context) => {
                elicitor.start(tool, arguments, context).await
            }
            _ => {
                let ended = self.offer.call(&self.session, tool, arguments).await;
                reply(&self.session, ended).map(Into::into)
            }
        }
    }
}

/// The handshake needs no host, so it is answered while plugins still compile.
#[derive(Clone)]
pub(super) struct Handler(pub Arc<SetOnce<Client>>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(crate::mcp::implementation())
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.0.get()?.offer.listing().iter().find(|tool| tool.name == name).cloned()
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.and_then(|page| page.cursor).is_some() {
            return Err(ErrorData::invalid_params("the list has one page; send no cursor", None));
        }
        let client = context.ct.run_until_cancelled(self.0.wait()).await.ok_or_else(cancelled)?;
        Ok(ListToolsResult::with_all_items(client.offer.listing().to_vec()))
    }

    async fn call_tool(
        &self,
        mut params: CallToolRequestParams,
        mut context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let extensions = &mut context.extensions;
        let text = extensions.remove::<ArgumentText>();
        let text =
            text.or_else(|| extensions.get_mut::<http::request::Parts>()?.extensions.remove());
        let arguments = match text {
            Some(ArgumentText(text)) => text,
            None => Value::from(params.arguments.take()).to_string(),
        };
        // Dropping the call is what stops its guest.
        let call = async { self.0.wait().await.call(params, arguments, &context).await };
        context.ct.run_until_cancelled(call).await.ok_or_else(cancelled)?
    }
}

fn cancelled() -> ErrorData {
    ErrorData::internal_error("the connection was closed before this request ended", None)
}
