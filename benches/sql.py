"""Times the sql and files plugins, under the default limits, beside native SQLite.

The peer is Python's `sqlite3`, which opens the file anew for each query, as a call does. The
plugins are called over MCP, so a time covers all of dispatch but not the start of the process.
"""

import csv
import json
import os
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

CONFIG = """
[plugins.sql]
from = "builtin:sql"
dirs = [{ path = "data", at = "/data" }]
[plugins.files]
from = "builtin:files"
dirs = [{ path = "data", at = "/data" }]
"""
COLUMNS = "id INTEGER PRIMARY KEY, day TEXT, region TEXT, customer INTEGER, amount REAL, note TEXT"
GROUPING = "SELECT region, count(*), round(sum(amount)) FROM sales GROUP BY region"
QUERIES = {
    "scan": "SELECT count(*), round(sum(amount)) FROM sales WHERE customer > 100",
    "GROUP BY, 8 groups": GROUPING,
    "GROUP BY, 50,000 groups": "SELECT customer, round(sum(amount), 2) AS total FROM sales "
    "GROUP BY customer ORDER BY total DESC, customer LIMIT 10",
    "GROUP BY, two keys": "SELECT region, day, count(*) FROM sales GROUP BY 1, 2",
    "join by key": "SELECT round(sum(b.amount)) FROM sales a JOIN sales b ON b.id = a.customer",
}
REGIONS = ["North", "South", "East", "West", "Centre", "Coast", "Islands", "Abroad"]
ROWS = 1_000_000
FILES = 10_000
ROUNDS = 11

Call = Callable[..., Any]


def sales(count: int) -> Iterator[tuple[object, ...]]:
    """As CSV, a million of them take 100 MB."""
    for n in range(count):
        mixed = n * 2_654_435_761 % 2**32
        day = f"2025-{mixed % 12 + 1:02}-{mixed % 28 + 1:02}"
        note = f"order {mixed:010} was taken by telephone and is sent by post"
        yield n, day, REGIONS[mixed >> 29], mixed % 50_000, mixed % 99_991 / 100, note


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return (time.perf_counter() - start) * 1000, result


def connect(server: "subprocess.Popen[str]") -> Call:
    def send(**message: object) -> Any:
        assert server.stdin and server.stdout
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())["result"] if "id" in message else None

    def call(tool: str, **arguments: object) -> Any:
        result = send(id=1, method="tools/call", params={"name": tool, "arguments": arguments})
        assert not result.get("isError"), result
        return result["structuredContent"]

    client = {"name": "bench", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    send(id=0, method="initialize", params=hello)
    send(method="notifications/initialized")
    return call


def natively(path: Path, query: str) -> list[list[object]]:
    with closing(sqlite3.connect(path)) as database:
        return [list(row) for row in database.execute(query)]


def against_native(call: Call, data: Path) -> None:
    path = data / "sales.db"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE sales ({COLUMNS})")
        database.executemany("INSERT INTO sales VALUES (?, ?, ?, ?, ?, ?)", sales(ROWS))
    print(f"{f'{ROWS:,} rows, best of {ROUNDS}':<34}{'plugin':>10}{'native':>10}  ratio")
    for name, query in QUERIES.items():
        rounds = []
        for _ in range(ROUNDS):
            ours, answer = timed(partial(call, "sql_query", source=path.name, query=query))
            native, rows = timed(partial(natively, path, query))
            assert answer["rows"] == rows
            rounds.append((ours, native))
        ours, native = map(min, zip(*rounds, strict=True))
        print(f"{name:<34}{ours:>7.0f} ms{native:>7.0f} ms  {ours / native:.2f}x")


def at_scale(call: Call, data: Path, divisor: int) -> dict[str, float]:
    rows, files = ROWS // divisor, FILES // divisor
    table, folder = f"csv{divisor}/sales.csv", f"many{divisor}"
    (data / table).parent.mkdir()
    with (data / table).open("w", newline="") as file:
        csv.writer(file).writerow(column.split()[0] for column in COLUMNS.split(","))
        csv.writer(file).writerows(sales(rows))
    (data / folder).mkdir()
    for n in range(files):
        (data / folder / f"day{n}.csv").write_text(f"item,units\nwidget,{n}\npart{n},1\n")

    def check(tool: str, read: Call, expected: int, **arguments: object) -> float:
        elapsed, result = timed(partial(call, tool, **arguments))
        assert read(result) == expected, result
        return elapsed

    def counted(answer: Any) -> int:
        return sum(row[1] for row in answer["rows"])

    def total(result: Any) -> Any:
        return result.get("total") or result["table_count"]

    query = partial(check, "sql_query", counted)
    return {
        "100 MB CSV: sql_schema": check(
            "sql_schema", lambda schema: schema["tables"][0]["row_count"], rows, source=table
        ),
        "100 MB CSV: GROUP BY": query(rows, source=table, query=GROUPING),
        "10,000 files: sql_schema": check("sql_schema", total, files, source=folder),
        "10,000 files: sql_query": query(8, source=folder, query="SELECT * FROM day7"),
        "10,000 files: list_files": check("list_files", total, files, path=folder),
        "10,000 files: search_files": check(
            "search_files", total, files, path=folder, query="widgets"
        ),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        data, config = Path(scratch, "data"), Path(scratch, "ptc.toml")
        data.mkdir()
        config.write_text(CONFIG)
        state = f"{scratch}/state.sqlite"
        command = [os.environ["PTC_HOST"], "mcp", "--config", str(config), "--state", state]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server:
            call = connect(server)
            call("list_files")
            against_native(call, data)
            tenth, whole = at_scale(call, data, 10), at_scale(call, data, 1)
    print(f"\n{'':<34}{'whole':>10}{'a tenth':>10}  ratio")
    for name, time_ms in whole.items():
        print(f"{name:<34}{time_ms:>7.0f} ms{tenth[name]:>7.0f} ms  {time_ms / tenth[name]:.1f}x")


if __name__ == "__main__":
    main()
