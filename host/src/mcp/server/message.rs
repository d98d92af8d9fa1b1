//! Reads a client's message, with the arguments of a `tools/call` left as text.
//!
//! `rmcp` would round a long number in them, and it finds a request's type by trying each in
//! turn, which takes longer than the call.

use std::{borrow::Cow, collections::HashMap};

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, ErrorData,
    InputResponses, JsonRpcVersion2_0, RequestId, RequestMetaObject, ServerJsonRpcMessage,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use crate::config::Config;

/// Well above the usual limit on arguments, so that a call past that limit gets its own error.
const LONGEST_MESSAGE: usize = 16 << 20;
const ROOM_FOR_ENVELOPE: usize = 64 << 10;

/// The most bytes that one message from a client may hold.
pub(crate) fn longest_message(config: &Config) -> usize {
    let limits = config.plugins.values().map(|plugin| &plugin.limits).chain([&config.limits]);
    let limits = limits.chain(config.mcp.values().map(|server| &server.limits));
    let arguments = limits.map(|limits| limits.resolved().arguments.as_u64() as usize);
    arguments.map(|bytes| bytes.saturating_add(ROOM_FOR_ENVELOPE)).fold(LONGEST_MESSAGE, usize::max)
}

/// What a client sent as one message.
pub(super) enum Received {
    Message(ClientJsonRpcMessage),
    /// The answer to something that cannot be read.
    Refused(ServerJsonRpcMessage),
    /// A blank line, or a broken notification, which may not be answered.
    Nothing,
}

impl Received {
    pub fn read(text: &[u8]) -> Self {
        let envelope = Envelope::read(text);
        if let Some(call) = envelope.as_ref().and_then(Envelope::call_request) {
            return Self::Message(call);
        }
        match (serde_json::from_slice(text), envelope) {
            (Ok(message), _) => Self::Message(message),
            _ if text.is_empty() => Self::Nothing,
            (_, Some(Envelope { id: None, method: Some(_), .. })) if !has_id(text) => Self::Nothing,
            (Err(error), None) if !error.is_data() => {
                Self::refused(ErrorData::parse_error(error.to_string(), None), None)
            }
            (Err(_), envelope) => {
                let error =
                    ErrorData::invalid_request("this is not one JSON-RPC 2.0 message", None);
                Self::refused(error, envelope.and_then(|envelope| envelope.id))
            }
        }
    }

    pub fn refused(error: ErrorData, id: Option<RequestId>) -> Self {
        Self::Refused(ServerJsonRpcMessage::error(error, id))
    }
}

/// Even a null one, which MCP forbids: its sender still waits for an answer.
fn has_id(text: &[u8]) -> bool {
    serde_json::from_slice::<HashMap<&str, IgnoredAny>>(text).is_ok_and(|it| it.contains_key("id"))
}

/// A call's arguments as the client wrote them, in a request's extensions.
#[derive(Clone)]
pub(super) struct ArgumentText(pub String);

/// The outside of any message.
#[derive(Deserialize)]
pub(super) struct Envelope<'a> {
    jsonrpc: Option<JsonRpcVersion2_0>,
    pub id: Option<RequestId>,
    #[serde(borrow)]
    pub method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallParams<'a> {
    name: String,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(rename = "_meta")]
    meta: Option<RequestMetaObject>,
    input_responses: Option<InputResponses>,
    request_state: Option<String>,
}

impl CallParams<'_> {
    fn argument_text(&self) -> ArgumentText {
        ArgumentText(self.arguments.map_or("{}", RawValue::get).to_owned())
    }
}

impl<'a> Envelope<'a> {
    pub fn read(text: &'a [u8]) -> Option<Self> {
        // Serde would also fill a struct from an array.
        text.trim_ascii_start().starts_with(b"{").then(|| serde_json::from_slice(text).ok())?
    }

    fn call(&self) -> Option<CallParams<'a>> {
        let is_call = self.jsonrpc.is_some() && self.method.as_deref() == Some("tools/call");
        serde_json::from_str(self.params.filter(|_| is_call)?.get()).ok()
    }

    pub fn argument_text(&self) -> Option<ArgumentText> {
        self.call().map(|call| call.argument_text())
    }

    fn call_request(&self) -> Option<ClientJsonRpcMessage> {
        let (id, call) = (self.id.clone()?, self.call()?);
        let arguments = call.argument_text();
        let mut params = CallToolRequestParams::new(call.name);
        params.input_responses = call.input_responses;
        params.request_state = call.request_state;
        let mut request = CallToolRequest::new(params);
        request.extensions.insert(arguments);
        if let Some(meta) = call.meta {
            request.extensions.insert(meta);
        }
        Some(ClientJsonRpcMessage::request(ClientRequest::CallToolRequest(request), id))
    }
}
