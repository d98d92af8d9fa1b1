"""HTTP requests, which the host sends if the operator has granted the origin."""

import json as _json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urldefrag, urlencode

from ._errors import ToolError
from ._shapes import dump

_QUOTED_BYTES = 500


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes


@dataclass(frozen=True)
class Response:
    """A server's answer. Header names are in lower case, and redirects are not followed."""

    status: int
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)

    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return _json.loads(self.body)


def _no_network(_: Request) -> Response:
    raise ToolError("there is no network outside the sandbox: set `http.send` in a test")


# Sends a request. A unit test puts a function of its own here.
send: Callable[[Request], Response] = _no_network


def get(
    url: str, *, query: Mapping[str, Any] | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    """Gets `url`. A status other than 2xx is an error."""
    return request("GET", url, query=query, headers=headers)


def post(url: str, json: object, *, headers: Mapping[str, str] | None = None) -> Response:
    """Posts JSON to `url`. A status other than 2xx is an error."""
    headers = {"content-type": "application/json", **_lowered(headers)}
    return request("POST", url, headers=headers, body=dump(json).encode())


def request(
    method: str,
    url: str,
    *,
    query: Mapping[str, Any] | None = None,
    headers: Mapping[str, str] | None = None,
    body: bytes = b"",
    check: bool = True,
) -> Response:
    """Sends any request. With `check`, a status other than 2xx is an error."""
    url = urldefrag(url).url
    # Without the query, which may hold a key that the model must not read.
    label = f"{method} {url.partition('?')[0]}"
    if pairs := urlencode(list(_pairs(query or {}))):
        url += ("&" if "?" in url else "?") + pairs
    try:
        response = send(Request(method.upper(), url, _lowered(headers), body))
    except ToolError as error:
        raise ToolError(f"{label}: {error}") from None
    if check and not 200 <= response.status < 300:
        quoted = response.body[:_QUOTED_BYTES].decode(errors="replace").strip()
        detail = response.headers.get("location", "").partition("?")[0] or quoted
        raise ToolError(f"{label} answered {response.status}: {detail}")
    return response


def _pairs(query: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """`None` is left out, and a boolean is spelt as in JSON."""
    for name, given in query.items():
        for value in given if isinstance(given, list | tuple | set) else [given]:
            if value is not None:
                yield name, _json.dumps(value) if isinstance(value, bool) else value


def _lowered(headers: Mapping[str, str] | None) -> dict[str, str]:
    return {name.lower(): value for name, value in (headers or {}).items()}
