"""sqlite3. Its trace callback is the project's to set, tells of no error, and swallows Ctrl-C."""

import functools
from types import ModuleType

from bulldogger.evidence.timeline.hooks import Hooks
from bulldogger.evidence.timeline.sql import driver_call
from bulldogger.host.patching import replace_in_c_type


def install(sqlite3: ModuleType, hooks: Hooks) -> None:
    for cls in (sqlite3.Connection, sqlite3.Cursor):
        for name in ("execute", "executemany", "executescript"):
            method = vars(cls)[name]
            begin = driver_call(hooks.timeline, is_many=name == "executemany")
            replace_in_c_type(cls, name, functools.wraps(method)(hooks.wrapped(method, begin)))
