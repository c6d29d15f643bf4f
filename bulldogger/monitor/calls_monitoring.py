"""Calls through `sys.monitoring`. Code that nobody observes costs one event, ever."""

import sys
from collections.abc import Callable
from inspect import CO_OPTIMIZED
from sys import _getframe
from types import CodeType, FrameType
from typing import Any

from bulldogger.monitor import observers, shared
from bulldogger.monitor.observers import Observer, by_code, report
from bulldogger.monitor.variables import LOCALS_ARE_CACHED

_traceback_of = BaseException.__dict__["__traceback__"].__get__


class _State:
    has_disabled = False


_subscribed: set[str] = set()


def update() -> bool:
    """Listen for what the present watchers need. False if the tool id is taken."""
    wanted = {"LINE", "PY_RETURN", "PY_UNWIND", "PY_START"} if observers.watchers else set()
    if any(watcher.wants_raises for watcher in observers.watchers):
        wanted.add("RAISE")
    for event, callback in _CALLBACKS.items():
        if event not in wanted:
            shared.unsubscribe(event, callback)
            _subscribed.discard(event)
        elif event not in _subscribed:
            if not shared.subscribe(event, callback, local=event in ("LINE", "PY_RETURN")):
                return False
            _subscribed.add(event)
    return True


def ask_again() -> None:
    """Other tools get their disabled events once more too, so this is done only when needed."""
    if _State.has_disabled:
        _State.has_disabled = False
        sys.monitoring.restart_events()


def disarm() -> None:
    for code in observers.observed_codes():
        shared.arm(code)


def _decide(frame: FrameType) -> Observer | None:
    observer = observers.decide(frame)
    if observer is not None:
        shared.arm(frame.f_code, "PY_RETURN", *["LINE"] * observer.wants_lines)
    return observer


def _on_start(code: CodeType, offset: int) -> object:
    try:
        frame = _getframe(1)
        try:
            observer = by_code[id(code)]
        except KeyError:
            observer = _decide(frame)
        if observer is None:
            _State.has_disabled = True
            return sys.monitoring.DISABLE
        variables = frame.f_locals
        observer.started(frame, variables)
        if LOCALS_ARE_CACHED and variables and code.co_flags & CO_OPTIMIZED:
            variables.clear()
    except Exception as fault:
        report(fault)
    return None


def _on_line(code: CodeType, line: int) -> None:
    try:
        observer = by_code[id(code)] if id(code) in by_code else _decide(_getframe(1))
        if observer is not None:
            observer.reached(_getframe(1))
    except Exception as fault:
        report(fault)


def _on_return(code: CodeType, offset: int, value: Any) -> None:
    try:
        try:
            observer = by_code[id(code)]
        except KeyError:
            observer = _decide(_getframe(1))
        if observer is not None:
            observer.returned(_getframe(1), value)
    except Exception as fault:
        report(fault)


def _on_raise(code: CodeType, offset: int, error: BaseException) -> None:
    try:
        frame = shared.frame_running(code)  # Evidence listens to this event too.
        observer = by_code[id(code)] if id(code) in by_code else _decide(frame)
        if observer is not None:
            observer.raised(frame, error, _traceback_of(error))
    except Exception as fault:
        report(fault)


def _on_unwind(code: CodeType, offset: int, error: BaseException) -> None:
    try:
        observer = by_code[id(code)] if id(code) in by_code else _decide(_getframe(1))
        if observer is not None:
            observer.unwound(_getframe(1), error)
    except Exception as fault:
        report(fault)


# The start comes last, so that no call is seen to begin whose end would be missed.
_CALLBACKS: dict[str, Callable[..., object]] = {
    "LINE": _on_line,
    "PY_RETURN": _on_return,
    "PY_UNWIND": _on_unwind,
    "RAISE": _on_raise,
    "PY_START": _on_start,
}
