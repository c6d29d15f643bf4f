"""Copy a value into small, plain data, which may wait in memory and be rendered later or never.

A test makes thousands of queries, and nearly always passes. Rendering each one's parameters would
be slow, and keeping the objects would change when they die. A copy is quick and holds none of them.
It is not redacted: it goes through the renderer like the value itself.
"""

from itertools import islice
from typing import Any

from bulldogger.host.notices import pass_on_signal
from bulldogger.values.atoms import integer
from bulldogger.values.classes import Discretion, layout_of
from bulldogger.values.contents import Verbatim, start_of
from bulldogger.values.describe import describe
from bulldogger.values.redact import REDACTED

LONGEST_TEXT = 4000

_MOST_PARTS = 60
_MAX_DEPTH = 5
_ITEMS = 10


def cut(text: str, limit: int = LONGEST_TEXT) -> str:
    """The mark tells the redactor that a secret may have been cut in two there."""
    return text if len(text) <= limit else text[:limit] + "…"


def copy_of(value: Any) -> Any:
    cls = type(value)
    if value is None or cls is bool or cls is float or (cls is str and len(value) <= LONGEST_TEXT):
        return value
    if cls is int:
        return value if value.bit_length() < 2000 else Verbatim(integer(value))
    return _Copier().copy(value, 0)


class _Copier:
    __slots__ = ("left",)

    def __init__(self) -> None:
        self.left = _MOST_PARTS

    def copy(self, value: Any, depth: int) -> Any:
        self.left -= 1
        cls = type(value)
        if cls is str or cls is bytes or cls is bytearray:
            return _text(value)
        if value is None or cls is int or cls is bool or cls is float:
            return copy_of(value)
        if cls is Verbatim:
            return value
        if self.left < 0 or depth > _MAX_DEPTH:
            return Verbatim("…")
        if (cls is list or cls is tuple) and len(
            value
        ) <= _ITEMS:  # The rules on secrets know these.
            return cls([self.copy(each, depth + 1) for each in value])
        layout = layout_of(cls)
        if layout.discretion is Discretion.ALL:
            return Verbatim(REDACTED)
        if issubclass(cls, str) and layout.discretion is Discretion.NONE:
            return cut(str.__getitem__(value, slice(LONGEST_TEXT + 1)))
        try:
            found = describe(value, _ITEMS)
        except Exception as error:  # Half built.
            pass_on_signal(error)
            return Verbatim(f"<{layout.name}>")
        if isinstance(found, str):
            return Verbatim(cut(found))
        values = [self.copy(each, depth + 1) for each in islice(found.values, max(self.left, 1))]
        keys = [
            cut(key) if type(key) is str else self.copy(key, depth + 1)
            for key in found.keys[: len(values)]
        ]
        return found._replace(keys=keys, values=values, unshown=())


def _text(value: str | bytes | bytearray) -> Any:
    start = value[:LONGEST_TEXT] if isinstance(value, str) else bytes(value[:LONGEST_TEXT])
    return start_of(start, len(value))
