"""sqlite3. Its trace callback is the project's to set, tells of no error, and swallows Ctrl-C."""

import re
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from bulldogger.evidence.timeline.hooks import Hooks
from bulldogger.evidence.timeline.sql import driver_call
from bulldogger.host.builtin import BuiltinMethod
from bulldogger.host.patching import replace_in_c_type
from bulldogger.host.stack import drop_own_frame, unseen
from bulldogger.host.unpatched import real

# Of named placeholders that are given a sequence. Later versions raise an error.
_WARNS_FROM_C = (3, 12) <= sys.version_info < (3, 14)
_NAMED_PLACEHOLDER = re.compile(r"[:@$]\w")
_ONE_LINE = (lambda method, args: method(*args)).__code__


def install(sqlite3: ModuleType, hooks: Hooks) -> None:
    for cls in (sqlite3.Connection, sqlite3.Cursor):
        for name in ("execute", "executemany", "executescript"):
            method = vars(cls)[name]
            called = _warning_at_the_caller(method) if _WARNS_FROM_C else method
            begin = driver_call(hooks.timeline, is_many=name == "executemany")
            replace_in_c_type(cls, name, BuiltinMethod(cls, name, hooks.wrapped(called, begin)))


def _warning_at_the_caller(method: Any) -> Callable[..., Any]:
    """C code blames the frame that calls it, so that frame is made to pass for the host's own."""

    @unseen
    def call(*args: Any, **kwargs: Any) -> Any:
        may_warn = len(args) == 3 and type(args[1]) is str and type(args[2]) is not dict
        may_warn = bool(may_warn and not kwargs and _NAMED_PLACEHOLDER.search(args[1]))
        try:
            if not may_warn:
                return method(*args, **kwargs)
            host = real.getframe(1).f_back or real.getframe(1)
            code = _ONE_LINE.replace(
                co_filename=host.f_code.co_filename, co_firstlineno=host.f_lineno
            )
            return FunctionType(code, host.f_globals)(method, args)
        except BaseException as error:
            for _ in range(1 + may_warn):
                drop_own_frame(error)
            raise

    return call
