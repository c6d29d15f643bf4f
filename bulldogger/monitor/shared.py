"""One `sys.monitoring` tool, shared by all who need global events."""

import functools
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from bulldogger.monitor.observers import observed_codes
from bulldogger.monitor.tool_ids import Tool

AVAILABLE = sys.version_info >= (3, 12)

_TOOL = Tool("values are those after any `finally` block, and calls go unobserved", observed_codes)
_subscribers: dict[int, list[Callable[..., Any]]] = {}
_local: set[Callable[..., Any]] = set()


def subscribe(event: str, callback: Callable[..., Any], *, local: bool = False) -> bool:
    """Call back on that `sys.monitoring` event. False where there is none, or no id is free.

    A `local` subscriber needs the event only in the code that it passes to `arm`.
    """
    if not _TOOL.claim():
        return False
    number = getattr(sys.monitoring.events, event)
    _subscribers.setdefault(number, []).append(callback)
    if local:
        _local.add(callback)
    _register(number)
    return True


def unless_out_of_stack(callback: Callable[..., None]) -> Callable[..., Any]:
    """A callback for raises that is skipped for a RecursionError, by C code alone.

    At the limit no Python function can be called. The attempt would raise a second RecursionError,
    which takes the place of the first and lacks its innermost frame.

    Calling a class runs `__init__` only if `__new__` returns an instance of it. This `__new__` is
    `max`, which returns its first argument, the instance, unless a later one is a RecursionError.
    """
    gate: Any = type("Gate", (), {"__init__": staticmethod(callback)})
    choose = functools.partial(max, object.__new__(gate), key=_is_recursion_error)
    gate.__new__ = staticmethod(choose)
    return gate  # type: ignore[no-any-return]


_is_recursion_error = type.__instancecheck__.__get__(RecursionError)


def unsubscribe(event: str, callback: Callable[..., Any]) -> None:
    number = getattr(sys.monitoring.events, event) if AVAILABLE else 0
    if callback in _subscribers.get(number, ()):
        _subscribers[number].remove(callback)
        _local.discard(callback)
        _register(number)


def arm(code: CodeType, *events: str) -> None:
    """Switch on just these local events in the code."""
    numbers = (getattr(sys.monitoring.events, event) for event in events)
    _TOOL.set_local_events(code, sum(numbers))


def frame_running(code: CodeType) -> FrameType:
    """From inside a callback, the frame of its event, however many subscribers there are."""
    frame = sys._getframe(1)
    while frame.f_code is not code and frame.f_back is not None:
        frame = frame.f_back
    return frame


def _register(number: int) -> None:
    callbacks = tuple(_subscribers[number])

    def call_all(*args: Any) -> None:
        for callback in callbacks:
            callback(*args)

    # A lone subscriber is called directly: these events are hot.
    _TOOL.register(number, callbacks[0] if len(callbacks) == 1 else call_all)
    wanted = (event for event, some in _subscribers.items() if not _local.issuperset(some))
    _TOOL.set_events(sum(wanted))
