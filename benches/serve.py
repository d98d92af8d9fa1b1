"""Loads `ptc-host serve` on loopback, before a scripted model that takes a second for each turn.

A run is two turns with a local program and a call between them, so its overhead is its time less
two seconds. The model and the clients run in this process, and share the machine with the server.
"""

import asyncio
import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

CONFIG = 'plugins.inventory.from = "builtin:inventory"\nserve.keys.bench.env = "KEY"'
CODE = json.dumps({"code": "await tools.get_inventory({ sku: 'sku_123' })"})
CALL = {"type": "function_call", "call_id": "c", "name": "run_program", "arguments": CODE}
ANSWER = {
    "type": "message",
    "role": "assistant",
    "content": [{"type": "output_text", "text": "42"}],
}
DEFAULT_LIMIT = 1024


def message(start: str, body: object) -> bytes:
    text = json.dumps(body)
    head = [start, "content-type: application/json", f"content-length: {len(text)}"]
    return "\r\n".join([*head, "", text]).encode()


REQUEST = message(
    "POST /v1/responses HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer key", {"input": "go"}
)
TURNS = [
    message("HTTP/1.1 200 OK", {"status": "completed", "output": [it]}) for it in (CALL, ANSWER)
]


async def read(reader: asyncio.StreamReader) -> bytes:
    head = await reader.readuntil(b"\r\n\r\n")
    return head + await reader.readexactly(int(head.split(b"content-length: ")[1].split()[0]))


async def model(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while request := await read(reader):
            await asyncio.sleep(1)
            writer.write(TURNS[b'\\\\\\"available_units\\\\\\":42' in request])
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def run(port: int, delay: float) -> tuple[int, float]:
    await asyncio.sleep(delay)
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    start = time.perf_counter()
    writer.write(REQUEST)
    reply = await read(reader)
    writer.close()
    status = int(reply.split()[1])
    assert status != 200 or b'"text":"42"' in reply, reply
    return status, (time.perf_counter() - start - (2 if status == 200 else 0)) * 1000


def cpu_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf(
        "SC_CLK_TCK"
    )


async def load(name: str, pid: int, port: int, runs: int, spread: float) -> None:
    before = cpu_seconds(pid)
    ended = await asyncio.gather(*(run(port, spread * n / runs) for n in range(runs)))
    peak = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    cpu_ms = (cpu_seconds(pid) - before) * 1000 / runs
    print(f"{name}: peak {peak:.0f} MiB, {cpu_ms:.2f} ms of CPU a request")
    for status, count in sorted(Counter(status for status, _ in ended).items()):
        cuts = statistics.quantiles([ms for other, ms in ended * 2 if other == status], n=100)
        print(f"  {count:,} got {status}; overhead p50 {cuts[49]:.0f} ms, p99 {cuts[98]:.0f} ms")


async def main(folder: Path) -> None:
    service = await asyncio.start_server(model, "127.0.0.1", 0, backlog=4096)
    (folder / "ptc.toml").write_text(CONFIG)
    command = [os.environ["PTC_HOST"], "serve", "--json", "--listen", "0", "--config", "ptc.toml"]
    command += [
        "--model",
        "m",
        "--endpoint",
        f"http://127.0.0.1:{service.sockets[0].getsockname()[1]}/v1",
    ]
    environment = os.environ | {"KEY": "key", "XDG_STATE_HOME": str(folder)}
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            assert server.stdout
            port = int(json.loads(server.stdout.readline())["url"].split(":")[2].split("/")[0])
            await run(port, 0)
            await load("1,000 concurrent runs, arriving over 1.5 s", server.pid, port, 1000, 1.5)
            await load("1,000 arriving together", server.pid, port, 1000, 0)
            await load("Ten times the limit, over 2 s", server.pid, port, 10 * DEFAULT_LIMIT, 2)
        finally:
            server.kill()
    await asyncio.sleep(0.5)


if __name__ == "__main__":
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
