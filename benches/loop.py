"""Times a whole run of ptc-host beside the same loop on Python's clients.

    PTC_HOST=target/release/ptc-host python benches/loop.py

A scripted service on loopback answers at once, so the time is the client's own. ptc-host runs with
its defaults: every plugin in tools-wasm, a new sandbox for each call, streaming, and the journal.
The Python loops call plain functions, do not stream, and keep nothing.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

PROMPT = "Compare inventory with demand for sku_123."
ANSWER = "11 units remain."

HERE = Path(__file__).parent

Item = dict[str, object]


def output_after(results: int, pauses: int) -> list[Item]:
    """The next response of a hosted program that awaits `pauses` calls in turn."""
    if results == pauses:
        part = {"type": "output_text", "text": ANSWER, "annotations": []}
        done: Item = {"status": "completed"}
        return [
            done | {"type": "program_output", "id": "cmo_1", "call_id": "p", "result": "11"},
            done | {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]},
        ]
    call: Item = {
        "type": "function_call",
        "id": f"fc_{results}",
        "call_id": f"call_{results}",
        "status": "in_progress",
        "name": ["get_inventory", "get_demand"][results % 2],
        "arguments": '{"sku":"sku_123"}',
        "caller": {"type": "program", "caller_id": "p"},
    }
    start: Item = {"type": "program", "id": "cm_1", "call_id": "p", "code": "", "fingerprint": "f"}
    return [call] if results else [start, call]


class Service(BaseHTTPRequestHandler):
    """The path starts with the number of pauses."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"]))
        output = output_after(
            request.count(b'"function_call_output"'), int(self.path.split("/")[1])
        )
        response = {"id": "resp_1", "object": "response", "status": "completed", "output": output}
        kind, body = "application/json", json.dumps(response)
        if b'"stream":true' in request:
            event = json.dumps({"type": "response.completed", "response": response})
            kind, body = "text/event-stream", f"data: {event}\n\n"
        head = f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(body)}\r\n\r\n"
        self.wfile.write((head + body).encode())


class Cost(NamedTuple):
    wall_ms: float
    cpu_ms: float
    peak_mb: float


def run_once(command: list[str]) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        assert process.stdout
        answer = process.stdout.read().strip()
        _, _, used = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    if answer != ANSWER:
        sys.exit(f"{command} answered {answer!r}")
    return Cost(wall * 1000, (used.ru_utime + used.ru_stime) * 1000, used.ru_maxrss / 1024)


def measure(command: list[str], rounds: int) -> Cost:
    costs = [run_once(command) for _ in range(rounds)]
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def compare(url: str, rounds: int) -> None:
    command = [os.environ["PTC_HOST"], "run", "--tools", str(HERE.parent / "tools-wasm"), PROMPT]
    command += ["--programs", "hosted", "--endpoint", url, "--model", "m"]
    run_once(command)  # Fills the code cache.
    ours = measure(command, 5 * rounds)
    print(f"  {'':10}" + "".join(f"{name:>10}{'':8}" for name in ["wall ms", "CPU ms", "peak MB"]))
    print(f"  {'ptc-host':10}" + "".join(f"{figure:10.1f}{'':8}" for figure in ours))
    for peer in ["openai", "agents"]:
        theirs = measure([sys.executable, str(HERE / "loop_peer.py"), peer, url], rounds)
        cells = (
            f"{their:10.1f}{their / our:7.1f}x" for their, our in zip(theirs, ours, strict=True)
        )
        print(f"  {peer:10}" + "".join(cells))


def forget_pages(program: str) -> None:
    """Linux maps a newly written file in larger pieces than one that it has read from disk."""
    with open(program, "rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main() -> None:
    forget_pages(os.environ["PTC_HOST"])
    server = ThreadingHTTPServer(("127.0.0.1", 0), Service)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(XDG_STATE_HOME=home)
        for pauses, rounds in [(2, 3), (200, 1)]:
            print(f"A hosted program with {pauses} pauses, whole process:")
            compare(f"http://127.0.0.1:{server.server_port}/{pauses}/v1", rounds)


if __name__ == "__main__":
    main()
