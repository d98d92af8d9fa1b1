"""What the conformance suite starts as the client: PTC_HOST, pointed at the scenario's URL."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any


def main(host: str, url: str, folder: Path) -> None:
    config = folder / "ptc.toml"
    config.write_text(f"[mcp.s]\nurl = '{url}'\ntools = ['*']\napproval = 'never'\n")

    def run(*arguments: str) -> Any:
        command = [host, "--config", str(config), "--state", "none", "--json", *arguments]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    def call(tool: str, arguments: object) -> Any:
        return run("call", f"s_{tool}", json.dumps(arguments))

    def offered() -> dict[str, Any]:
        return {tool["name"].removeprefix("s_"): tool for tool in run("tools")["tools"]}

    match os.environ["MCP_CONFORMANCE_SCENARIO"]:
        case "tools_call":
            assert "42" in str(call("add_numbers", {"a": 40, "b": 2}))
        case "sse-retry":
            call("test_reconnection", {})
        case "http-custom-headers":
            for wanted in json.loads(os.environ["MCP_CONFORMANCE_CONTEXT"])["toolCalls"]:
                # The suite's null does not fit its own schema. The loop leaves such a one out too.
                given = {key: it for key, it in wanted["arguments"].items() if it is not None}
                call(wanted["name"], given)
        case "http-standard-headers" | "http-invalid-tool-headers":
            for name, tool in offered().items():
                call(name, dict.fromkeys(tool["input_schema"].get("required", []), "text"))
        case "json-schema-2020-12-preservation":
            schema = offered()["json_schema_2020_12_tool"]["input_schema"]
            call("json_schema_echo", {"schema": schema})
        case _:
            offered()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2], Path(scratch))
