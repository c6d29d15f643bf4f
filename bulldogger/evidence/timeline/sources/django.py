"""Django: its queries, its test clients (and so DRF's), and the exceptions of its views."""

from types import ModuleType
from typing import Any

from bulldogger.evidence.timeline.events import Request
from bulldogger.evidence.timeline.hooks import End, Hooks
from bulldogger.evidence.timeline.http import note_exchange, peek, under_way, wsgi_request
from bulldogger.evidence.timeline.sql import note_query
from bulldogger.values.classes import layout_of
from bulldogger.values.copies import cut
from bulldogger.values.redact import as_text
from bulldogger.values.responses import headers_of, read_django_response

_SERVER_ERROR = 500


def install_queries(utils: ModuleType, hooks: Hooks) -> None:
    """`execute_wrappers` is a stack that the project pops, so one of ours could not stay on it."""

    def begin(wrapper: Any, sql: Any, params: Any, many: bool, executor: Any) -> End:
        return lambda result, error: note_query(
            hooks.timeline, sql, params, wrapper.cursor, error, is_many=many
        )

    hooks.around(utils.CursorWrapper, "_execute_with_wrappers", begin)


def install_client(client: ModuleType, hooks: Hooks) -> None:
    timeline = hooks.timeline

    def sent(request: Request) -> End:
        def end(response: Any, error: BaseException | None) -> None:
            answer = None if response is None else read_django_response(response)
            note_exchange(timeline, request, answer, error)

        return under_way(timeline, end)

    def begin(handler: Any, environ: Any) -> End:
        return sent(wsgi_request(environ, _stream(environ.get("wsgi.input"))))

    def begin_async(handler: Any, scope: Any) -> End:
        query = as_text(scope.get("query_string"))
        url = cut(scope["path"] + (f"?{query}" if query else ""))
        body = peek(_stream(scope.get("_body_file")))
        return sent(Request(scope["method"], url, headers_of(scope["headers"]), body))

    hooks.around(client.ClientHandler, "__call__", begin)
    hooks.around(client.AsyncClientHandler, "__call__", begin_async)


def _stream(payload: Any) -> Any:
    is_theirs = layout_of(type(payload)).lineage[0] == "django.FakePayload"
    return vars(payload).get("_FakePayload__content") if is_theirs else payload


def install_errors(exception: ModuleType, hooks: Hooks) -> None:
    """The signal `got_request_exception` tells of no 403 or 404."""

    def begin(request: Any, exc: BaseException) -> End:
        def end(response: Any, error: BaseException | None) -> None:
            status = _SERVER_ERROR if response is None else read_django_response(response).status
            (hooks.raises.failed if status == _SERVER_ERROR else hooks.raises.handled)(exc)

        return end

    hooks.around(exception, "response_for_exception", begin)
