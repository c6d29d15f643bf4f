"""What tracing needs of CPython 3.11 and only its C API offers. That release's ABI is frozen."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import POINTER, PYFUNCTYPE, c_int, c_void_p, py_object
from types import FrameType
from typing import Any

from bulldogger.host.unpatched import real

_CALL = 0  # PyTrace_CALL
_TraceFunction = PYFUNCTYPE(c_int, py_object, py_object, c_int, py_object)


class _ThreadState(ctypes.Structure):
    """The start of `PyThreadState`."""

    _fields_ = (
        ("previous", c_void_p),
        ("next", c_void_p),
        ("interpreter", c_void_p),
        ("counters", c_int * 7),
        ("cframe", c_void_p),
        ("profile_function", c_void_p),
        ("trace_function", c_void_p),
    )


def _function(name: str, result: Any, *parameters: Any) -> Any:
    """A prototype of our own, since those on `ctypes.pythonapi` are shared with the host."""
    return PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


_this_thread = _function("PyThreadState_Get", POINTER(_ThreadState))
_first_thread = _function("PyInterpreterState_ThreadHead", c_void_p, c_void_p)
_set_profile = _function("_PyEval_SetProfile", c_int, c_void_p, c_void_p, py_object)
_locals_to_fast = _function("PyFrame_LocalsToFast", None)
_locals_to_fast.argtypes = None  # Converting arguments is slow, and needs room on the stack.


class InstalledTracer:
    """The tracer that is in this thread's slot now, called as the interpreter would call it.

    Called from Python, coverage.py's tracer would take the slot back at every call.
    """

    def __init__(self) -> None:
        self.tracer: Any = sys.gettrace()
        self._function = _TraceFunction(_this_thread().contents.trace_function)

    def announce(self, frame: FrameType) -> None:
        try:
            self._function(self.tracer, frame, _CALL, None)
        except ctypes.ArgumentError:  # How ctypes reports the recursion limit.
            raise RecursionError from None


def profile_other_threads(profiler: Callable[[FrameType, str, Any], None]) -> None:
    """`sys.setprofile` for each running thread that has no profiler."""
    ours = _this_thread().contents
    if not (ours.previous or ours.next) or ours.profile_function:
        return
    sys.setprofile(lambda frame, event, argument: None)
    trampoline = ours.profile_function  # The C function that calls a Python profiler.
    sys.setprofile(None)
    # No thread may end while we walk the list. The sleep starts a fresh turn with the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(max(interval, 0.05))
    try:
        real.sleep(0.001)
        address = _first_thread(ours.interpreter)
        while address:
            thread = _ThreadState.from_address(address)
            if address != ctypes.addressof(ours) and not thread.profile_function:
                _set_profile(address, trampoline, profiler)
            address = thread.next
    finally:
        sys.setswitchinterval(interval)


def drop_locals(frame: FrameType, live: dict[str, Any]) -> None:
    """Empty the frame's `f_locals`, which would keep its values alive, from within a tracer.

    When a tracer ends, the interpreter unbinds each variable that is missing there. Having the
    empty dict written back first, with that turned off, leaves it nothing to do.
    """
    try:
        live.clear()
        _locals_to_fast(py_object(frame), 0)
    except BaseException:  # Ctrl-C, or the recursion limit.
        _ = frame.f_locals  # Fills it again.
        raise
