//! A thousand misbehaving calls leave nothing behind.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::probe;

/// One long-lived host, driven over MCP.
struct Server {
    child: Child,
    replies: BufReader<ChildStdout>,
    sent: u64,
}

#[derive(Debug, Clone, Copy)]
struct Held {
    mebibytes: usize,
    threads: usize,
    descriptors: usize,
}

impl Server {
    fn send(&mut self, method: &str, params: Value) -> u64 {
        self.sent += 1;
        let request =
            json!({ "jsonrpc": "2.0", "id": self.sent, "method": method, "params": params });
        writeln!(self.child.stdin.as_ref().unwrap(), "{request}").unwrap();
        self.sent
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// Twenty bad calls and then an ordinary one. Returns how long that one took.
    fn round(&mut self) -> Duration {
        let bad = [
            ("spin", json!({})),
            ("sleep", json!({ "ms": 60_000 })),
            ("hog", json!({ "mib": 100 })),
            ("flood", json!({ "bytes": 2 << 20 })),
            ("panic", json!({ "message": "on purpose" })),
        ];
        for (name, arguments) in bad.iter().cycle().take(20) {
            self.send("tools/call", json!({ "name": name, "arguments": arguments }));
        }
        let stock = json!({ "name": "get_inventory", "arguments": { "sku": "sku_123" } });
        let (ordinary, since, mut waited) = (self.send("tools/call", stock), Instant::now(), None);
        for _ in 0..=20 {
            let reply = self.receive();
            assert_eq!(reply["result"]["isError"] == true, reply["id"] != ordinary, "{reply}");
            waited = waited.or((reply["id"] == ordinary).then(|| since.elapsed()));
        }
        waited.unwrap()
    }

    fn held(&self) -> Held {
        let process = format!("/proc/{}", self.child.id());
        let status = fs::read_to_string(format!("{process}/status")).unwrap();
        let resident = status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap();
        let count = |folder| fs::read_dir(format!("{process}/{folder}")).unwrap().count();
        let mebibytes = resident.parse::<usize>().unwrap() >> 10;
        Held { mebibytes, threads: count("task"), descriptors: count("fd") }
    }
}

#[test]
fn memory_threads_and_descriptors_go_back_to_where_they_were() {
    let project = probe("limits = { timeout = '60ms', memory = '16MiB', output = '1MiB' }");
    project.run(&["tools", "--tools", "builtin:inventory", "--config", "/dev/null"]).exits(0);
    super::probe("").run(&["tools"]).exits(0);
    let mut command = project.command(&["mcp", "--tools", "builtin:inventory"]);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut server =
        Server { replies: BufReader::new(child.stdout.take().unwrap()), child, sent: 0 };
    let client = json!({ "name": "stress", "version": "1" });
    server.send(
        "initialize",
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
    );
    server.receive();
    server.round();
    // Idle workers end after two seconds.
    std::thread::sleep(Duration::from_secs(3));
    let before = server.held();

    let mut waits: Vec<_> = (0..50).map(|_| server.round()).collect();
    let is_back = |now: &Held| {
        now.threads <= before.threads
            && now.descriptors <= before.descriptors
            && now.mebibytes <= before.mebibytes + 48
    };
    let mut samples = (0..300).map(|_| {
        std::thread::sleep(Duration::from_millis(100));
        server.held()
    });
    let after = samples.find(is_back);
    waits.sort();
    println!(
        "{before:?}, then {after:?}; ordinary calls: median {:?}, worst {:?}",
        waits[25], waits[49]
    );
    assert!(after.is_some(), "{before:?}, then {:?}", server.held());
    drop(server.child.stdin.take());
    server.child.wait().unwrap();
}
