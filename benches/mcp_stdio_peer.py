"""The peer in mcp_stdio.py: an echo on Python's `mcp` package, with no sandbox or audit log."""

from mcp.server import MCPServer

server = MCPServer("echo", log_level="ERROR")


@server.tool()
async def echo(value: str) -> dict[str, str]:
    """Returns its argument."""
    return {"value": value}


if __name__ == "__main__":
    server.run()
