"""Times local programs beside pydantic-monty.

Both are driven from this process and run in another: ptc-host over MCP, with its audit log on and a
new sandbox for the program and for each call; Monty in a warm worker, calling plain functions here.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from mcp_stdio import PROBE, Server, line, started
from pydantic_monty import Monty

RECORDS = [
    {"id": n, "region": f"region-{n % 12}", "amount": n * 7919 % 1000, "open": n % 3 == 0}
    for n in range(100_000)
]
FUNCTIONS = {
    "echo": lambda value: {"value": value},
    "get_inventory": lambda sku: {"sku": sku, "available_units": 42},
    "records": lambda count: {"records": RECORDS[:count]},
}

CHAIN_JS = (
    "let n = 0; for (let i = 0; i < 1000; i++) n = (await tools.echo({ value: n + 1 })).value; n"
)
CHAIN_PY = "n = 0\nfor i in range(1000):\n    n = echo(n + 1)['value']\nn"
SMALL_JS = (
    "let sku = 'sku_123';"
    "for (let i = 0; i < 1000; i++) sku = (await tools.get_inventory({ sku })).sku; sku"
)
SMALL_PY = "sku = 'sku_123'\nfor i in range(1000):\n    sku = get_inventory(sku)['sku']\nsku"
LOAD_JS = "const { records } = await tools.records({ count: 100000 });\n"
LOAD_PY = "rows = records(100000)['records']\n"
CRUNCH_JS = """
const sorted = records.filter((r) => r.amount >= 500).sort((a, b) => b.amount - a.amount);
const totals = {};
for (const r of sorted) totals[r.region] = (totals[r.region] ?? 0) + r.amount;
totals["region-7"] + sorted[0].id
"""
CRUNCH_PY = """
ordered = sorted([r for r in rows if r['amount'] >= 500], key=lambda r: -r['amount'])
totals = {}
for r in ordered:
    totals[r['region']] = totals.get(r['region'], 0) + r['amount']
totals['region-7'] + ordered[0]['id']
"""
CRUNCHES = [
    ("filtered, sorted and grouped", CRUNCH_JS, CRUNCH_PY),
    (
        "copied, filtered and summed",
        "records.map((r) => ({ ...r, n: r.id % 7 })).filter((r) => r.open)"
        ".reduce((sum, r) => sum + r.n, 0)",
        "sum(r['n'] for r in [{**r, 'n': r['id'] % 7} for r in rows] if r['open'])",
    ),
    (
        "sorted by text and number",
        "records.sort((a, b) => a.region.localeCompare(b.region) || a.amount - b.amount)[9].id",
        "sorted(rows, key=lambda r: (r['region'], r['amount']))[9]['id']",
    ),
    (
        "sorted by a comparison that must be called",
        "records.sort((a, b) => Math.sign(a.amount - b.amount))[9].id",
        "sorted(rows, key=lambda r: r['amount'])[9]['id']",
    ),
    (
        "written as JSON",
        "JSON.stringify(records).length",
        "import json\nlen(json.dumps(rows, separators=(',', ':')))",
    ),
]
CASES = [
    ("a fresh program", "1 + 2", "1 + 2", 200),
    ("1,000 dependent calls", SMALL_JS, SMALL_PY, 1),
    ("the same, to a plugin that imports files, HTTP and sockets", CHAIN_JS, CHAIN_PY, 1),
    *((f"100,000 records, {name}", LOAD_JS + js, LOAD_PY + py, 1) for name, js, py in CRUNCHES),
]
ROUNDS = 9


def ours(server: Server, request: bytes) -> bytes:
    return b"".join(server.exchange([request]))


def theirs(pool: Any, code: str) -> object:
    with pool.checkout(limits={"max_suspensions": 10_000}) as session:
        return session.feed_run(code, external_lookup=FUNCTIONS)


def milliseconds(run: Callable[[], object], times: int) -> float:
    start = time.perf_counter()
    for _ in range(times):
        run()
    return (time.perf_counter() - start) * 1000 / times


def compare() -> None:
    command = [os.environ["PTC_HOST"], "mcp", "--tools", str(PROBE), "--tools", "builtin:inventory"]
    with started(command) as server, Monty() as pool:
        for name, javascript, python, times in CASES:
            request = line(
                "tools/call", {"name": "run_program", "arguments": {"code": javascript}}, 1
            )
            sides: list[Callable[[], object]] = [
                partial(ours, server, request),
                partial(theirs, pool, python),
            ]
            result = json.loads(ours(server, request))["result"]
            assert result["structuredContent"] == {"output": str(sides[1]())}, result
            rounds = [[milliseconds(side, times) for side in sides] for _ in range(ROUNDS)]
            our, their = map(statistics.median, zip(*rounds, strict=True))
            print(f"  {name}: {our:.3f} ms; Monty {their:.3f} ms; {their / our:.1f}x")
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cat:
            for name, other in [("an empty round trip over MCP", server), ("`cat`", Server(cat))]:
                ping = partial(ours, other, line("ping", {}, 1))
                floor = statistics.median(milliseconds(ping, 200) for _ in range(ROUNDS))
                print(f"  for scale, {name}: {floor:.3f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(XDG_STATE_HOME=scratch)
        print("On every core:")
        compare()
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        print("Pinned to one:")
        compare()


if __name__ == "__main__":
    main()
