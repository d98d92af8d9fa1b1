"""Starts `ptc-host serve` in FOLDER before a scripted model, prints its URL, and waits for SIGTERM.

The model calls the tool that the prompt names, and answers with the output.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

CONFIG = """
plugins.inventory.from = "builtin:inventory"
tools.get_demand.approval = "always"
serve = { keys.tester.env = "KEY", approvers = ["tester"] }
"""


def events(last: dict[str, Any]) -> list[dict[str, Any]]:
    if last.get("role") == "user":
        arguments = json.dumps(
            {"code": "for (;;) {}"} if last["content"] == "run_program" else {"sku": "sku_123"}
        )
        item = {
            "type": "function_call",
            "call_id": "c",
            "name": last["content"],
            "arguments": arguments,
        }
        deltas = []
    else:
        text = last["output"]
        part = {"type": "output_text", "text": text, "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [part]}
        deltas = [{"type": "response.output_text.delta", "delta": d} for d in (text[:3], text[3:])]
    return [
        *deltas,
        {"type": "response.completed", "response": {"status": "completed", "output": [item]}},
    ]


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        body = "".join(f"data: {json.dumps(event)}\n\n" for event in events(request["input"][-1]))
        self.wfile.write(
            f"HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n{body}".encode()
        )


def main(folder: Path) -> None:
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    (folder / "ptc.toml").write_text(CONFIG)
    command = [os.environ["PTC_HOST"], "serve", "--json", "--listen", "0", "--config", "ptc.toml"]
    command += [
        "--state",
        "state.db",
        "--model",
        "m",
        "--endpoint",
        f"http://127.0.0.1:{model.server_port}/v1",
    ]
    environment = {"KEY": "test-key", "HOME": str(Path.home())}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=log
        ) as server,
    ):
        signal.signal(signal.SIGTERM, lambda *_: server.kill())
        print(json.loads(server.stdout.readline())["url"], flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
