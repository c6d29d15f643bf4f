"""HTTP responses by their status, address and body, from what they have stored.

A body that is still a stream is left alone. The timeline reads responses through here too.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from bulldogger.values.classes import Layout, class_attribute, field, instance_dict
from bulldogger.values.contents import Contents, Opener, Verbatim, call, start_of
from bulldogger.values.redact import as_text

_LONGEST_BODY = 4000
_MOST_CHUNKS = 1000
_MOST_HEADERS = 40
_LONGEST_HEADER = 4000
_TEXTS = (bytes, str, bytearray)

Headers = tuple[tuple[str, str], ...]


class Body(NamedTuple):
    start: bytes
    length: int


class Response(NamedTuple):
    status: int | None
    headers: Headers
    body: Body | None  # None for a stream that has not been read.


def body_of(data: Any) -> Body | None:
    """From bytes or text, or a list of them. None for anything else, such as a generator."""
    if type(data) is bytes:
        return Body(data[:_LONGEST_BODY], len(data))
    start, length = b"", 0
    for chunk in data[:_MOST_CHUNKS] if type(data) is list or type(data) is tuple else [data]:
        bases: list[Any] = [each for each in _TEXTS if issubclass(type(chunk), each)]
        if not bases:
            return None
        (base,) = bases
        piece = base.__getitem__(chunk, slice(max(_LONGEST_BODY - len(start), 0)))
        start += piece.encode(errors="backslashreplace") if base is str else piece
        length += base.__len__(chunk)
    return Body(start, max(length, len(start)))


def headers_of(pairs: Iterable[Any]) -> Headers:
    """Each pair is a tuple that has the name first and the value last."""
    return tuple([(_text(each[0]), _text(each[-1])) for each in islice(pairs, _MOST_HEADERS)])


def _text(value: Any) -> str:
    if type(value) is bytes:
        return value[:_LONGEST_HEADER].decode("latin-1")
    return value[:_LONGEST_HEADER] if type(value) is str else as_text(value, _LONGEST_HEADER) or ""


def stored_headers(fields: Mapping[str, Any]) -> Headers:
    """Of the headers of httpx and werkzeug, which keep a list, and of requests and Django."""
    stored = instance_dict(fields.get("headers"))
    return headers_of(
        stored["_list"] if "_list" in stored else dict.values(stored.get("_store", {}))
    )


def _status(value: Any) -> int | None:
    return int.__int__(value) if issubclass(type(value), int) else None


def read_client_response(response: Any) -> Response:
    """Of httpx or requests."""
    stored = instance_dict(response)
    status, content = stored.get("status_code"), stored.get("_content")
    return Response(_status(status), stored_headers(stored), body_of(content))


def read_django_response(response: Any) -> Response:
    """A response that is not rendered yet has an empty body."""
    status = field(response, "status_code") or class_attribute(type(response), "status_code")
    cookies = dict.values(field(response, "cookies", {}))
    pairs = [("Set-Cookie", f"{field(each, '_key')}={field(each, '_value')}") for each in cookies]
    headers = stored_headers(instance_dict(response)) + headers_of(pairs)
    return Response(_status(status), headers, body_of(field(response, "_container")))


def read_werkzeug_response(response: Any) -> Response:
    status, content = field(response, "_status_code"), field(response, "response")
    return Response(_status(status), stored_headers(instance_dict(response)), body_of(content))


def read_aiohttp_response(response: Any) -> Response:
    """A body that nobody has asked for may have arrived all the same."""
    content, stream = field(response, "_body"), field(response, "content")
    if content is None and field(stream, "_eof") and not field(stream, "_cursor"):
        content = list(field(stream, "_buffer"))
    headers = headers_of(field(response, "_raw_headers") or ())
    return Response(_status(field(response, "status")), headers, body_of(content))


def _read_starlette_response(response: Any) -> Response:
    status, headers = field(response, "status_code"), field(response, "raw_headers", ())
    return Response(_status(status), headers_of(headers), body_of(field(response, "body")))


def _opener(read: Callable[[Any], Response], *shown: str, searched: Sequence[str] = ()) -> Opener:
    """`searched` are fields that say too little to be shown, and may name the body's secrets."""

    def open_response(value: Any, layout: Layout, limit: int) -> Contents:
        status, headers, body = read(value)
        fields: list[tuple[str, Any]] = [("status", status)]
        fields += [("location", text) for name, text in headers if name.lower() == "location"]
        fields += [(name, data) for name in shown if (data := field(value, name)) is not None]
        if not any(name in shown for name, _ in fields):
            fields.append(("body", Verbatim("<not read>") if body is None else start_of(*body)))
        others = [headers, *(field(value, name) for name in searched)]
        return call(layout.name, fields)._replace(unshown=others)

    return open_response


_CLIENT = _opener(read_client_response, searched=("request", "_request", "history"))

OPENERS: dict[str, Opener] = {
    "httpx.Response": _CLIENT,
    "httpx2.Response": _CLIENT,
    "requests.Response": _CLIENT,
    "django.HttpResponseBase": _opener(
        read_django_response, "data", searched=("request", "wsgi_request", "context_data")
    ),
    "werkzeug.Response": _opener(read_werkzeug_response, searched=("request",)),
    "aiohttp.ClientResponse": _opener(read_aiohttp_response, searched=("_request_info",)),
    "starlette.Response": _opener(_read_starlette_response),
}
