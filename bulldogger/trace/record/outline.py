"""A value shown one level deep: `Order(id=7, rows=[…], buyer=Customer(…))`.

An outline depends only on the value's own scalars and on the classes of the rest. Those make a key
that is quick to read, so an object that has not changed is not rendered again.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import orjson

from bulldogger.host.notices import pass_on_signal
from bulldogger.model.entry import Entry
from bulldogger.values.atoms import by_fields, by_type
from bulldogger.values.classes import (
    Discretion,
    Layout,
    fields_of,
    instance_dict,
    layout_of,
    name_of,
)
from bulldogger.values.contents import Contents, Verbatim
from bulldogger.values.describe import describe, describer_of
from bulldogger.values.redact import REDACTED
from bulldogger.values.render import Renderer
from bulldogger.values.walk import MAX_ITEMS, screened

_FOLDED = {"list": "[…]", "tuple": "(…)", "dict": "{…}", "set": "{…}"}
_TRUE, _FALSE = object(), object()  # As keys, `True` and `1` would be the same.
_SCALAR_ROOM = 60
_MOST_FIELDS = 50
_MOST_CACHED_CHARACTERS = 2_000_000


class ValueOutliner:
    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer
        self._redactor = renderer.redactor
        self._narrow = Renderer(renderer.redactor, min(renderer.max_length, _SCALAR_ROOM))
        self._entries: dict[object, bytes] = {}
        self._strings: dict[str, str] = {}
        self._room = _MOST_CACHED_CHARACTERS

    def forget(self) -> None:
        self._entries.clear()
        self._strings.clear()
        self._room = _MOST_CACHED_CHARACTERS

    def entry(self, value: Any) -> bytes:
        """As JSON."""
        try:
            key = _key_of(value)
            return self._entries.get(key) or self._new_entry(key, value)
        except Exception as error:  # A half-built object, which the renderer marks as unreadable.
            pass_on_signal(error)
            return orjson.dumps(self._renderer.entry("", value))

    def _new_entry(self, key: object, value: Any) -> bytes:
        if self._room < 0:
            self.forget()
        found = "" if key is None else describe(value, MAX_ITEMS)
        made = self._renderer.entry("", value) if isinstance(found, str) else self._outline(found)
        entry = orjson.dumps(made)
        if key is not None and not self._hides_more_than_text(found, entry):
            self._entries[key] = entry
            self._room -= 4 * len(entry)
        return entry

    def _hides_more_than_text(self, found: str | Contents, entry: bytes) -> bool:
        """A hidden object is not in the key, and may hold another secret next time."""
        hidden = entry.count(REDACTED.encode())
        if not hidden or isinstance(found, str):
            return False
        pairs = zip(found.values, self._shown(found), strict=True)
        return hidden > sum(type(value) is str and shown is not value for value, shown in pairs)

    def _shown(self, contents: Contents) -> Sequence[Any]:
        opened = screened(self._redactor, contents)
        return opened.shown if opened else ()

    def _outline(self, contents: Contents) -> Entry:
        text, limit = self._opened(contents), self._renderer.max_length
        if len(text) > limit:
            text = text[: limit - 1] + "…"
        if "…" not in text:
            return {"value": text}
        inner = next((each for each in contents.values if type(each) is Contents), contents)
        return {"value": text, "truncated": True, "original_length": inner.total}

    def _opened(self, contents: Contents) -> str:
        texts = [*map(self._part, self._shown(contents)[:_MOST_FIELDS])]
        if contents.unit == "entries":
            texts = [
                f"{self._part(key)}: {text}"
                for key, text in zip(contents.keys, texts, strict=False)
            ]
        elif contents.unit == "fields":
            texts = [
                f"{self._part(name)[1:-1]}={text}" if name else text
                for name, text in zip(contents.keys, texts, strict=False)
            ]
        if contents.total > len(texts):
            texts.append(
                f"… ({contents.total} {'fields' if contents.unit == 'fields' else 'items'})"
            )
        return contents.opening + ", ".join(texts) + contents.closing

    def _part(self, value: Any) -> str:
        cls = type(value)
        if cls is str:
            text = self._strings.get(value)
            if text is None:
                text = self._strings[value] = self._narrow.text(value)
                self._room -= len(value) + _SCALAR_ROOM
            return text
        if value is None or cls is bool or cls is float:
            return f"{value}"
        if cls is int or cls is Verbatim:
            return self._narrow.text(value)
        if cls is Contents:
            return self._opened(value)
        if cls is list or cls is dict or cls is tuple or cls is set:
            return _FOLDED[cls.__name__] if value else repr(value)
        layout = layout_of(cls)
        return (
            self._narrow.text(value) if layout.discretion is Discretion.ALL else f"{layout.name}(…)"
        )


def _key_of(value: Any) -> object:
    """None for a value that has no parts to fold, or none that may be shown."""
    cls = type(value)
    if cls is list or cls is tuple:
        return (cls, len(value), *_key_parts(value[:MAX_ITEMS]))
    if cls is dict and len(value) <= MAX_ITEMS:
        return (cls, *_key_parts((*value, *value.values())))
    layout = layout_of(cls)
    if cls is bytes or cls is bytearray or layout.discretion is Discretion.ALL:
        return None
    if _is_plain(layout):
        fields = dict(fields_of(value, layout)) if layout.slots else instance_dict(value)
        if len(fields) <= _MOST_FIELDS:
            return (layout, *fields, *_key_parts(tuple(fields.values())))
    found = describe(value, MAX_ITEMS)
    return found if isinstance(found, str) else _contents_key(found)


@functools.lru_cache(maxsize=2048)
def _is_plain(layout: Layout) -> bool:
    """Whether its instances read as just their fields, which are quicker to get than `Contents`."""
    return describer_of(layout.lineage) in (by_fields, by_type)


def _contents_key(contents: Contents) -> object:
    parts = _key_parts((*contents.keys[:_MOST_FIELDS], *contents.values[:_MOST_FIELDS]))
    return (contents.opening, contents.total, contents.concealed, *parts)


def _key_parts(values: Iterable[Any]) -> list[object]:
    """Equal where the outlines are. None of them holds an object, or runs its code when hashed."""
    parts: list[object] = []
    for value in values:
        cls = type(value)
        if cls is str or cls is int or value is None:
            parts.append(value)
        elif cls is bool:
            parts.append(_TRUE if value else _FALSE)
        elif cls is float or cls is Verbatim:
            parts.append((cls, repr(value)))
        elif cls is list or cls is dict or cls is tuple or cls is set:
            parts.append((cls, not value))
        else:
            parts.append(_contents_key(value) if cls is Contents else (name_of(cls),))
    return parts
