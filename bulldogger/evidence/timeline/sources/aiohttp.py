"""aiohttp's client, which its test client uses, and the exceptions of its handlers.

Its `trace_configs` belong to each session, and would add a turn of the loop to each request.
"""

from types import ModuleType
from typing import Any

from bulldogger.evidence.timeline.events import Exchange, Request
from bulldogger.evidence.timeline.hooks import End, Hooks
from bulldogger.evidence.timeline.http import note_exchange, under_way
from bulldogger.evidence.timeline.ring import put
from bulldogger.values.classes import field, layout_of
from bulldogger.values.copies import LONGEST_TEXT, cut
from bulldogger.values.redact import as_text
from bulldogger.values.responses import Body, body_of, headers_of, read_aiohttp_response


def install_client(client: ModuleType, hooks: Hooks) -> None:
    timeline = hooks.timeline
    bodies: dict[int, Body | None] = {}  # By the id of the response.

    def sending(request: Any, *args: Any, **kwargs: Any) -> End:
        body = body_of(field(field(request, "_body"), "_value"))
        return lambda response, error: put(bodies, id(response), body)

    def begin(session: Any, method: Any, str_or_url: Any, **options: Any) -> End:
        def end(response: Any, error: BaseException | None) -> None:
            if response is None:
                note_exchange(
                    timeline, Request(_text(method), _text(str_or_url), (), None), None, error
                )
                return
            for each in (*field(response, "_history", ()), response):
                url, verb, headers = field(each, "_request_info")[:3]
                body = bodies.pop(id(each), None)
                request = Request(verb, _text(url), headers_of(headers.items()), body)
                exchange = note_exchange(timeline, request, read_aiohttp_response(each), None)
                put(timeline.open, id(each), exchange)

        return under_way(timeline, end)

    def reading(response: Any) -> End:
        def end(result: Any, error: BaseException | None) -> None:
            if type(exchange := timeline.open.pop(id(response), None)) is Exchange:
                exchange.response = read_aiohttp_response(response)

        return end

    hooks.around(client.ClientRequest, "send", sending)
    hooks.around(client.ClientSession, "_request", begin)
    hooks.around(client.ClientResponse, "read", reading)


def _text(value: Any) -> str:
    is_url = layout_of(type(value)).lineage[0] == "yarl.URL"
    return cut(str(value) if is_url else as_text(value, LONGEST_TEXT + 1) or "")


def install_errors(protocol: ModuleType, hooks: Hooks) -> None:
    def begin(
        handler: Any, request: Any, status: Any = None, exc: Any = None, *_: Any, **k: Any
    ) -> None:
        if exc is not None:
            hooks.raises.failed(exc)

    hooks.around(protocol.RequestHandler, "handle_error", begin)
