//! A client that speaks raw JSON-RPC to `ptc-host mcp` over stdio.

use std::{
    fmt::Display,
    io::{BufRead, BufReader, Write},
    process::{Child, Stdio},
    sync::mpsc::{Receiver, channel},
    time::Duration,
};

use serde_json::{Value, json};

use crate::support::Project;

pub struct Peer {
    pub child: Child,
    lines: Receiver<String>,
    next_id: u64,
}

pub fn handshake(capabilities: Value) -> Value {
    let client = json!({ "name": "test", "version": "1" });
    json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client })
}

/// What each request carries in the revision that has no handshake.
pub fn stateless(capabilities: Value) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    })
}

/// The JSON in a result's first block: the tool's data, or `{"error", "code"}`.
#[track_caller]
pub fn text(result: &Value) -> Value {
    let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text: {result}"));
    serde_json::from_str(text).unwrap()
}

impl Peer {
    /// Sends nothing yet.
    pub fn spawn(project: &Project, flags: &[&str]) -> Self {
        let mut command = project.command(&[&["mcp"], flags].concat());
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines, next_id: 0 }
    }

    pub fn start(project: &Project, flags: &[&str]) -> Self {
        Self::spawn(project, flags).initialize(json!({}))
    }

    pub fn initialize(mut self, capabilities: Value) -> Self {
        let reply = self.request("initialize", handshake(capabilities));
        assert_eq!(reply["result"]["serverInfo"]["name"], "ptc-host", "{reply}");
        self.write(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        self
    }

    pub fn write(&mut self, line: impl Display) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn read_line(&self) -> String {
        self.lines.recv_timeout(Duration::from_secs(180)).expect("a line from the server")
    }

    #[track_caller]
    pub fn read(&self) -> Value {
        serde_json::from_str(&self.read_line()).unwrap()
    }

    /// Returns the request's id, without waiting.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.next_id += 1;
        self.write(
            json!({ "jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params }),
        );
        self.next_id
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let reply = self.read();
        assert_eq!(reply["id"], id, "{reply}");
        reply
    }

    /// The call's `result`, or the `error` of the request.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let reply = self.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        reply.get("result").unwrap_or(&reply["error"]).clone()
    }

    /// The tools, by name.
    pub fn tools(&mut self) -> serde_json::Map<String, Value> {
        let reply = self.request("tools/list", json!({}));
        let tools = reply["result"]["tools"].as_array().unwrap().iter();
        tools.map(|tool| (tool["name"].as_str().unwrap().into(), tool.clone())).collect()
    }

    /// Closes stdin, and expects a clean exit.
    #[track_caller]
    pub fn finish(mut self) {
        self.child.stdin.take();
        super::eventually("the server exits", || self.child.try_wait().unwrap().is_some());
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
