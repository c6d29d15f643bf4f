"""The secrets that a function names as it causes an event.

    def connect(self): log.info("connecting with %s", self.password)

That frame is long gone when the test fails, and nothing in the message says what it holds.
"""

from itertools import islice
from types import CodeType, FrameType
from typing import Any, NamedTuple

from bulldogger.evidence.clues import secret_names
from bulldogger.monitor.variables import variables_of
from bulldogger.values.classes import instance_dict
from bulldogger.values.known import LONGEST
from bulldogger.values.names import Names, Secrecy

_MOST_CODE_OBJECTS = 20_000
_MOST_HOLDERS = 12
_MOST_NAMES = 12

Named = tuple[str, str | bytes]


class _Mentions(NamedTuple):
    code: CodeType  # Held, so that its id stays its own.
    variables: list[str]
    others: list[str]  # Globals, fields and keys.


class NamedSecrets:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._mentions: dict[int, _Mentions] = {}

    def in_frame(self, frame: FrameType) -> list[Named]:
        """Nearly always none, which costs one look-up."""
        code = frame.f_code
        _, own, others = self._mentions.get(id(code)) or self._study(code)
        if not (own or others):
            return []
        variables = variables_of(frame)
        found = [(name, variables.get(name)) for name in own]
        if others:
            used = [dict.get(frame.f_globals, name) for name in code.co_names]
            holders = [frame.f_globals, *islice(variables.values(), _MOST_HOLDERS)]
            holders += [each for each in used if each is not None][:_MOST_HOLDERS]
            for fields in map(_fields_of, holders):
                found += [(name, dict.get(fields, name)) for name in others]
        return [
            (name, value)
            for name, value in found
            if (type(value) is str or type(value) is bytes) and len(value) <= LONGEST
        ]

    def _study(self, code: CodeType) -> _Mentions:
        if len(self._mentions) > _MOST_CODE_OBJECTS:
            self._mentions.clear()
        names = self._names
        own = [
            each
            for each in (*code.co_varnames, *code.co_cellvars, *code.co_freevars)
            if names[each]
        ]
        others = [each for each in secret_names(names, code) if names[each] >= Secrecy.WHEN_TEXT]
        found = self._mentions[id(code)] = _Mentions(code, own, others[:_MOST_NAMES])
        return found


def _fields_of(holder: Any) -> dict[Any, Any]:
    return holder if issubclass(type(holder), dict) else instance_dict(holder)
