"""Name a wait inside a C type, such as a lock or a sqlite connection, which no probe can wrap.

A step that waits in `with self.lock:` has no frame for the lock. So we read the bytecode up to
where the frame stands, look up `self` and then `lock` without running any of their code, and
find a `threading.Lock` that is being entered.
"""

import dis
import inspect
from types import FrameType, MemberDescriptorType
from typing import Any

from bulldogger.monitor.variables import variables_across_threads
from bulldogger.values.classes import layout_of

_QUERIES = "execute executemany executescript fetchone fetchmany fetchall commit rollback backup"
# By `Layout.lineage`: each type's name in the table of operations, and its methods that wait.
_TYPES = {
    "thread.lock": ("threading.Lock", "acquire __enter__"),
    "thread.RLock": ("threading.RLock", "acquire __enter__"),
    "multiprocessing.SemLock": ("multiprocessing.Lock", "acquire __enter__"),
    "queue.SimpleQueue": ("queue.SimpleQueue", "get"),
    "select.poll": ("select.poll", "poll"),
    "select.epoll": ("select.poll", "poll"),
    "sqlite3.Connection": ("sqlite3.Connection", _QUERIES),
    "sqlite3.Cursor": ("sqlite3.Cursor", _QUERIES),
    "psycopg2.connection": ("psycopg2.connection", _QUERIES),
    "psycopg2.cursor": ("psycopg2.cursor", _QUERIES),
    "pyodbc.Connection": ("pyodbc.Connection", _QUERIES),
    "pyodbc.Cursor": ("pyodbc.Cursor", _QUERIES),
    "io._IOBase": ("io.IOBase", "read readline readlines write writelines flush"),
}
_CURSORS = {
    "sqlite3.Connection": "sqlite3.Cursor",
    "psycopg2.connection": "psycopg2.cursor",
    "pyodbc.Connection": "pyodbc.Cursor",
}
_LOADS_A_NAME = ("LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL", "LOAD_NAME", "STORE_FAST_LOAD_FAST")
_LOADS_AN_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")
_ENTERS = ("BEFORE_WITH", "LOAD_SPECIAL")
_NEUTRAL = ("COPY", "SWAP", "EXTENDED_ARG", "NOP")


def native_operation(frame: FrameType) -> str | None:
    """The operation that the innermost frame of a stack is waiting in, if its line shows one."""
    offset = frame.f_lasti
    done = [each for each in dis.get_instructions(frame.f_code) if each.offset <= offset]
    local = variables_across_threads(frame)
    found = value = None
    for instruction in done:
        action, argument = instruction.opname, instruction.argval
        is_here = _leads_to(instruction, done[-1])
        if action.startswith(_LOADS_A_NAME):
            name = argument[-1] if type(argument) is tuple else argument  # Two loads in one.
            value = local[name] if name in local else dict.get(frame.f_globals, name)
        elif action in _ENTERS:
            found = (is_here and _operation(value, "__enter__")) or found
        elif action in _LOADS_AN_ATTRIBUTE:
            found = (is_here and _operation(value, argument)) or found
            value = _attribute(value, argument)
        elif action not in _NEUTRAL:
            value = None
    return found


def _leads_to(earlier: dis.Instruction, present: dis.Instruction) -> bool:
    """A call starts where its method does: `loads(file.read())` may be in either of its two."""
    first, second = earlier.positions, present.positions
    if first is None or second is None or first.lineno != second.lineno:
        return False
    return present.opname == "FOR_ITER" or first.col_offset == second.col_offset


def _operation(receiver: Any, method: str) -> str | None:
    for cls in layout_of(type(receiver)).lineage:
        name, methods = _TYPES.get(cls, ("", ""))
        if method == "cursor" and name in _CURSORS:  # As in `db.cursor().execute(...)`.
            return f"{_CURSORS[name]}.execute"
        if method in methods.split():
            return f"{name}.{method}"
    return None


def _attribute(owner: Any, name: str) -> Any:
    found = inspect.getattr_static(owner, name, None)
    if type(found) is MemberDescriptorType and not issubclass(type(owner), type):  # A slot.
        try:
            return found.__get__(owner)
        except AttributeError:
            return None
    return found
