"""Times a new plugin in each language: a whole warm `call`, and one call over MCP.

PTC_PLUGINS names a folder with rust.wasm, python.wasm and js.wasm, from `new` and `build`.
"""

import os
import statistics
import subprocess
import tempfile
import timeit
from functools import partial
from pathlib import Path

from mcp_stdio import line, started

HOST = os.environ["PTC_HOST"]
CALLS = 500


def main(plugins: Path) -> None:
    for language in ("rust", "python", "js"):
        plugin, tool = plugins / f"{language}.wasm", f"{language}_greet"
        call = [HOST, "call", "--tools", str(plugin), tool, '{"name": "Ada"}']
        whole = partial(subprocess.run, call, check=True, capture_output=True)
        start = statistics.median(timeit.repeat(whole, number=1, repeat=21))
        request = line("tools/call", {"name": tool, "arguments": {"name": "Ada"}}, 1)
        with started([HOST, "mcp", "--tools", str(plugin)]) as server:
            assert b"Hello, Ada!" in b"".join(server.exchange([request]))
            each = min(timeit.repeat(partial(server.exchange, [request] * CALLS), number=1)) / CALLS
        size = plugin.stat().st_size / 1e6
        print(f"{language:7}{size:5.1f} MB: start {start * 1e3:.1f} ms, a call {each * 1e6:.0f} µs")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(XDG_STATE_HOME=scratch)
        main(Path(os.environ["PTC_PLUGINS"]))
