"""The official Python client uses PTC_HOST as its server, over stdio and HTTP, in both eras."""

import asyncio
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.client.oauth import BearerAuth
from mcp.types import ElicitResult

PROBE = Path(__file__).resolve().parent.parent / "plugins/probe.wasm"
CONFIG = """
[tools.get_demand]
approval = "always"
[serve.keys]
python = { env = "KEY" }
"""
SKU = {"sku": "sku_123"}
PROGRAM = """
const sku = "sku_123";
const [stock, demand] = await Promise.all([tools.get_inventory({sku}), tools.get_demand({sku})]);
text(`spare: ${stock.available_units - demand.requested_units}`);
"""


async def exercise(server: StdioServerParameters | str, mode: str) -> None:
    answers = [ElicitResult(action="decline"), *[ElicitResult(action="accept", content={})] * 2]

    async def ask(context: Any, params: Any) -> ElicitResult:
        assert "get_demand" in params.message
        return answers.pop(0)

    auth = BearerAuth("python-key") if isinstance(server, str) else None
    # The client checks each result against the tool's output schema.
    async with Client(server, mode=mode, elicitation_callback=ask, auth=auth) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        hints = tools["get_inventory"].annotations
        assert tools["get_inventory"].output_schema and hints and hints.read_only_hint

        stock = await client.call_tool("get_inventory", SKU)
        assert stock.structured_content == {**SKU, "available_units": 42}
        assert (await client.call_tool("picture", {})).content[1].type == "image"
        assert (await client.call_tool("fail", {"message": "no"})).is_error

        assert (await client.call_tool("get_demand", SKU)).is_error
        demand = await client.call_tool("get_demand", SKU)
        assert demand.structured_content == {**SKU, "requested_units": 31}
        program = await client.call_tool("run_program", {"code": PROGRAM})
        assert "spare: 11" in str(program.structured_content) and not answers
        print(f"ok Python client, {client.protocol_version}, {'HTTP' if auth else 'stdio'}")


async def main(host: str, folder: Path) -> None:
    config = folder / "ptc.toml"
    config.write_text(CONFIG)
    tools = ["--tools", "builtin:inventory", "--tools", str(PROBE)]
    arguments = ["mcp", "--config", str(config), "--state", "none", *tools]
    env = {**os.environ, "KEY": "python-key"}
    listen = [host, *arguments, "--listen", "0", "--json"]
    with subprocess.Popen(listen, stdout=subprocess.PIPE, env=env) as server:
        try:
            assert server.stdout
            url = json.loads(server.stdout.readline())["url"]
            for mode in ("legacy", "auto"):
                await exercise(StdioServerParameters(command=host, args=arguments, env=env), mode)
                await exercise(url, mode)
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(os.environ["PTC_HOST"], Path(scratch)))
