"""Times `ptc-host mcp` over stdio, with its audit log on, beside a server on Python's `mcp`.

It needs the binary in PTC_HOST, and Linux.

The load generator writes ready-made lines and only counts replies while the clock runs. They are
all checked afterwards, and its own share of a core is printed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROBE = HERE.parent / "tests/plugins/probe.wasm"
INVENTORY = HERE.parent / "tools-wasm/inventory.wasm"
PYTHON_SERVER = [sys.executable, str(HERE / "mcp_stdio_peer.py")]
IN_FLIGHT = 32
ROUNDS = 5


def line(method: str, params: object, request_id: int | None = None) -> bytes:
    identity = {} if request_id is None else {"id": request_id}
    message = {"jsonrpc": "2.0", **identity, "method": method, "params": params}
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


class Server:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self.pid = process.pid
        self.input, self.output = process.stdin.fileno(), process.stdout.fileno()
        self.sent = 0

    def exchange(self, requests: list[bytes], in_flight: int = 1) -> list[bytes]:
        chunks, sent, answered = [], 0, 0
        while answered < len(requests):
            batch = requests[sent : answered + in_flight]
            sent += len(batch)
            unsent = memoryview(b"".join(batch))
            while unsent:
                unsent = unsent[os.write(self.input, unsent) :]
            chunks.append(os.read(self.output, 1 << 16))
            assert chunks[-1], "the server exited"
            answered += chunks[-1].count(b"\n")
        return chunks

    def initialize(self) -> None:
        client = {"name": "bench", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        self.exchange([line("initialize", hello, 0)])
        os.write(self.input, line("notifications/initialized", {}))

    def echo(self, calls: int, in_flight: int = IN_FLIGHT) -> tuple[float, float]:
        """Calls a second, and the share of a core that this process used meanwhile."""
        ids = range(self.sent + 1, self.sent + calls + 1)
        self.sent += calls
        requests = [
            line("tools/call", {"name": "echo", "arguments": {"value": f"v{n}"}}, n) for n in ids
        ]
        start, start_cpu = time.perf_counter(), time.process_time()
        chunks = self.exchange(requests, in_flight)
        elapsed, cpu = time.perf_counter() - start, time.process_time() - start_cpu
        replies = map(json.loads, b"".join(chunks).splitlines())
        echoed = {reply["id"]: reply["result"]["structuredContent"] for reply in replies}
        assert echoed == {n: {"value": f"v{n}"} for n in ids}
        return calls / elapsed, cpu / elapsed

    def resident_mib(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


@contextmanager
def started(command: list[str]) -> Iterator[Server]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        server = Server(process)
        server.initialize()
        yield server


def throughput(host: list[str]) -> None:
    with started([*host, "--tools", str(PROBE)]) as ours, started(PYTHON_SERVER) as peer:
        ours.echo(2_000)
        peer.echo(200)
        for in_flight, calls in ((IN_FLIGHT, 20_000), (1, 5_000)):
            rounds = [
                (*ours.echo(calls, in_flight), peer.echo(calls // 10, in_flight)[0])
                for _ in range(ROUNDS)
            ]
            rate, load, peer_rate = map(statistics.median, zip(*rounds, strict=True))
            print(
                f"echo, {in_flight} in flight: {rate:,.0f} calls/s; Python {peer_rate:,.0f}; "
                f"{rate / peer_rate:.1f}x (generator at {load:.0%} of a core)"
            )


def memory(host: list[str]) -> None:
    with started([*host, "--tools", str(PROBE)]) as server:
        sizes = []
        for _ in range(10):
            server.echo(10_000)
            sizes.append(f"{server.resident_mib():.1f}")
    print(f"resident MiB after each 10,000 of 100,000 calls: {' '.join(sizes)}")


def first_result_ms(command: list[str], tool: str, arguments: object) -> float:
    request = line("tools/call", {"name": tool, "arguments": arguments}, 2)
    start = time.perf_counter()
    with started(command) as server:
        server.exchange([line("tools/list", {}, 1)])
        reply = b"".join(server.exchange([request]))
        elapsed = time.perf_counter() - start
    assert json.loads(reply)["result"]["structuredContent"], reply
    return elapsed * 1000


def distinct_plugins(folder: Path, count: int) -> str:
    """Copies of one plugin, each with its own tool names and so its own compiled code."""
    folder.mkdir()
    for n in range(count):
        code = INVENTORY.read_bytes().replace(b"get_inventory", b"get_invent%03d" % n)
        code = code.replace(b"list_stock", b"list_st%03d" % n)
        (folder / f"p{n}.wasm").write_bytes(code.replace(b"get_demand", b"get_dem%03d" % n))
    return str(folder)


def start_up(host: list[str], scratch: Path) -> None:
    peer = statistics.median(
        first_result_ms(PYTHON_SERVER, "echo", {"value": "v"}) for _ in range(3)
    )
    for count in (1, 50):
        command = [*host, "--tools", distinct_plugins(scratch / f"plugins-{count}", count)]
        times = [first_result_ms(command, "get_invent000", {"sku": "sku_123"}) for _ in range(21)]
        warm = statistics.median(times[1:])
        print(
            f"warm start to first result, {count:2} plugins: {warm:.1f} ms; Python {peer:.0f} ms; "
            f"{peer / warm:.0f}x"
        )


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(XDG_STATE_HOME=scratch, XDG_CACHE_HOME=scratch)
        host = [binary, "mcp"]
        throughput(host)
        memory(host)
        start_up(host, Path(scratch))


if __name__ == "__main__":
    main(os.environ["PTC_HOST"])
