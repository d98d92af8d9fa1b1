"""Times a whole run of ptc-host beside the same loop on Python's clients.

    pip install openai openai-agents
    python benches/loop.py target/release/ptc-host

A scripted service on loopback answers at once, so the time is the client's own. ptc-host runs with
its defaults: a new sandbox for each call, streaming, and the journal on. The Python loops call
plain functions, do not stream, and keep nothing.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PROMPT = "Compare inventory with demand for sku_123."
ANSWER = "11 units remain."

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
        output = output_after(request.count(b'"function_call_output"'), int(self.path.split("/")[1]))
        response = {"id": "resp_1", "object": "response", "status": "completed", "output": output}
        kind, body = "application/json", json.dumps(response)
        if b'"stream":true' in request:
            event = json.dumps({"type": "response.completed", "response": response})
            kind, body = "text/event-stream", f"data: {event}\n\n"
        head = f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(body)}\r\n\r\n"
        self.wfile.write((head + body).encode())


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str], rounds: int) -> tuple[float, float]:
    """The median wall and CPU time in milliseconds."""
    walls, cpus = [], []
    for _ in range(rounds):
        wall, cpu = time.perf_counter(), cpu_of_children()
        ran = subprocess.run(command, capture_output=True, text=True, check=False)
        walls.append(time.perf_counter() - wall)
        cpus.append(cpu_of_children() - cpu)
        if ran.stdout.strip() != ANSWER:
            sys.exit(f"{command} failed: {ran.stderr}")
    return statistics.median(walls) * 1000, statistics.median(cpus) * 1000


def compare(binary: str, url: str, rounds: int) -> None:
    ours = [binary, "run", "--tools", "builtin:inventory", "--programs", "hosted", PROMPT]
    ours += ["--endpoint", url, "--model", "m"]
    measure(ours, 1)  # Fills the code cache.
    wall, cpu = measure(ours, 5 * rounds)
    print(f"  {'ptc-host':9}{wall:9.1f} ms wall{cpu:9.1f} ms CPU")
    for peer in ["openai", "agents"]:
        command = [sys.executable, str(Path(__file__).with_name("loop_peer.py")), peer, url]
        peer_wall, peer_cpu = measure(command, rounds)
        ratios = f"{peer_wall / wall:.0f}x and {peer_cpu / cpu:.0f}x"
        print(f"  {peer:9}{peer_wall:9.1f} ms wall{peer_cpu:9.1f} ms CPU   {ratios}")


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Service)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(XDG_STATE_HOME=home, XDG_CACHE_HOME=home)
        for pauses, rounds in [(2, 3), (200, 1)]:
            print(f"A hosted program with {pauses} pauses, whole process:")
            compare(sys.argv[1], f"http://127.0.0.1:{server.server_port}/{pauses}/v1", rounds)


if __name__ == "__main__":
    main()
