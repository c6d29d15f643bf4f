"""Exceptions that end a thread or an asyncio task during a test, under any runner."""

import sys
from types import ModuleType
from typing import Any

from bulldogger.host import notices
from bulldogger.host.patching import Args, Kwargs, argument, wrap
from bulldogger.host.stack import unseen
from bulldogger.runners.hub import Hub


def install_threads(threading: ModuleType, hub: Hub) -> None:
    """Runners and tests replace `threading.excepthook`, so we wrap what each thread calls it by."""

    def on_new_thread(wrapped: Any, _: None, args: Args, kwargs: Kwargs) -> Any:
        invoke_hook = wrapped(*args, **kwargs)

        @unseen
        def invoke(thread: Any) -> None:
            error = sys.exception()
            if hub.active and error is not None and type(error) is not SystemExit:
                with notices.guard("note a thread's exception"):
                    hub.emit("background_error", error, f"thread {thread._name}")
            del error
            invoke_hook(thread)

        return invoke

    wrap(threading, "_make_invoke_excepthook", on_new_thread)


def install_tasks(base_events: ModuleType, hub: Hub) -> None:
    def on_error(wrapped: Any, loop: Any, args: Args, kwargs: Kwargs) -> Any:
        with notices.guard("note a task's exception"):
            context = argument(args, kwargs, 0, "context")
            error = context.get("exception")
            if hub.active and issubclass(type(error), BaseException):
                name = getattr(context.get("future"), "get_name", None)
                hub.emit("background_error", error, f"task {name()}" if name else "event loop")
        return wrapped(*args, **kwargs)

    wrap(base_events.BaseEventLoop, "call_exception_handler", on_error)
