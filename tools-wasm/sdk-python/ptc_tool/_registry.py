"""The tools of this plugin, which `@tool` registers as their module is imported."""

import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args, get_type_hints, overload

from ._errors import ToolError
from ._shapes import Schema, Shape, dump, shape_of, shape_of_parameters
from .needs import Need

Callers = Literal["any", "direct", "programmatic"]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Tool:
    description: str
    callers: Callers
    needs: Sequence[Need]
    # Loading this calls the function.
    parameters: Shape
    output_schema: Schema


TOOLS: dict[str, Tool] = {}


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(
    *, name: str | None = None, callers: Callers = "any", needs: Sequence[Need] = ()
) -> Callable[[Function], Function]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    callers: Callers = "any",
    needs: Sequence[Need] = (),
) -> Callable[..., Any]:
    """Makes a function a tool of this plugin. The function stays callable as it is.

    The docstring is the description that the model reads, and the type hints give the schemas.
    """

    def register(function: Function) -> Function:
        key = name or function.__name__
        try:
            TOOLS[key] = _describe(function, key, callers, needs)
        except TypeError as error:
            raise TypeError(f"`{key}` cannot be a tool: {error}") from None
        return function

    return register(function) if function else register


def _describe(
    function: Callable[..., Any], name: str, callers: Callers, needs: Sequence[Need]
) -> Tool:
    if name in TOOLS:
        raise TypeError("another tool has that name; rename one, or pass `name=`")
    if inspect.iscoroutinefunction(function):
        raise TypeError("the sandbox has no event loop; remove `async`")
    if callers not in get_args(Callers):
        raise TypeError(f"`callers` must be one of {', '.join(get_args(Callers))}")
    if not all(isinstance(need, Need) for need in needs):
        raise TypeError('write each need as in `needs=[needs.http("https://host")]`')
    returned = get_type_hints(function, include_extras=True).get("return", Any)
    parameters, output = shape_of_parameters(function), shape_of(returned)
    return Tool(inspect.getdoc(function) or "", callers, needs, parameters, output.schema)


def call(name: str, arguments: str) -> str:
    """Runs a tool, from JSON to JSON."""
    if name not in TOOLS:
        raise ToolError(f"this plugin has no tool `{name}`")
    return dump(TOOLS[name].parameters.load(json.loads(arguments)))
