"""For whom a step works: a request, a middleware, a websocket, a test.

A task's own stack says so, at no cost until we look. A task that a handler has started has no
framework in its stack, so a context variable, set once for each request, is its inheritance.
"""

import contextvars
import functools
from types import FrameType, ModuleType
from typing import Any

from bulldogger.audit.runtime.stacks import ASYNC_FLAGS, Frames
from bulldogger.host.frames import module_of
from bulldogger.host.patching import Patcher
from bulldogger.monitor.variables import variables_across_threads

_SERVING: contextvars.ContextVar[str] = contextvars.ContextVar("bulldogger_serving")

# By package and function. The innermost one that stands outside the call site decides.
_MARKERS = {
    ("uvicorn", "Config.load"): "boot",
    ("uvicorn", "LifespanOn.main"): "boot",
    ("uvicorn", "RequestResponseCycle.run_asgi"): "request",
    ("uvicorn", "WebSocketProtocol.run_asgi"): "websocket",
    ("uvicorn", "WebSocketsSansIOProtocol.run_asgi"): "websocket",
    ("uvicorn", "WSProtocol.run_asgi"): "websocket",
    ("starlette", "Starlette.__call__"): "middleware",
    ("starlette", "BaseHTTPMiddleware.__call__"): "middleware",
    ("starlette", "BaseHTTPMiddleware.__call__.<locals>.call_next.<locals>.coro"): "middleware",
    ("starlette", "Router.lifespan"): "boot",
    ("starlette", "Route.handle"): "request",
    ("starlette", "WebSocketRoute.handle"): "websocket",
    ("starlette", "BackgroundTask.__call__"): "job",
    ("fastapi", "Router.lifespan"): "boot",
    ("fastapi", "request_response.<locals>.app"): "request",
    ("fastapi", "websocket_session.<locals>.app"): "websocket",
    ("django", "convert_exception_to_response.<locals>.inner"): "middleware",
    ("django", "BaseHandler._get_response_async"): "view",
    ("channels", "AsyncWebsocketConsumer.websocket_connect"): "websocket",
    ("channels", "AsyncWebsocketConsumer.websocket_receive"): "websocket",
    ("channels", "AsyncWebsocketConsumer.websocket_disconnect"): "websocket",
    ("aiohttp", "Application.startup"): "boot",
    ("aiohttp", "Application.cleanup"): "boot",
    ("aiohttp", "Application._handle"): "request",
    ("tornado", "RequestHandler._execute"): "request",
    ("tornado", "WebSocketProtocol13._accept_connection"): "websocket",
    ("gevent", "WSGIHandler.run_application"): "request",
}
_MARKED_FUNCTIONS = {function for _, function in _MARKERS}

# Each is made once for a request or a connection, in the task that serves it.
_MADE_WHEN_SERVING = (
    ("starlette.requests", "Request", "request"),
    ("starlette.websockets", "WebSocket", "websocket"),
    ("django.core.handlers.asgi", "ASGIRequest", "view"),
    ("tornado.web", "RequestHandler", "request"),
    ("tornado.websocket", "WebSocketHandler", "websocket"),
    ("aiohttp.web_urldispatcher", "UrlMappingMatchInfo", "request"),
    ("aiohttp.web_ws", "WebSocketResponse", "websocket"),
)


def install(patcher: Patcher) -> None:
    def hook(cls: str, context: str, module: ModuleType) -> None:
        def serve(*_: object) -> None:
            _SERVING.set(context)

        if hasattr(module, cls):
            patcher.after_call(getattr(module, cls), "__init__", serve)

    for module, cls, context in _MADE_WHEN_SERVING:
        patcher.on_import(module, functools.partial(hook, cls, context))


def context_of(
    step: Frames, site: int, variables: contextvars.Context | None, *, in_test: bool
) -> str:
    for at in range(site - 1, -1, -1):
        function = step[at].f_code.co_qualname
        if function in _MARKED_FUNCTIONS:
            marker = (module_of(step[at]).partition(".")[0], function)
            if marker == ("aiohttp", "Application._handle"):
                return _in_aiohttp(step[at], step[at + 1 :])
            if marker in _MARKERS:
                return _MARKERS[marker]
    # A test that has called an application in its own task still has that request's variable.
    is_test_itself = in_test and any(frame.f_code.co_name.startswith("test") for frame in step)
    inherited = None if variables is None or is_test_itself else variables.get(_SERVING)
    if inherited or in_test:
        return inherited or "test"
    is_task = any(frame.f_code.co_flags & ASYNC_FLAGS for frame in step)
    return "unknown" if is_task else "callback"


def _in_aiohttp(dispatcher: FrameType, inner: Frames) -> str:
    """No frame of aiohttp stands between the last middleware and the handler."""
    variables = variables_across_threads(dispatcher)
    handler: Any = getattr(variables.get("match_info"), "handler", None)
    code = getattr(getattr(handler, "func", handler), "__code__", None)
    if code is not None and all(frame.f_code is not code for frame in inner):
        return "middleware"
    if code is None and all(frame.f_code.co_qualname != "View._iter" for frame in inner):
        return "middleware" if isinstance(handler, type) else "request"
    message = getattr(variables.get("request"), "_message", None)
    return "websocket" if getattr(message, "upgrade", False) is True else "request"
