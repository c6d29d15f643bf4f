"""Read a frame's variables and leave no trace in it."""

import functools
import operator
import sys
from inspect import CO_OPTIMIZED
from types import FrameType
from typing import Any

from bulldogger import monitor

# Before 3.13, reading `f_locals` leaves a dict in the frame, which would keep its values alive.
LOCALS_ARE_CACHED = sys.version_info < (3, 13)
_ONLY_THE_FRAME_AND_US = 3  # The frame, our variable, and getrefcount's argument.


def variables_of(frame: FrameType) -> dict[Any, Any]:
    live = frame.f_locals
    code = frame.f_code
    if not code.co_flags & CO_OPTIMIZED:  # A module or class body, in any kind of mapping.
        return dict(dict.items(live)) if issubclass(type(live), dict) else _proxied(live)
    variables = dict(live.items())
    if LOCALS_ARE_CACHED and sys.getrefcount(live) == _ONLY_THE_FRAME_AND_US:
        for name in code.co_varnames + code.co_cellvars + code.co_freevars:
            live.pop(name, None)
    return variables


def variables_while_tracing(frame: FrameType) -> dict[Any, Any]:
    """`variables_of`, for a frame that a tracer may be following."""
    if sys.version_info < (3, 12) and frame.f_code.co_flags & CO_OPTIMIZED:
        live = frame.f_locals
        variables = live.copy()
        if sys.getrefcount(live) == _ONLY_THE_FRAME_AND_US:
            # The tracer has loaded it. An import here would reach a mock of `__import__`.
            monitor.cpython311.drop_locals(frame, live)
        return variables
    return variables_of(frame)


def variables_across_threads(frame: FrameType) -> dict[Any, Any]:
    """`variables_of`, for a frame whose thread runs on, and may be inside a tracer.

    When a tracer ends, the interpreter unbinds each variable that is missing from `f_locals`,
    unless that has been written back since. So we empty it and write it back in one call of C
    code, which no other thread can come between.
    """
    if not (LOCALS_ARE_CACHED and frame.f_code.co_flags & CO_OPTIMIZED):
        return variables_of(frame)
    from ctypes import py_object, pythonapi

    write_back = functools.partial(pythonapi.PyFrame_LocalsToFast, py_object(frame), 0)
    live = frame.f_locals
    variables = live.copy()
    if sys.getrefcount(live) == _ONLY_THE_FRAME_AND_US:
        list(map(operator.methodcaller("__call__"), (live.clear, write_back)))
    return variables


def assign(frame: FrameType, values: dict[str, Any]) -> None:
    """Set variables of a function's frame."""
    frame.f_locals.update(values)
    if LOCALS_ARE_CACHED:
        import ctypes

        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)


def _proxied(live: Any) -> dict[Any, Any]:
    """Inside an inlined comprehension, the interpreter hands out its own proxy."""
    return dict(live.items()) if type(live).__name__ == "FrameLocalsProxy" else {}
