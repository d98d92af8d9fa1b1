"""Times each door at sizes a factor of ten apart. A ratio near 10 or below is linear or better."""

import json
import os
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from mcp_stdio import PROBE, Server, distinct_plugins, line, started

T = TypeVar("T")

SECONDS_FOR_A_SIZE = 0.5
HOST = os.path.abspath(os.environ["PTC_HOST"])
BYTES = (800, 8_000, 80_000, 800_000, 8_000_000)
FOREIGN = PROBE.with_name("foreign.wasm")
CONFIG = f"""
plugins.probe.from = "{PROBE}"
plugins.foreign.from = "{FOREIGN}"
tools.counter.effectful = true
serve.keys.bench.env = "KEY"
model = {{ endpoint = "http://127.0.0.1:1/v1", name = "never asked" }}
"""


def mean_ms(run: Callable[[], T], check: Callable[[T], None]) -> float:
    """Not the best, which would leave out what is paid only now and then, such as a checkpoint."""
    check(run())
    times: list[float] = []
    while len(times) < 3 or sum(times) < SECONDS_FOR_A_SIZE:
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
        check(result)
    return statistics.mean(times) * 1000


def row(
    name: str,
    sizes: Sequence[int],
    prepare: Callable[[int], Callable[[], T]],
    check: Callable[[T], None] = lambda _: None,
) -> None:
    means = [mean_ms(prepare(size), check) for size in sizes]
    cells = "  ".join(f"{size:,}: {ms:.2f}" for size, ms in zip(sizes, means, strict=True))
    print(f"{name:36}{cells} ms; last step {means[-1] / means[-2]:.1f}x", flush=True)


def has_data(reply: bytes) -> None:
    assert b'"structuredContent"' in reply, reply[:300]


def mcp_row(
    name: str, sizes: Sequence[int], prepare: Callable[[int], Callable[[], list[bytes]]]
) -> None:
    row(name, sizes, prepare, lambda chunks: has_data(b"".join(chunks)))


def command(arguments: list[str], given: str = "") -> Callable[[], object]:
    return partial(
        subprocess.run, [HOST, *arguments], input=given.encode(), capture_output=True, check=True
    )


def over_mcp(server: Server, tool: str, arguments: object) -> Callable[[], list[bytes]]:
    return partial(server.exchange, [line("tools/call", {"name": tool, "arguments": arguments}, 1)])


def over_http(url: str, body: object, more: dict[str, str] | None = None) -> Callable[[], bytes]:
    kinds = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    headers = {"api-key": "key", **kinds, **(more or {})}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return lambda: bytes(opener.open(request).read())


def over_mcp_http(url: str, arguments: object) -> Callable[[], bytes]:
    version = "2026-07-28"
    meta = {"protocolVersion": version, "clientCapabilities": {}}
    named = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
    call = line("tools/call", {"name": "echo", "arguments": arguments, "_meta": named}, 1)
    headers = {"mcp-protocol-version": version, "mcp-method": "tools/call", "mcp-name": "echo"}
    return over_http(url, json.loads(call), headers)


@contextmanager
def serving(flags: list[str]) -> Iterator[str]:
    """The base URL of a server."""
    serve = [HOST, "serve", "--json", "--listen", "0", *flags]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as gateway:
        try:
            assert gateway.stdout
            yield json.loads(gateway.stdout.readline())["url"]
        finally:
            gateway.terminate()


def as_client(config: list[str]) -> list[str]:
    """Flags for a host that uses another as its MCP server."""
    path = Path(config[1]).with_name("client.toml")
    inner = json.dumps([HOST, "mcp", *config])
    rest = 'tools = ["echo"]\napproval = "never"\ninherit_env = ["HOME", "XDG_STATE_HOME"]'
    path.write_text(f"[mcp.inner]\ncommand = {inner}\n{rest}")
    return ["--config", str(path)]


def text(size: int) -> dict[str, str]:
    return {"value": "x" * size}


def doors(config: list[str]) -> None:
    row(
        "call, bytes echoed",
        BYTES,
        lambda n: command(["call", "echo", "-", *config], json.dumps(text(n))),
    )
    with started([HOST, "mcp", *config]) as server:

        def program(code: str) -> Callable[[int], Callable[[], list[bytes]]]:
            return lambda n: over_mcp(server, "run_program", {"code": f"const n = {n}; {code}"})

        mcp_row("MCP, bytes echoed", BYTES, lambda n: over_mcp(server, "echo", text(n)))
        mcp_row(
            "MCP, plain component, bytes",
            BYTES,
            lambda n: over_mcp(server, "repeat_text", {"text": "x", "times": n}),
        )
        mcp_row(
            "MCP, records",
            (10, 100, 1000, 10_000, 100_000),
            lambda n: over_mcp(server, "records", {"count": n}),
        )
        mcp_row(
            "program, bytes echoed", BYTES, program("await tools.echo({ value: 'x'.repeat(n) }); n")
        )
        calls = (10, 100, 1000, 10_000, 100_000)
        mcp_row(
            "program, calls in turn",
            calls,
            program("for (let i = 0; i < n; i++) await tools.echo({ value: i })"),
        )
        mcp_row(
            "program, calls at once",
            calls,
            program("await Promise.all([...Array(n)].map(() => tools.echo({ value: 1 }))); n"),
        )
        mcp_row(
            "program, effectful calls in turn",
            calls[:3],
            program("for (let i = 0; i < n; i++) await tools.counter()"),
        )
    with serving(config) as url:
        row("server, bytes echoed", BYTES, lambda n: over_http(f"{url}/tools/echo", text(n)))
        mcp = url.replace("/v1", "/mcp")
        row("MCP over HTTP, bytes echoed", BYTES, lambda n: over_mcp_http(mcp, text(n)), has_data)
    row(
        "an MCP server's tool, bytes echoed",
        BYTES,
        lambda n: command(["call", "inner_echo", "-", *as_client(config)], json.dumps(text(n))),
    )
    row(
        "exec, bytes of source",
        BYTES[:4],
        lambda n: command(["exec", "-"], "let n = 0;\n" + "n += 1;\n" * (n // 8)),
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(XDG_STATE_HOME=scratch, KEY="key")
        config = Path(scratch, "ptc.toml")
        config.write_text(CONFIG)
        doors(["--config", str(config)])
        folders = {3 * n: distinct_plugins(Path(scratch, str(n)), n) for n in (3, 33, 333)}
        row("tools, tools", [*folders], lambda n: command(["tools", "--tools", folders[n]]))
        one = ["call", "get_invent000", '{"sku": "sku_123"}']
        row("call, tools loaded", [*folders], lambda n: command([*one, "--tools", folders[n]]))
        with started([HOST, "mcp", "--tools", str(PROBE)]) as server:
            sizes = []
            for _ in range(10):
                server.echo(100_000)
                sizes.append(f"{server.resident_mib():.0f}")
        print(f"resident MiB after each 100,000 of a million calls: {' '.join(sizes)}")


if __name__ == "__main__":
    main()
