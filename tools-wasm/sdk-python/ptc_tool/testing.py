"""Stands in for the host in unit tests. Import the plugin's module first."""

import json
from typing import Any

from . import _registry


def call(tool: str, /, **arguments: Any) -> Any:
    """Calls a tool by name through JSON, as the host does, though without checking the schemas."""
    return json.loads(_registry.call(tool, json.dumps(arguments)))


def describe(tool: str) -> dict[str, Any]:
    """The `description`, `input_schema` and `output_schema` that the model is given."""
    found = _registry.TOOLS[tool]
    return {
        "description": found.description,
        "input_schema": found.parameters.schema,
        "output_schema": found.output_schema,
    }
