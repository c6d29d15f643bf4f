"""Learn the secrets in what was sent, which may be encoded, nested or cut short."""

import contextlib
import re

import orjson

from bulldogger.values.names import Secrecy, may_be_key
from bulldogger.values.redact import Redactor
from bulldogger.values.walk import Walk

_FORM = r"[\w.%\[\]-]+=\S*"
_JSON_MARKS = rb'"(?:\\.|[^"\\])*"?|[][{},]'
_CLOSING = {b"{": b"}", b"[": b"]"}


def learn_body(start: bytes, walk: Walk, redactor: Redactor) -> None:
    _learn_json(start, walk, redactor)
    learn_form(start.decode("latin-1"), walk, redactor)


def learn_form(text: str, walk: Walk, redactor: Redactor) -> None:
    """A secret that is sent encoded may show elsewhere as it is, and the other way round."""
    for pair in text.split("&") if re.fullmatch(_FORM, text) else ():
        name, _, encoded = pair.partition("=")
        value = _unquoted(encoded)
        if not walk.is_secret(_unquoted(name), value) and value != encoded:
            _learn_json(value.encode(errors="replace"), walk, redactor)
            if redactor.scrub_message(value, len(value)) != value:
                walk.remember(encoded)


def _learn_json(start: bytes, walk: Walk, redactor: Redactor) -> None:
    for text in (start, _closed(start)) if start.lstrip()[:1] in _CLOSING else ():
        with contextlib.suppress(orjson.JSONDecodeError):
            walk.search(parsed := orjson.loads(text))
            return _learn_wrapped(parsed, walk, redactor)
    return None


def _learn_wrapped(parsed: object, walk: Walk, redactor: Redactor) -> None:
    """As in `{"token": {"value": ...}}`. In a program's own values, that could be a lexer's."""
    todo = [(parsed, False)]
    for value, is_under_a_secret in todo:
        if isinstance(value, dict):
            is_secret = {key: redactor.names[key] >= Secrecy.WHEN_TEXT for key in value}
            todo += [(each, is_under_a_secret or is_secret[key]) for key, each in value.items()]
        elif isinstance(value, list):
            todo += [(each, is_under_a_secret) for each in value]
        elif is_under_a_secret and isinstance(value, str) and may_be_key(value):
            walk.remember(value)


def _closed(start: bytes) -> bytes:
    """The start of some JSON up to its last comma, with the brackets that are open there closed."""
    end, closing, still_open = 0, b"", b""
    for mark in re.finditer(_JSON_MARKS, start):
        if mark[0] == b",":
            end, closing = mark.start(), still_open
        elif mark[0] in _CLOSING:
            still_open = _CLOSING[mark[0]] + still_open
        elif mark[0] in (b"}", b"]"):
            still_open = still_open[1:]
    return start[:end] + closing


def _unquoted(text: str) -> str:
    data = text.replace("+", " ").encode(errors="replace")
    return re.sub(rb"%([0-9A-Fa-f]{2})", lambda code: bytes([int(code[1], 16)]), data).decode(
        errors="replace"
    )
