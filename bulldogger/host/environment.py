"""Hear of each variable that is read from `os.environ`.

A wrapper of `__getitem__` would stand between the reader and any other such wrapper. The mapping
also passes each name to a function that it keeps in a field, and that is the last call of all.
"""

import dis
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from bulldogger.host import notices
from bulldogger.host.frames import module_of
from bulldogger.host.paths import WRAPPER_FILE
from bulldogger.host.stack import drop_own_frame
from bulldogger.host.unpatched import real

_GO_BETWEENS = frozenset(("get", "getenv", "__contains__"))
_THEIR_MODULES = ("os", "collections.abc", "_collections_abc")
_SUBSCRIPTS = {dis.opmap.get("BINARY_SUBSCR"), dis.opmap["BINARY_OP"]}
_CACHE = dis.opmap["CACHE"]

# Called with the name, its value or None, and the frame that asked.
Observer = Callable[[str, str | None, FrameType], None]


def on_variable_read(observer: Observer) -> None:
    """For `environ[name]`, `get`, `getenv` and `in`. A copy of them all is no reading of one."""
    environ: Any = sys.modules["os"].environ
    if type(environ).__name__ != "_Environ":
        return
    encode = environ.encodekey

    def encode_key(name: Any) -> Any:
        try:
            key = encode(name)
        except BaseException as error:
            drop_own_frame(error)
            raise
        try:
            frame = real.getframe(1)
            if frame.f_code.co_name == "__getitem__" and (reader := _reader(frame.f_back)):
                raw = environ._data.get(key)
                value = None if raw is None else environ.decodevalue(raw)
                observer(str.__str__(name), value, reader)
        except RecursionError:
            pass
        except Exception as fault:
            notices.report_fault("note a variable", fault)
        return key

    environ.encodekey = encode_key


def _reader(frame: FrameType | None) -> FrameType | None:
    is_by_name = False
    while frame is not None:
        if frame.f_code.co_name in _GO_BETWEENS and module_of(frame) in _THEIR_MODULES:
            is_by_name = True
        elif frame.f_code.co_filename != WRAPPER_FILE:
            return frame if is_by_name or _is_at_subscript(frame) else None
        frame = frame.f_back
    return None


def _is_at_subscript(frame: FrameType) -> bool:
    code, offset = frame.f_code.co_code, frame.f_lasti
    while code[offset] == _CACHE:  # Python 3.11 may stand past the instruction.
        offset -= 2
    return code[offset] in _SUBSCRIPTS
