"""Make the main thread's loop wait for a watchdog that it has locked out.

`sum(range(10**8))` holds the GIL for a second. When it returns, the GIL goes to whichever thread is
first. If that is another one, the step may end before the watchdog has seen it. So the watchdog
keeps pushing back a timer on the loop's CPU clock. The timer runs out only when the loop computes
unwatched, and its signal's handler then waits for a sample on the very line that made the call.

This takes a POSIX timer, so Linux. `setitimer` would do elsewhere, but its signals kill by
default and it outlives `exec`. SIGURG is ignored by default.
"""

import _signal  # type: ignore[import-not-found]
import contextlib
import sys
from _signal import getsignal, signal  # Bound early, past any mock and our own wrapper.
from collections.abc import Callable
from types import FrameType
from typing import Any

from bulldogger.host.patching import Patcher
from bulldogger.host.unpatched import real

_HAS_TIMERS = sys.platform == "linux"
_LONGEST_WAIT = 0.05
_THIS_THREADS_CPU = 3  # CLOCK_THREAD_CPUTIME_ID
_NANOSECONDS = 10**9


class CpuAlarm:
    def __init__(self, seconds: float) -> None:
        self._delay = divmod(round(seconds * _NANOSECONDS), _NANOSECONDS)
        self._pushes = 0
        self.reset()

    def reset(self) -> None:
        """A forked child inherits no timer."""
        self.thread: int | None = None
        self._timer: Any = None

    def create(self) -> None:
        """On a loop's thread. Does nothing off the main one, or if the program uses SIGURG."""
        if self.thread is not None or not _HAS_TIMERS:
            return
        if getsignal(_signal.SIGURG) not in (_signal.SIG_DFL, self._on_signal):
            return
        try:
            import ctypes

            self._libc = ctypes.PyDLL(None)  # Its calls keep the GIL.
            create = self._libc.timer_create
            signal(_signal.SIGURG, self._on_signal)
        except (ImportError, AttributeError, OSError, ValueError):
            return
        _signal.siginterrupt(_signal.SIGURG, False)
        event = (ctypes.c_int * 16)()  # struct sigevent: a pointer, then the signal.
        event[ctypes.sizeof(ctypes.c_void_p) // ctypes.sizeof(ctypes.c_int)] = _signal.SIGURG
        timespecs = ctypes.c_long * 4  # struct itimerspec: the interval, then the delay.
        self._armed, self._disarmed = timespecs(0, 0, *self._delay), timespecs()
        timer = ctypes.c_void_p()
        if create(_THIS_THREADS_CPU, event, ctypes.byref(timer)) == 0:
            self.thread, self._timer = real.get_ident(), timer

    def push_back(self) -> None:
        self._pushes += 1
        self._libc.timer_settime(self._timer, 0, self._armed, None)

    def disarm(self) -> None:
        if self._timer is not None:
            self._libc.timer_settime(self._timer, 0, self._disarmed, None)

    def remove(self) -> None:
        if self._timer is not None:
            self._libc.timer_delete(self._timer)
            self.reset()
        if _HAS_TIMERS and getsignal(_signal.SIGURG) == self._on_signal:
            with contextlib.suppress(ValueError):  # Off the main thread.
                signal(_signal.SIGURG, _signal.SIG_DFL)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        pushes, deadline = self._pushes, real.monotonic() + _LONGEST_WAIT
        while self._pushes == pushes and real.monotonic() < deadline:
            real.sleep(0.0002)


def when_signal_is_taken(patcher: Patcher, callback: Callable[[], None]) -> None:
    """The timer must never set off a handler of the program's."""

    def on_new_handler(previous: object, number: int, handler: object) -> None:
        is_ours = isinstance(getattr(handler, "__self__", None), CpuAlarm)
        if number == _signal.SIGURG and not is_ours:
            callback()

    if _HAS_TIMERS:
        patcher.after_call(_signal, "signal", on_new_handler)


def without_handler(innermost: FrameType | None) -> FrameType | None:
    is_handler = innermost is not None and innermost.f_code is CpuAlarm._on_signal.__code__
    return innermost.f_back if innermost and is_handler else innermost
