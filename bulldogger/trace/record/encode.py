"""Values and exceptions as JSON, at the pace of a trace.

The renderer takes up to a millisecond for a nested value. So text is cached, and in a long trace a
nested value is shown in outline.
"""

import sys
from collections.abc import Callable
from typing import Any

from orjson import dumps

from bulldogger.trace.record.outline import ValueOutliner
from bulldogger.trace.secrets import may_be_secret
from bulldogger.values.classes import class_name
from bulldogger.values.exceptions import message_from_arguments, safe_message
from bulldogger.values.render import Renderer
from bulldogger.values.walk import is_secret

Encode = Callable[[Any], bytes]

HIDDEN_BY_NAME = b'{"redacted":true,"reason":"name"}'

_IN_FULL_AT_FIRST = 1000  # Nested values, in the whole trace. Each place then gets one more.
_CUT_COSTS_IN_A_HURRY = 15  # More of those. A value too large to show whole is the slow kind.
_IN_FULL_AFTER_SECRET = 20  # Where one secret was found, more may lie below the outline.
_MOST_CACHED = 5000
_LONGEST_CACHED = 400
_LONGEST_NUMBER = 24  # As text: any float, and an integer below the next limit.
_LARGEST_INTEGER = (1 << 30) - 1
_LARGEST_HARMLESS = 999  # No secret is this short.


class EntryEncoder:
    def __init__(self, renderer: Renderer, *, in_full: bool, is_hurried: bool = False) -> None:
        self._cut_costs = _CUT_COSTS_IN_A_HURRY * is_hurried
        self._renderer = renderer
        self._redactor = renderer.redactor
        self._outliner = ValueOutliner(renderer)
        self._in_full = sys.maxsize if in_full else _IN_FULL_AT_FIRST
        self._strings: dict[str, bytes] = {}
        self._exceptions: dict[tuple[str, str], bytes] = {}
        self._generation = self._redactor.generation

    def encoder(self, name: str) -> Encode:
        """For the values of one parameter, or of one function's results."""
        redactor, strings, known = self._redactor, self._strings, self._redactor.known
        outline = self._outliner.entry
        secrecy = redactor.names[name]
        in_full = 1

        def encode(value: Any) -> bytes:
            nonlocal in_full
            cls = type(value)
            if cls is int:
                is_harmless = not known.has_numbers or 0 <= value <= _LARGEST_HARMLESS
                if is_harmless and -_LARGEST_INTEGER <= value <= _LARGEST_INTEGER:
                    return b'{"value":"%d"}' % value
                return self._rendered(value)
            if value is None:
                return b'{"value":"None"}'
            if cls is float and 1e-4 <= value < 1e16:  # Here orjson agrees with the slower `repr`.
                return b'{"value":"%b"}' % dumps(value)
            if cls is bool or cls is float:
                return b'{"value":"%r"}' % value
            if redactor.generation != self._generation:
                self._forget()
            if cls is str:
                return strings.get(value) or self._string(value)
            if self._in_full > 0:
                self._in_full -= 1
            elif in_full > 0:
                in_full -= 1
            else:
                return outline(value)
            entry = self._rendered(value)
            self._in_full -= self._cut_costs * (b'"truncated":true' in entry)
            if redactor.generation != self._generation:
                in_full = _IN_FULL_AFTER_SECRET
            return entry

        # Under a very low limit even a number may need cutting.
        plain = encode if self._renderer.max_length >= _LONGEST_NUMBER else self._rendered

        def screened(value: Any) -> bytes:
            is_hidden = may_be_secret(secrecy, value) and is_secret(redactor, name, value)
            return HIDDEN_BY_NAME if is_hidden else plain(value)

        return screened if secrecy else plain

    def exception(self, error: BaseException) -> bytes:
        if self._redactor.generation != self._generation:
            self._forget()
        name, message = class_name(type(error)), message_from_arguments(error, self._renderer)
        text = self._exceptions.get((name, message))
        if text is None:
            text = dumps({"class": name, "message": safe_message(error, self._renderer)})
            if len(message) <= _LONGEST_CACHED:
                _keep(self._exceptions, (name, message), text)
        return text

    def _string(self, value: str) -> bytes:
        entry = self._rendered(value)
        if len(value) <= _LONGEST_CACHED:
            _keep(self._strings, value, entry)
        return entry

    def _rendered(self, value: Any) -> bytes:
        return dumps(self._renderer.entry("", value))

    def _forget(self) -> None:
        self._generation = self._redactor.generation
        self._strings.clear()
        self._exceptions.clear()
        self._outliner.forget()


def _keep(cache: dict[Any, bytes], key: object, text: bytes) -> None:
    if len(cache) >= _MOST_CACHED:
        cache.clear()
    cache[key] = text
