"""Call events on Python 3.11, which has one `sys.settrace` slot for each thread.

`add(tracer)` is `sys.settrace(tracer)` for every thread, shared with our other tracers and with a
guest such as coverage.py or a debugger. A lone tracer sits in the slot itself; otherwise a
`_Chain` does. Whenever the slot must be looked at again (a new thread, a new tracer, someone
else's `settrace`), a profile function does so at that thread's next event, and removes itself.
"""

import sys
import threading
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any
from weakref import WeakSet

from bulldogger.host import notices
from bulldogger.host.frames import callers
from bulldogger.monitor import cpython311

# As for `sys.settrace`, a plain function. A local tracer may get line events that it turned off.
Tracer = Callable[[FrameType, str, Any], Any]


class _State:
    tracers: tuple[Tracer, ...] = ()
    auditing = False


_ever_added: WeakSet[Tracer] = WeakSet()


def add(tracer: Tracer) -> None:
    """Call it whenever a frame starts or resumes. It must not raise."""
    if not _State.auditing:
        _State.auditing = True
        sys.addaudithook(_notice_settrace)
    _ever_added.add(tracer)
    _change((*_State.tracers, tracer))


def remove(tracer: Tracer) -> None:
    """Another thread may call it once more, and running frames keep their local tracers."""
    _change(tuple(each for each in _State.tracers if each is not tracer))


def _change(tracers: tuple[Tracer, ...]) -> None:
    _State.tracers = tracers
    if threading.getprofile() in (None, _at_next_event):
        threading.setprofile(_at_next_event if tracers else None)
    _fill_slot()
    cpython311.profile_other_threads(_at_next_event)


def _notice_settrace(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "sys.settrace" and _State.tracers and sys.getprofile() is None:
        sys.setprofile(_at_next_event)


def _at_next_event(frame: FrameType, event: str, argument: Any) -> None:
    try:
        served = _fill_slot()
        if event == "call":  # The slot has had this event already.
            _offer(frame, [each for each in _State.tracers if each not in served], frame.f_trace)
    except RecursionError:  # We stay, and try again when the stack has unwound.
        return
    except Exception as fault:
        notices.report_fault("follow calls", fault)


def _fill_slot() -> Sequence[Tracer]:
    """Put the present tracers in this thread's slot. Returns those that were in it."""
    present: Any = sys.gettrace()
    served: Sequence[Tracer] = ()
    guest = None
    if type(present) is _Chain:
        served, guest = present.tracers, present.guest
    elif any(present is each for each in _ever_added):
        served = (present,)
    elif present is not None:
        guest = cpython311.InstalledTracer()
        _turn_lines_on()
    tracers = _State.tracers
    if served != tracers:
        if not tracers:
            sys.settrace(guest.tracer if guest else None)
        else:
            sys.settrace(_Chain(tracers, guest) if guest or len(tracers) > 1 else tracers[0])
    if sys.getprofile() is _at_next_event:
        sys.setprofile(None)
    return served


def _turn_lines_on() -> None:
    """A debugger steps through frames that were running before it came."""
    for frame in callers(sys._getframe()):
        frame.f_trace_lines = True


class _Chain:
    """Never changed, so that code which saves and restores the slot gets its guest back too."""

    def __init__(self, tracers: Sequence[Tracer], guest: cpython311.InstalledTracer | None) -> None:
        self.tracers = tracers
        self.guest = guest

    def __call__(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event != "call":  # Someone has made us a frame's local tracer.
            return
        frame.f_trace = None
        try:
            if self.guest is not None:
                frame.f_trace_lines = True
                self.guest.announce(frame)
                if sys.gettrace() is not self:  # The guest has put itself back, or left.
                    _fill_slot()
            _offer(frame, self.tracers, frame.f_trace)
        except RecursionError:  # A tracer that raises is removed.
            return


def _offer(frame: FrameType, tracers: Sequence[Tracer], local: Tracer | None) -> None:
    """Give the frame the local tracers of all who want one, besides the one that it has."""
    wants_lines = local is not None and frame.f_trace_lines
    for tracer in tracers:
        frame.f_trace_lines = True
        if (another := tracer(frame, "call", None)) is not None:
            local = another if local is None else _both(local, another)
            wants_lines = wants_lines or frame.f_trace_lines
    frame.f_trace = local
    frame.f_trace_lines = wants_lines or local is None


def _both(first: Tracer, second: Tracer) -> Tracer:
    def both(frame: FrameType, event: str, argument: Any) -> Tracer:
        nonlocal first, second
        try:
            first = first(frame, event, argument) or first
            second = second(frame, event, argument) or second
        except RecursionError:
            return both
        return both

    return both
