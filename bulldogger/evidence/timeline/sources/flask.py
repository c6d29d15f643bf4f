"""werkzeug's test client, which is Flask's, and the exceptions of Flask's views."""

import sys
from types import ModuleType
from typing import Any

from bulldogger.evidence.timeline.hooks import End, Hooks
from bulldogger.evidence.timeline.http import note_exchange, under_way, wsgi_request
from bulldogger.evidence.timeline.ring import put
from bulldogger.host.unpatched import real
from bulldogger.values.classes import field
from bulldogger.values.responses import Body, Response, body_of, headers_of


def install_client(test: ModuleType, hooks: Hooks) -> None:
    """The client is given only an iterator. So we note the body as the application sends it."""
    timeline = hooks.timeline
    bodies: dict[int, Body | None] = {}  # By thread.

    def sending(response: Any, *args: Any, **kwargs: Any) -> None:
        content = field(response, "response")
        if type(content) is not test.ClosingIterator:  # Or it passes on what another has sent.
            put(bodies, real.get_ident(), body_of(content))

    def begin(client: Any, environ: Any, *args: Any, **kwargs: Any) -> End:
        bodies.pop(real.get_ident(), None)
        before = wsgi_request(environ, environ.get("wsgi.input"))

        def end(result: Any, error: BaseException | None) -> None:
            body, response = bodies.pop(real.get_ident(), None), None
            if result is not None:
                chunks, status, headers = result
                pairs = headers_of(field(headers, "_list"))
                response = Response(int(status[:3]), pairs, body_of(chunks) or body)
            cookies = headers_of([("Cookie", each)] if (each := environ.get("HTTP_COOKIE")) else [])
            sent = tuple(pair for pair in before.headers if pair[0] != "COOKIE") + cookies
            note_exchange(timeline, before._replace(headers=sent), response, error)

        return under_way(timeline, end)

    hooks.around(test.Client, "run_wsgi_app", begin)
    hooks.around(test.Response, "get_app_iter", sending)


def install_errors(flask: ModuleType, hooks: Hooks) -> None:
    def failed(sender: Any, exception: BaseException, **others: Any) -> None:
        hooks.raises.failed(exception)

    def handling(*args: Any, **kwargs: Any) -> None:
        """The signal tells of none that has a handler."""
        if (error := sys.exception()) is not None:
            hooks.raises.handled(error)

    flask.got_request_exception.connect(hooks.safely(failed), weak=False)
    hooks.around(flask.Flask, "handle_user_exception", handling)
