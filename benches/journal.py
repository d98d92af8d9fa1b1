"""Times what the journal costs a call, and how resuming and showing grow with a thread.

The model is scripted, on loopback. It writes one local program of dependent calls, whose last call
waits for approval, so that resuming has to replay all the others.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ROUNDS = 3
SHORT, LONG = 10_000, 100_000
WAITING = 4
CONFIG = """
[plugins.inventory]
from = "builtin:inventory"
[tools.get_demand]
approval = "always"
[programs]
calls = 200_000
"""


def loop(calls: int) -> str:
    return f"for (let i = 0; i < {calls}; i++) await tools.get_inventory({{sku: 'sku_123'}});"


class Service(BaseHTTPRequestHandler):
    """The model's name is the number of calls."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        code = loop(int(request["model"])) + "return await tools.get_demand({sku: 'sku_123'})"
        item: dict[str, object] = {"type": "function_call", "call_id": "a", "name": "run_program"}
        item["arguments"] = json.dumps({"code": code})
        if request["input"][-1].get("type") == "function_call_output":
            said = {"type": "output_text", "text": "done"}
            item = {"type": "message", "role": "assistant", "content": [said]}
        response = {"status": "completed", "output": [item]}
        event = json.dumps({"type": "response.completed", "response": response})
        head = "HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n"
        self.wfile.write(f"{head}data: {event}\n\n".encode())


def run(state: str, *words: str, stdin: str = "", exits: int = 0) -> tuple[float, bytes]:
    """The time in milliseconds, and stdout."""
    command = [HOST, "--config", "ptc.toml", "--state", f"{state}/db" if state else "none", *words]
    start = time.perf_counter()
    ran = subprocess.run(command, input=stdin.encode(), capture_output=True, check=False)
    if ran.returncode != exits:
        sys.exit(f"{command} failed: {ran.stderr.decode()}")
    return (time.perf_counter() - start) * 1000, ran.stdout


def row(label: str, first: float, second: float) -> None:
    print(f"{label:34}{first:10.1f}{second:10.1f}{second / first:8.2f}x")


def cost_of_recording() -> None:
    print(f"{'Best whole process, ms':34}{'no state':>10}{'SQLite':>10}")
    for label, words, stdin, rounds in [
        ("one call", ["call", "get_inventory", '{"sku": "sku_123"}'], "", 30),
        (f"a program of {SHORT:,} calls", ["exec", "-"], loop(SHORT), 2 * ROUNDS),
    ]:
        pairs = [[run(s, *words, stdin=stdin)[0] for s in ("", "audit")] for _ in range(rounds)]
        row(label, *map(min, zip(*pairs, strict=True)))


def times_for_thread(endpoint: str, calls: int) -> dict[str, float]:
    parked, model = f"parked-{calls}", ["--endpoint", endpoint, "--model", str(calls)]
    first, reply = run(parked, "run", "go", "--thread", "t", "--json", *model, exits=WAITING)
    best = {"run": first}
    approve = ["--approve", json.loads(reply)["pending"][0]["id"]]
    for number in range(ROUNDS):
        copy = shutil.copytree(parked, f"{parked}-{number}")
        for label, words in [
            ("resume", ["resume", "t", *approve]),
            ("threads show", ["threads", "show", "t"]),
            ("threads show --html", ["threads", "show", "t", "--html"]),
            ("audit", ["audit"]),
        ]:
            best[label] = min(run(copy, *words)[0], best.get(label, float("inf")))
    return best


def growth(endpoint: str) -> None:
    print(f"\n{'Calls in the thread':34}{SHORT:10,}{LONG:10,}")
    short, long = (times_for_thread(endpoint, calls) for calls in (SHORT, LONG))
    for label in short:
        row(label, short[label], long[label])


if __name__ == "__main__":
    HOST = os.path.abspath(os.environ["PTC_HOST"])
    server = ThreadingHTTPServer(("127.0.0.1", 0), Service)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        with open("ptc.toml", "w") as config:
            config.write(CONFIG)
        cost_of_recording()
        growth(f"http://127.0.0.1:{server.server_port}/v1")
