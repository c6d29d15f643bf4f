"""Values as JSON entries, at the pace of a trace.

The renderer takes tens of microseconds for a nested value. So scalars are cached, and in a long
trace a nested value is shown in outline: see `Outliner`.
"""

from collections.abc import Callable
from typing import Any

import orjson

from bulldogger.trace.outline import Outliner
from bulldogger.values.render import Renderer
from bulldogger.values.screen import is_secret

Encode = Callable[[Any], str]

HIDDEN_BY_NAME = '{"redacted":true,"reason":"name"}'

_IN_FULL_AT_FIRST = 2000  # Nested values, in the whole trace.
_IN_FULL_FOR_EACH = 2  # Then for each parameter and result.
_IN_FULL_AFTER_SECRET = 50  # Where one secret was found, more may lie below the outline.
_MOST_CACHED = 10_000
_LONGEST_CACHED = 400
_SMALL = 1 << 64


def to_json(data: object) -> str:
    return orjson.dumps(data).decode()


class Entries:
    def __init__(self, renderer: Renderer, *, in_full: bool) -> None:
        self._renderer = renderer
        self._redactor = renderer.redactor
        self._outliner = Outliner(renderer)
        self._in_full = float("inf") if in_full else _IN_FULL_AT_FIRST
        self._strings: dict[str, str] = {}
        self._generation = self._redactor.generation

    def encoder(self, name: str) -> Encode:
        """For the values of one parameter, or of one function's results."""
        redactor, strings = self._redactor, self._strings
        known = redactor.known.texts
        longest = min(self._renderer.max_length, _LONGEST_CACHED)
        in_full = _IN_FULL_FOR_EACH

        def encode(value: Any) -> str:
            nonlocal in_full
            cls = type(value)
            if cls is str:
                if redactor.generation != self._generation:
                    self._forget()
                return (len(value) <= _LONGEST_CACHED and strings.get(value)) or self._string(value)
            if (
                value is None
                or cls is bool
                or cls is float
                or (cls is int and -_SMALL < value < _SMALL)
            ):
                text = f"{value}"
                if text not in known and len(text) <= longest:
                    return f'{{"value":"{text}"}}'
                return self._rendered(value)
            if self._in_full <= 0 and in_full <= 0:
                return self._outliner.entry(value)
            generation = redactor.generation
            entry = self._rendered(value)
            self._in_full -= 1
            in_full -= self._in_full < 0
            if redactor.generation != generation:
                in_full = _IN_FULL_AFTER_SECRET
            return entry

        def encode_screened(value: Any) -> str:
            return HIDDEN_BY_NAME if is_secret(redactor, name, value) else encode(value)

        return encode_screened if redactor.names[name] else encode

    def _string(self, value: str) -> str:
        entry = self._rendered(value)
        if len(value) <= _LONGEST_CACHED:
            if len(self._strings) > _MOST_CACHED:
                self._strings.clear()
            self._strings[value] = entry
        return entry

    def _rendered(self, value: Any) -> str:
        return to_json(self._renderer.entry("", value))

    def _forget(self) -> None:
        self._generation = self._redactor.generation
        self._strings.clear()
        self._outliner.forget()
