//! An MCP server on loopback that lists whatever it is told to, valid or not.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::{Value, json};

use crate::support::Web;

const PAGE: usize = 100;

/// A call returns `{"name", "arguments"}` as it received them. A call of `returns` has its
/// arguments as its whole result, and a call of `stalls` is never answered.
pub struct Mock {
    pub web: Web,
}

/// A tool that takes any object.
pub fn tool(name: &str) -> Value {
    json!({ "name": name, "description": "A tool.", "inputSchema": { "type": "object" } })
}

pub fn result(request: &Value, result: Value) -> Response {
    Json(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })).into_response()
}

impl Mock {
    pub fn listing(tools: impl IntoIterator<Item = Value>) -> Self {
        Self::meddling(tools, |_, _| None)
    }

    /// `meddle` sees each message first, and may answer it instead.
    pub fn meddling(
        tools: impl IntoIterator<Item = Value>,
        meddle: impl Fn(&Value, &HeaderMap) -> Option<Response> + Send + Sync + 'static,
    ) -> Self {
        let state = Arc::new((tools.into_iter().collect::<Vec<_>>(), meddle));
        let answer = move |headers: HeaderMap, Json(request): Json<Value>| {
            let state = state.clone();
            async move {
                match state.1(&request, &headers) {
                    Some(response) => response,
                    None => answer(&state.0, &request).await,
                }
            }
        };
        Self { web: Web::start(Router::new().route("/mcp", post(answer))) }
    }

    /// Its table, taking every tool without approval.
    pub fn config(&self, name: &str) -> String {
        format!(
            "[mcp.{name}]\nurl = '{}'\ntools = ['*']\napproval = 'never'\n",
            self.web.url("/mcp")
        )
    }

    /// The `params` of each message with this method.
    pub fn received(&self, method: &str) -> Vec<Value> {
        let seen = self.web.seen();
        let messages =
            seen.iter().filter_map(|seen| serde_json::from_str::<Value>(&seen.body).ok());
        messages.filter(|it| it["method"] == method).map(|it| it["params"].clone()).collect()
    }
}

async fn answer(tools: &[Value], request: &Value) -> Response {
    let params = &request["params"];
    let value = match request["method"].as_str().unwrap_or_default() {
        "initialize" => {
            let info = json!({
                "protocolVersion": "2025-11-25",
                "capabilities": { "tools": {} },
                "serverInfo": { "name": "mock", "version": "1" },
            });
            return ([("mcp-session-id", "session")], result(request, info)).into_response();
        }
        "tools/list" => {
            let start = params["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
            let end = tools.len().min(start + PAGE);
            let next = (end < tools.len()).then(|| end.to_string());
            json!({ "tools": tools[start..end], "nextCursor": next })
        }
        "tools/call" if params["name"] == "returns" => params["arguments"].clone(),
        "tools/call" if params["name"] == "stalls" => std::future::pending().await,
        "tools/call" => {
            let received = json!({ "name": params["name"], "arguments": params["arguments"] });
            json!({ "content": [], "structuredContent": received })
        }
        _ if request["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
        _ => return (StatusCode::BAD_REQUEST, "no valid session").into_response(),
    };
    result(request, value)
}
