"""Calls on Python 3.11, with the same events as `sys.monitoring` gives.

A tracer is told "return" alike for a return, a yield and an exit by exception, and is not told
when a handler raises its exception again. So while an exception is about, we follow the opcodes.
"""

import sys
from dis import opmap
from inspect import CO_OPTIMIZED
from types import FrameType
from typing import Any

from bulldogger.monitor import cpython311, observers, tracing
from bulldogger.monitor.observers import Observer, by_code, report

_STARTS = bytes((opmap["RESUME"], 0))
_RETURNS = opmap["RETURN_VALUE"]
_YIELDS = opmap["YIELD_VALUE"]
# `RERAISE 1` only passes on what a handler has raised.
_RAISES_AGAIN = {
    bytes((opmap["RAISE_VARARGS"], 0)),
    *(bytes((opmap["RERAISE"], n)) for n in (0, 2)),
}
_AT_HANDLER_EDGE = {opmap["PUSH_EXC_INFO"], opmap["RERAISE"], opmap["SWAP"], opmap["POP_EXCEPT"]}


class _State:
    added = False


def update() -> bool:
    wanted = bool(observers.watchers)
    if wanted != _State.added:
        _State.added = wanted
        (tracing.add if wanted else tracing.remove)(_on_call)
    return True


def ask_again() -> None:
    """Every call is seen anyway."""


def disarm() -> None:
    """Nothing is armed."""


def _observer_of(frame: FrameType) -> Observer | None:
    try:
        return by_code[id(frame.f_code)]
    except KeyError:
        return observers.decide(frame)


def _instruction(frame: FrameType) -> bytes:
    return frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]


def _on_call(frame: FrameType, event: str, argument: None) -> tracing.Tracer | None:
    try:
        observer = _observer_of(frame)
        if observer is None:
            return None
        if _instruction(frame) == _STARTS:
            _start(observer, frame)
        frame.f_trace_lines = False
        if sys.exception() is not None:
            frame.f_trace_opcodes = True
        return _follower()
    except Exception as fault:
        report(fault)
        return None


def _start(observer: Observer, frame: FrameType) -> None:
    if not frame.f_code.co_flags & CO_OPTIMIZED:
        observer.started(frame, {})
        return
    variables = frame.f_locals
    try:
        observer.started(frame, variables)
    finally:
        variables.clear()
        cpython311.skip_write_back(frame)


def _follower() -> tracing.Tracer:
    """A local tracer, for one frame until it yields or ends."""
    leaving: BaseException | None = None

    def follow(frame: FrameType, event: str, argument: Any) -> None:
        nonlocal leaving
        if event == "line":  # Another tracer's.
            return
        try:
            if event == "opcode":
                leaving = _still_leaving(frame, leaving)
            elif (observer := _observer_of(frame)) is None:
                leaving = None
            elif event == "exception":
                leaving = argument[1]
                frame.f_trace_opcodes = True
                observer.raised(frame, argument[1], argument[2])
            else:
                error, leaving = leaving, None
                if _instruction(frame)[0] == _RETURNS:
                    observer.returned(frame, argument)
                elif error is not None:
                    observer.unwound(frame, error)
        except Exception as fault:
            report(fault)

    return follow


def _still_leaving(frame: FrameType, leaving: BaseException | None) -> BaseException | None:
    """The exception that would leave the frame if this instruction were its last."""
    instruction = _instruction(frame)
    handled = sys.exception()
    if instruction in _RAISES_AGAIN:
        return leaving if handled is None else handled
    if handled is None and instruction[0] not in _AT_HANDLER_EDGE:
        frame.f_trace_opcodes = False
        return None
    return None if instruction[0] == _YIELDS else leaving
