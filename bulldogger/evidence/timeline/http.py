"""What the sources of requests share."""

import io
from collections.abc import Callable, Mapping
from typing import Any

from bulldogger.evidence.timeline.events import Exchange, Request, error_of, kind_of
from bulldogger.evidence.timeline.hooks import End
from bulldogger.evidence.timeline.ring import Timeline
from bulldogger.values.classes import field, instance_dict
from bulldogger.values.copies import LONGEST_TEXT, cut
from bulldogger.values.responses import Body, Response, headers_of, read_client_response

FIRST_ERROR_STATUS = 400


def note_exchange(
    timeline: Timeline, request: Request, response: Response | None, error: BaseException | None
) -> Exchange:
    place = timeline.here()
    key = (place, request, response and (response.status, response.body), kind_of(error))
    exchange: Exchange | None = timeline.repeated(key)
    has_failed = response is None or (response.status or 0) >= FIRST_ERROR_STATUS
    if exchange is None:
        exchange = Exchange(request, response, None if error is None else error_of(error))
        timeline.add(exchange, place, key, has_failed=has_failed)
    return exchange


def under_way(timeline: Timeline, end: End) -> End:
    """Count the request until it ends. Meanwhile, exceptions are worth their frames."""
    timeline.requests += 1

    def ended(result: Any, error: BaseException | None) -> None:
        timeline.requests = max(timeline.requests - 1, 0)
        end(result, error)

    return ended


def peek(stream: Any) -> Body | None:
    """The start of a `BytesIO`, which is left as it was. Any other stream is not touched."""
    if type(stream) is not io.BytesIO or stream.closed:
        return None
    position, length = stream.tell(), stream.seek(0, io.SEEK_END)
    stream.seek(0)
    start = stream.read(LONGEST_TEXT)
    stream.seek(position)
    return Body(start, length)


def wsgi_request(environ: Mapping[str, Any], stream: Any) -> Request:
    path, query = environ.get("SCRIPT_NAME", "") + environ["PATH_INFO"], environ.get("QUERY_STRING")
    url = path.encode("latin-1", "replace").decode(errors="replace") + (
        f"?{query}" if query else ""
    )
    headers = [
        (name.removeprefix("HTTP_").replace("_", "-"), value)
        for name, value in environ.items()
        if name.startswith(("HTTP_", "CONTENT_TYPE")) and type(value) is str and value
    ]
    return Request(environ["REQUEST_METHOD"], cut(url), headers_of(headers), peek(stream))


def client_send(timeline: Timeline, read: Callable[[Any], Request]) -> Callable[..., End]:
    """For `send` of httpx and requests. Each redirect is an exchange of its own."""

    def begin(client: Any, request: Any, *args: Any, **kwargs: Any) -> End:
        def end(response: Any, error: BaseException | None) -> None:
            if response is None:
                note_exchange(timeline, read(request), None, error)
                return
            for each in (*field(response, "history", ()), response):
                stored = instance_dict(each)
                sent = stored.get("_request", stored.get("request"))
                sent = sent if type(sent) is type(request) else request
                note_exchange(timeline, read(sent), read_client_response(each), None)

        return under_way(timeline, end)

    return begin
