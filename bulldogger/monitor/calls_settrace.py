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
from bulldogger.monitor.observers import by_code, report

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


def _on_call(frame: FrameType, event: str, argument: None) -> tracing.Tracer | None:
    try:
        code = frame.f_code  # Read once: this and `id` each run the audit hooks.
        key = id(code)
        observer = by_code[key] if key in by_code else observers.decide(frame)
        if observer is None:
            return None
        bytecode = code.co_code
        if bytecode.startswith(_STARTS, frame.f_lasti):
            if code.co_flags & CO_OPTIMIZED:
                variables = frame.f_locals
                observer.started(frame, variables)
                cpython311.drop_locals(frame, variables)
            else:
                observer.started(frame, {})
        frame.f_trace_lines = observer.wants_lines
        if sys.exception() is not None:
            frame.f_trace_opcodes = True
        return _follower(key, bytecode)
    except RecursionError:  # No room even to call `report`, and a tracer that raises is removed.
        return None
    except Exception as fault:
        report(fault)
        return None


def _follower(key: int, bytecode: bytes) -> tracing.Tracer:
    """A local tracer, for one frame until it yields or ends."""
    leaving: BaseException | None = None

    def follow(frame: FrameType, event: str, argument: Any) -> None:
        nonlocal leaving
        try:
            if event == "opcode":
                leaving = _still_leaving(frame, bytecode, leaving)
            elif (observer := by_code[key] if key in by_code else observers.decide(frame)) is None:
                leaving = None
            elif event == "line":
                observer.reached(frame)
            elif event == "exception":
                leaving = argument[1]
                frame.f_trace_opcodes = True
                observer.raised(frame, argument[1], argument[2])
            else:
                error, leaving = leaving, None
                if bytecode[frame.f_lasti] == _RETURNS:
                    observer.returned(frame, argument)
                elif error is not None:
                    observer.unwound(frame, error)
        except RecursionError:
            return
        except Exception as fault:
            report(fault)

    return follow


def _still_leaving(
    frame: FrameType, bytecode: bytes, leaving: BaseException | None
) -> BaseException | None:
    """The exception that would leave the frame if this instruction were its last."""
    instruction = bytecode[frame.f_lasti : frame.f_lasti + 2]
    handled = sys.exception()
    if instruction in _RAISES_AGAIN:
        return leaving if handled is None else handled
    if handled is None and instruction[0] not in _AT_HANDLER_EDGE:
        frame.f_trace_opcodes = False
        return None
    return None if instruction[0] == _YIELDS else leaving
