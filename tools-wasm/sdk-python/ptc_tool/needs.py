"""What a tool cannot work without, for `@tool(needs=[...])`.

A need grants nothing: the tool is withheld from the model until the operator grants it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Need:
    kind: Literal["folder", "http", "env", "secret"]
    target: str | None
    reason: str
    write: bool = False
    methods: Sequence[str] = ()


def folder(at: str | None = None, *, write: bool = False, reason: str = "") -> Need:
    """A folder, such as `/data`. With none named, any will do."""
    return Need("folder", at, reason, write=write)


def http(origin: str | None = None, *, methods: Sequence[str] = (), reason: str = "") -> Need:
    """An origin, such as `https://api.example.com`. No methods means GET."""
    return Need("http", origin, reason, methods=[methods] if isinstance(methods, str) else methods)


def env(name: str, *, reason: str = "") -> Need:
    """A value for `config`."""
    return Need("env", name, reason)


def secret(origin: str, *, reason: str = "") -> Need:
    """A credential that the host attaches to requests for this origin."""
    return Need("secret", origin, reason)
