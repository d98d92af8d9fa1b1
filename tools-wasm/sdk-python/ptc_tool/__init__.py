"""Write a `ptc-host` plugin as ordinary functions, in `plugin.py`.

    @tool
    def get_price(sku: Annotated[str, "Such as sku_123."]) -> int:
        '''Gives the price of a product, in cents.'''

The module's top level runs once, at build time. Every call starts from a copy of what it left,
and nothing in memory outlives a call.
"""

import os
import sys

from . import http, needs
from ._errors import InvalidArguments, ToolError
from ._registry import tool

__all__ = ["InvalidArguments", "ToolError", "config", "http", "log", "needs", "tool"]


def config(name: str) -> str:
    """A value from the `env` table of this plugin's configuration. Call it inside a tool."""
    if name not in os.environ:
        raise ToolError(f"`{name}` is not set in this plugin's `env` table")
    return os.environ[name]


def log(*values: object) -> None:
    """Writes a line for the operator."""
    print(*values, file=sys.stderr, flush=True)
