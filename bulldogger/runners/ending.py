"""The exit status of a runner that has no hook for it. They all end by calling `sys.exit`."""

import sys
from types import FrameType, TracebackType
from typing import Any

from bulldogger.host import notices
from bulldogger.host.builtin import Builtin
from bulldogger.host.frames import callers
from bulldogger.host.stack import drop_own_frame, unseen
from bulldogger.host.unpatched import real
from bulldogger.runners import may_run_tests
from bulldogger.runners.events import Attachments, failure_outside_tests
from bulldogger.runners.hub import Hub


def exit_code_of(status: object) -> int:
    """For what `sys.exit` was given."""
    return int(status) if isinstance(status, int) else int(status is not None)


class _Exit:
    """A call of `sys.exit`, which counts only if nobody catches its SystemExit.

    The exception's traceback keeps this alive. If the interpreter itself lets go of that, as it
    ends, then no Python code is running beneath our `__del__`.
    """

    def __init__(self, hub: Hub, error: SystemExit) -> None:
        self._hub = hub
        self._code = exit_code_of(error.code)
        self._why: Attachments | None = None
        if self._code and not hub.has_run_tests:
            # Django's commands and argparse catch an exception, print it, and leave.
            cause = error.__context__ if isinstance(error.__context__, Exception) else None
            if cause or isinstance(error.code, str):
                trace = None if cause else _traceback_to(real.getframe(2))
                self._why = hub.capture(failure_outside_tests(cause or error, trace=trace))

    def __del__(self) -> None:
        if real.getframe().f_back is None:
            self._hub.exit_code, self._hub.last_words = self._code, self._why


def _traceback_to(innermost: FrameType) -> TracebackType | None:
    trace = None
    for frame in callers(innermost):
        trace = TracebackType(trace, frame, frame.f_lasti, frame.f_lineno or 0)
    return trace


def watch_exit(hub: Hub) -> None:
    main_thread, real_exit = real.get_ident(), sys.exit

    @unseen
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            real_exit(*args, **kwargs)
        except BaseException as error:
            ending = None
            is_outside = hub.available and hub.host is None and real.get_ident() == main_thread
            # Any program may import `unittest.mock`, and so have us.
            if is_outside and type(error) is SystemExit and (hub.run or may_run_tests()):
                with notices.guard("note the exit status"):
                    ending = _Exit(hub, error)
            if ending is None:
                drop_own_frame(error)
            raise

    sys.exit = Builtin(sys, "exit", call)
