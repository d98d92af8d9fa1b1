from dataclasses import dataclass
from typing import Annotated

from ptc_tool import ToolError, tool


@dataclass
class Greeting:
    greeting: str


@tool
def sample_greet(name: Annotated[str, "Who to greet."]) -> Greeting:
    """Greets a person by name."""
    if not name.strip():
        raise ToolError("the name is empty; ask the user for it")
    return Greeting(f"Hello, {name}!")
