"""Sends a request through `wasi:http`. Only the built plugin imports this."""

from typing import Any
from urllib.parse import quote, urlsplit

from componentize_py_types import Err
from wit_world.imports import outgoing_handler, streams, types

from ._errors import ToolError
from .http import Request, Response

# The most that one blocking write may carry.
_WRITE_BYTES = 4096
_READ_BYTES = 1 << 20
_SCHEMES = {"http": types.Scheme_Http, "https": types.Scheme_Https}
_REASONS = {
    "HttpRequestDenied": "this plugin is not granted that request",
    "DestinationIpProhibited": "this plugin may not reach that address",
    "DnsError": "the host name was not found",
    "ConnectionRefused": "the connection was refused",
}


def send(request: Request) -> Response:
    try:
        head = _head(request)
    except Err:
        raise ToolError("the method, the URL or a header is not valid") from None
    try:
        return _exchange(head, request.body)
    except Err as error:
        raise ToolError(_explain(error.value)) from None


def _head(request: Request) -> Any:
    url = urlsplit(request.url)
    if url.scheme not in _SCHEMES:
        raise ToolError("the URL must start with https:// or http://")
    headers = dict(request.headers)
    # Without a length the body is sent in chunks, which some servers refuse.
    if request.body or request.method in ("POST", "PUT", "PATCH"):
        headers["content-length"] = str(len(request.body))
    head = types.OutgoingRequest(
        types.Fields.from_list([(name, value.encode()) for name, value in headers.items()])
    )
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    head.set_method(types.Method_Other(request.method))
    head.set_scheme(_SCHEMES[url.scheme]())
    head.set_authority(url.netloc)
    head.set_path_with_query(quote(target, safe="!$%&'()*+,/:;=?@[]~"))
    return head


def _exchange(head: Any, content: bytes) -> Response:
    body = head.body()
    pending = outgoing_handler.handle(head, None)
    # A refusal or an early answer also breaks the upload, and says more than that does.
    broken = _upload(body, content)
    with pending.subscribe() as ready:
        ready.block()
    answer = pending.get().value
    if isinstance(answer, Err):
        raise answer
    response = answer.value
    if broken and response.status() < 300:
        raise broken
    with response.headers() as fields:
        headers: dict[str, str] = {}
        for name, raw in fields.entries():
            value = raw.decode(errors="replace")
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return Response(response.status(), _download(response), headers)


def _upload(body: Any, content: bytes) -> BaseException | None:
    try:
        with body.write() as stream:
            for start in range(0, len(content), _WRITE_BYTES):
                stream.blocking_write_and_flush(content[start : start + _WRITE_BYTES])
        types.OutgoingBody.finish(body, None)
    except Err as error:
        return ToolError(f"the upload broke off: {_explain(error.value)}")
    return None


def _download(response: Any) -> bytes:
    chunks = []
    with response.consume() as body, body.stream() as stream:
        try:
            while True:
                chunks.append(stream.blocking_read(_READ_BYTES))
        except Err as end:
            if not isinstance(end.value, streams.StreamError_Closed):
                raise ToolError("the response broke off") from None
    return b"".join(chunks)


def _explain(code: Any) -> str:
    case = type(code).__name__.partition("_")[2]
    return str(code.value) if case == "InternalError" else _REASONS.get(case, case)
