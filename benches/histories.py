"""Times whole runs, through the command line and the server, at sizes a factor of ten apart.

The model is scripted, on loopback, and does what the last item of its input tells it to.
"""

import json
import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from typing import Any

from sizes import BYTES, HOST, command, over_http, row, serving
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection, serve

CONFIG = """
plugins.inventory.from = "builtin:inventory"
serve.keys.bench.env = "KEY"
budget.resumes = 100_000
"""
COUNTS = (10, 100, 1000, 10_000, 100_000)
ORDER = re.compile(rb"(calls|words|pauses)_(\d+)")
# Searching all of a long prompt would take longer than the host does over it.
ORDER_BYTES = 500
SERIAL = count()

Item = dict[str, object]
Work = Callable[[], object]


def said(text: str) -> Item:
    part = {"type": "output_text", "text": text}
    return {"type": "message", "role": "assistant", "content": [part]}


def call(call_id: str) -> Item:
    named = {"type": "function_call", "name": "get_inventory", "arguments": '{"sku":"sku_123"}'}
    return {**named, "call_id": call_id}


def events(request: bytes) -> list[str]:
    """A paused program's next order is the id of its call, and so comes back in the output."""
    last = request[max(request.rfind(b'"function_call_output"'), request.rfind(b'"user"')) :]
    order = ORDER.search(last[:ORDER_BYTES])
    kind, size = (order[1], int(order[2])) if order else (b"words", 1)
    output, deltas = [said("word " * size)], size
    if kind == b"calls":
        output, deltas = [call(f"c{next(SERIAL)}") for _ in range(size)], 0
    elif kind == b"pauses" and size == 0:
        output.insert(0, {"type": "program_output", "call_id": "p", "result": "done"})
        output[1] = said("done")
    elif kind == b"pauses":
        caller = {"type": "program", "caller_id": "p"}
        output, deltas = [{**call(f"pauses_{size - 1}"), "caller": caller}], 0
        if last.startswith(b'"user"'):
            output.insert(0, {"type": "program", "call_id": "p", "code": ""})
    response = {"id": f"resp_{next(SERIAL)}", "status": "completed", "output": output}
    delta = json.dumps({"type": "response.output_text.delta", "delta": "word "})
    return [*[delta] * deltas, json.dumps({"type": "response.completed", "response": response})]


class Service(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"]))
        body = "".join(f"data: {event}\n\n" for event in events(request))
        head = f"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {len(body)}"
        self.wfile.write(f"{head}\r\n\r\n{body}".encode())


def converse(socket: ServerConnection) -> None:
    try:
        while True:
            for event in events(socket.recv(decode=False)):
                socket.send(event)
    except ConnectionClosed:
        pass


def on_the_command_line(http: list[str], websocket: list[str]) -> None:
    def after(calls: int, *words: str) -> Work:
        state = ["--state", f"state-{next(SERIAL)}"]
        command(["run", f"calls_{calls}", "--thread", "t", *http, *state])()
        return command([*words, *state])

    def replayed(calls: int) -> Work:
        command(["run", f"calls_{calls}", "--record", f"{calls}.jsonl", *http])()
        return command(["run", f"calls_{calls}", "--replay", f"{calls}.jsonl", *http[:2]])

    def tested(cases: int) -> Work:
        checks = {"tools_called": ["get_inventory"]}
        tests = [{"id": f"t{n}", "prompt": "calls_1", "assertions": checks} for n in range(cases)]
        Path("tests.json").write_text(json.dumps({"tests": tests}))
        return command(["test", "tests.json", *http])

    hosted = ["run", "--programs", "hosted"]
    row("run, bytes of prompt", BYTES, lambda n: command(["run", *http], "x" * n))
    row("run, streamed words", COUNTS, lambda n: command(["run", f"words_{n}", *http]))
    row("run, calls in one response", COUNTS, lambda n: command(["run", f"calls_{n}", *http]))
    row("run, calls replayed", COUNTS, replayed)
    row("run, calls in its history", COUNTS, lambda n: after(n, "run", "hi", "--thread=t", *http))
    row("threads export, calls", COUNTS, lambda n: after(n, "threads", "export", "t"))
    row("pauses over HTTP", COUNTS[:3], lambda n: command([*hosted, f"pauses_{n}", *http]))
    row("pauses, WebSocket", COUNTS[:4], lambda n: command([*hosted, f"pauses_{n}", *websocket]))
    row("test, cases", COUNTS[:3], tested)


def through_the_server(http: list[str]) -> None:
    def created(**request: object) -> Work:
        return over_http(f"{url}/responses", request)

    def messages(size: int) -> list[Item]:
        return [{"role": ("assistant", "user")[n % 2], "content": "hello"} for n in range(size)]

    def continued(size: int) -> Work:
        reply: Any = created(input=messages(size))()

        def run() -> None:
            nonlocal reply
            reply = created(input="hi", previous_response_id=json.loads(reply)["id"])()

        return run

    def listed(threads: int) -> Work:
        listing = subprocess.check_output([HOST, "threads", "--json"])
        for _ in range(threads - listing.count(b'"resp_')):
            created(input="hi")()
        return command(["threads"])

    os.environ["PTC_STATE"] = "served"
    with serving(http) as url:
        row("threads, threads listed", COUNTS[:4], listed)
        row("server, bytes of prompt", BYTES, lambda n: created(input="x" * n))
        row("server, streamed words", COUNTS, lambda n: created(input=f"words_{n}", stream=True))
        row("server, calls in one response", COUNTS, lambda n: created(input=f"calls_{n}"))
        row("server, messages sent", COUNTS, lambda n: created(input=messages(n)))
        row("server, messages in its history", COUNTS, continued)


def main() -> None:
    def flags(port: int) -> list[str]:
        return ["--config", "ptc.toml", "--model", "m", "--endpoint", f"http://127.0.0.1:{port}/v1"]

    http = ThreadingHTTPServer(("127.0.0.1", 0), Service)
    with tempfile.TemporaryDirectory() as scratch, serve(converse, "127.0.0.1", 0) as websocket:
        for server in (http, websocket):
            threading.Thread(target=server.serve_forever, daemon=True).start()
        os.chdir(scratch)
        os.environ.update(XDG_STATE_HOME=scratch, KEY="key")
        Path("ptc.toml").write_text(CONFIG)
        over_socket = [*flags(websocket.socket.getsockname()[1]), "--websocket"]
        on_the_command_line(flags(http.server_port), over_socket)
        through_the_server(flags(http.server_port))


if __name__ == "__main__":
    main()
