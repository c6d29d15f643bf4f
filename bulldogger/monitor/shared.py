"""One `sys.monitoring` tool id, shared by all who need global events.

Only ids 3 and 4 are unreserved. Dependency recording needs 3 to itself.
"""

import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

AVAILABLE = sys.version_info >= (3, 12)

_TOOL = 4
_NAME = "bulldogger"
_subscribers: dict[int, list[Callable[..., Any]]] = {}
_local: set[Callable[..., Any]] = set()


def subscribe(event: str, callback: Callable[..., Any], *, local: bool = False) -> bool:
    """Call back on that `sys.monitoring` event. False where there is none, or the id is taken.

    A `local` subscriber needs the event only in the code that it passes to `arm`.
    """
    if not AVAILABLE:
        return False
    if sys.monitoring.get_tool(_TOOL) is None:
        sys.monitoring.use_tool_id(_TOOL, _NAME)
    if sys.monitoring.get_tool(_TOOL) != _NAME:
        return False
    number = getattr(sys.monitoring.events, event)
    _subscribers.setdefault(number, []).append(callback)
    if local:
        _local.add(callback)
    _register(number)
    return True


def unsubscribe(event: str, callback: Callable[..., Any]) -> None:
    number = getattr(sys.monitoring.events, event) if AVAILABLE else 0
    if callback in _subscribers.get(number, ()):
        _subscribers[number].remove(callback)
        _local.discard(callback)
        _register(number)


def arm(code: CodeType, *events: str) -> None:
    """Switch on just these local events in the code."""
    numbers = (getattr(sys.monitoring.events, event) for event in events)
    sys.monitoring.set_local_events(_TOOL, code, sum(numbers))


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
    sys.monitoring.register_callback(
        _TOOL, number, callbacks[0] if len(callbacks) == 1 else call_all
    )
    wanted = (event for event, some in _subscribers.items() if not _local.issuperset(some))
    sys.monitoring.set_events(_TOOL, sum(wanted))
