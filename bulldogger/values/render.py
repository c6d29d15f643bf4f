"""Turn any value into bounded, redacted text that reads like Python, running none of its code."""

import fnmatch
from collections.abc import Callable, Sequence
from typing import Any

from bulldogger.base.terminal import printable
from bulldogger.host.notices import pass_on_signal
from bulldogger.model.entry import Entry
from bulldogger.values import atoms
from bulldogger.values.classes import Discretion, class_name, full_class_name, layout_of
from bulldogger.values.contents import Contents, Verbatim
from bulldogger.values.meter import OPENING
from bulldogger.values.redact import REDACTED, Redactor, as_text
from bulldogger.values.screen import LABELLED_BY
from bulldogger.values.walk import MAX_ITEMS, Opened, Walk, is_secret

_MAX_DEPTH = 24
_MOST_FIELDS = 200
_SHORT_TEXT = 40  # Up to here a string is shown whole or not at all.
_USEFUL_ROOM = 70  # One item that can be read is worth more than ten that cannot.
_SMALL_INT = 1 << 64
_BLAND = ("None", "False", "True")
_WHOLLY_SECRET = frozenset((REDACTED, f"'{REDACTED}'", f"b'{REDACTED}'"))


class Renderer:
    """`trusted` are the patterns of classes whose own `__repr__` may run."""

    def __init__(self, redactor: Redactor, max_length: int, trusted: Sequence[str] = ()) -> None:
        self.redactor = redactor
        self.max_length = max_length
        self.trusted = trusted

    def entry(self, name: str, value: Any, walk: Walk | None = None) -> Entry:
        """The value of a variable, argument or result called `name`.

        A caller that gives its `walk` must search the value itself, for secrets in what is cut.
        """
        redactor = self.redactor
        if redactor.names[name] and (
            walk.is_secret(name, value) if walk else is_secret(redactor, name, value)
        ):
            return {"redacted": True, "reason": "name"}
        text = _leaf(redactor, value) or _flat(redactor, value)
        if text is not None and len(text) <= self.max_length:
            return _whole(text)
        if walk is not None:
            return self._written(value, walk)
        walk, generation = Walk(redactor), redactor.generation
        entry = self._written(value, walk)
        if "truncated" in entry:
            walk.search(value)
        walk.go_on()
        return entry if redactor.generation == generation else self._written(value, walk)

    def text(self, value: Any, name: str = "", walk: Walk | None = None) -> str:
        return self.entry(name, value, walk).get("value", REDACTED)

    def _written(self, value: Any, walk: Walk) -> Entry:
        writer = _Writer(self, walk)
        text = writer.clip(writer.render(value, self.max_length), self.max_length)
        if writer.cuts and text not in _WHOLLY_SECRET:
            return {"value": text, "truncated": True, "original_length": _size(value, walk)}
        return _whole(text)


def _whole(text: str) -> Entry:
    return {"redacted": True, "reason": "value"} if text in _WHOLLY_SECRET else {"value": text}


def rescrub_entry(entry: Entry, redactor: Redactor) -> Entry:
    """An entry made earlier, less the secrets learnt since."""
    if "value" not in entry:
        return entry
    text = redactor.rescrub(entry["value"])
    if text.strip("b'\"") == REDACTED:
        return {"redacted": True, "reason": "value"}
    return {**entry, "value": text}


def _leaf(redactor: Redactor, value: Any) -> str | None:
    """The text of a small scalar, which needs no walk. Most values end here."""
    cls = type(value)
    if cls is str:
        if len(value) > _SHORT_TEXT:
            return None
        return repr(value if value in redactor.clean else redactor.scrub(value))
    if cls is int:
        if not -_SMALL_INT < value < _SMALL_INT:
            return None
        text = repr(value)
        return REDACTED if text in redactor.known.texts else text
    if value is None or cls is bool or cls is float:
        return repr(value)
    return value.text if cls is Verbatim else None


def _flat(redactor: Redactor, value: Any) -> str | None:
    """The text of a short list of numbers or dict of scalars: common, and no walk is needed."""
    cls = type(value)
    if cls is dict and len(value) <= MAX_ITEMS:
        parts = []
        for key, item in tuple(value.items()):
            if type(key) is not str or key in LABELLED_BY or redactor.names[key]:
                return None
            label, text = _leaf(redactor, key), _leaf(redactor, item)
            if label is None or text is None:
                return None
            parts.append(f"{label}: {text}")
        return f"{{{', '.join(parts)}}}"
    if (cls is not list and cls is not tuple) or len(value) > MAX_ITEMS:
        return None
    for item in value:
        cls = type(item)
        is_number = cls is float or (cls is int and -_SMALL_INT < item < _SMALL_INT)
        if not (is_number or item is None or cls is bool):
            return None
    return None if redactor.known.has_numbers else repr(value)


def _size(value: Any, walk: Walk) -> int:
    """Characters, bytes or digits; items of a container; fields of an object."""
    cls = type(value)
    if cls is int:
        return atoms.digits(value) if value.bit_length() > 2000 else len(repr(value))
    for base in (str, bytes, bytearray):
        if issubclass(cls, base):
            return base.__len__(value)
    try:
        found = walk.open(value)
    except Exception as error:
        pass_on_signal(error)
        return 0
    if isinstance(found, str):
        return len(found)
    inner = [each for each in found.contents.values if type(each) is Contents]
    return inner[0].total if inner else found.contents.total


def _least_room(value: Any) -> int:
    """What the value takes when it is folded, as `[…]` or `Order(…)`."""
    cls = type(value)
    if cls is list or cls is dict or cls is tuple:
        return 3 if value else 2
    if cls is str or cls is int:
        return 12
    if cls is set or cls is bytes or cls is complex:
        return 3
    return len(value.opening) + 2 if cls is Contents else len(layout_of(cls).name) + 3


class _Writer:
    """One value's text. `room` is how many characters a part may take, which limits the depth."""

    __slots__ = ("cuts", "entered", "redactor", "steps", "trusted", "walk")

    def __init__(self, renderer: Renderer, walk: Walk) -> None:
        self.walk = walk
        self.redactor = renderer.redactor
        self.trusted = renderer.trusted
        self.entered: list[Any] = []
        self.steps = 2 * renderer.max_length  # So that one value leaves work for the others.
        self.cuts = 0

    def clip(self, text: str, room: int) -> str:
        """Cut text that is already scrubbed."""
        if len(text) <= room:
            return text
        self.cuts += 1
        return text[: max(room - 1, 0)] + "…"

    def render(self, value: Any, room: int) -> str:
        cls = type(value)
        if cls is not list and cls is not dict and cls is not tuple:
            if cls is str or cls is bytes or cls is bytearray:
                return self._quoted(value, room)
            if cls is int:
                self.cuts += (text := atoms.integer(value)).startswith("<")
                return self._scrubbed(text, room)
            if (leaf := _leaf(self.redactor, value)) is not None:
                return leaf
        elif (flat := _flat(self.redactor, value)) is not None and len(flat) <= room:
            return flat
        try:
            if layout_of(cls).discretion is Discretion.ALL:
                self.walk.remember(value)
                return REDACTED
            if self.trusted and self._trusts(cls):
                return self._own_repr(value, room)
            found = self.walk.open(value)
            if isinstance(found, str):
                return self._scrubbed(printable(found), room)
            return self._opened(value, found, room)
        except Exception as error:  # A half-built object, or a stack with no room left.
            pass_on_signal(error)
            return f"<{class_name(cls)} (unreadable: {class_name(type(error))})>"

    def _scrubbed(self, text: str, room: int) -> str:
        return self.clip(self.redactor.scrub(text, max(room, 0) + 1), room)

    def _quoted(self, value: str | bytes | bytearray, room: int) -> str:
        room = max(room, 1)
        # The redactor reads only the start of a long text, so only that much is copied.
        start = value if isinstance(value, str) else as_text(value, room + 70_000) or ""
        text = self.redactor.scrub(start, room)
        self.walk.meter.spend(len(text))
        quote = _QUOTERS[type(value)]
        if text == REDACTED or (len(value) <= room and len(quote(text)) <= room):
            self.cuts += len(value) > room and room < len(REDACTED)
            return quote(text)
        self.cuts += 1
        unit = "chars" if isinstance(value, str) else "bytes"
        note = f" ({len(value)} {unit})" if room > _SHORT_TEXT else ""
        while (excess := len(quote(text)) + len(note) + 1 - room) > 0 and text:
            text = text[: -max(1, excess * len(text) // len(quote(text)))]
        shown = quote(text)
        end = -2 if isinstance(value, bytearray) else -1
        return f"{shown[:end]}…{shown[end:]}{note}"

    def _trusts(self, cls: type) -> bool:
        if cls is Contents or cls is list or cls is dict or cls is tuple:
            return False
        names = (class_name(cls), full_class_name(cls))
        return any(fnmatch.fnmatchcase(name, each) for name in names for each in self.trusted)

    def _own_repr(self, value: Any, room: int) -> str:
        self.walk.search(value)  # Its repr may show any of its secrets.
        self.walk.go_on()
        try:
            return self._scrubbed(printable(repr(value)), room)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # SystemExit too: a repr must not end the run.
            return f"<{class_name(type(value))} (repr raised {class_name(type(error))})>"

    def _opened(self, owner: Any, opened: Opened, room: int) -> str:
        contents, values = opened.contents, opened.shown[:_MOST_FIELDS]
        opening, closing, unit, total = (
            contents.opening,
            contents.closing,
            contents.unit,
            contents.total,
        )
        keys = contents.keys[:_MOST_FIELDS]
        for outer in self.entered:
            if outer is owner:
                return f"{opening}<cycle>{closing}"
        redactor = self.redactor
        room -= len(opening) + len(closing)
        self.steps -= 1
        meter = self.walk.meter
        meter.left -= OPENING + 4 * len(values)
        is_spent = self.steps < 0 or meter.is_spent
        if total and (room < 1 or is_spent or len(self.entered) >= _MAX_DEPTH):
            self.cuts += 1
            return f"{opening}…{closing}"
        texts = [_leaf(redactor, value) for value in values]
        self.entered.append(owner)
        try:
            if unit == "entries":
                labels = [f"{_leaf(redactor, k) or self.render(k, room - 3)}: " for k in keys]
            elif unit == "fields":
                labels = [self._field_label(name) for name in keys]
            else:
                labels = [""] * len(values)
            if total == len(texts) and None not in texts:
                body = ", ".join(map(str.__add__, labels, texts))  # type: ignore[arg-type]
                if len(body) <= room:
                    return opening + body + closing
            return opening + self._fitted(labels, values, texts, contents, room) + closing
        finally:
            self.entered.pop()

    def _field_label(self, name: str) -> str:
        is_plain = name.isalpha() or (name.isidentifier() and name not in self.redactor.known.texts)
        if is_plain and len(name) <= _SHORT_TEXT:
            return name + "="
        return name and self._scrubbed(repr(name)[1:-1], _USEFUL_ROOM) + "="

    def _fitted(
        self,
        labels: list[str],
        values: Sequence[Any],
        texts: list[str | None],
        contents: Contents,
        room: int,
    ) -> str:
        """As many items as fit when folded; then the room that is left opens them."""
        costs = [
            len(label) + 2 + (_least_room(value) if text is None else len(text))
            for label, value, text in zip(labels, values, texts, strict=True)
        ]
        spare = room + 2 - sum(costs)
        rest = []
        if (
            spare < 0 and contents.unit == "fields"
        ):  # Flags and blanks say least, so they are dropped first.
            order = sorted(range(len(costs)), key=lambda i: texts[i] in _BLAND and labels[i] != "")
            labels, values = [labels[i] for i in order], [values[i] for i in order]
            texts, costs = [texts[i] for i in order], [costs[i] for i in order]
        if spare < 0 or contents.total > len(costs):
            self.cuts += 1
            rest = [f"… ({contents.total} {'fields' if contents.unit == 'fields' else 'items'})"]
            spare -= len(rest[0]) + 2
            while spare < 0 and costs:
                spare += costs.pop()
            if not costs:
                return rest[0] if spare >= 0 else "…"
        folded = [position for position in range(len(costs)) if texts[position] is None]
        opened = self._share([values[position] for position in folded], spare)
        for position, text in zip(folded, opened, strict=True):
            texts[position] = text
        return ", ".join([f"{labels[i]}{texts[i]}" for i in range(len(costs))] + rest)

    def _share(self, values: list[Any], spare: int) -> list[str]:
        """Each value gets a fair share of the spare room, then a second try at what is left."""
        cuts = self.cuts
        texts = []
        cut = []
        for position, value in enumerate(values):
            least = _least_room(value)
            room = least + max(spare // (len(values) - position), min(spare, _USEFUL_ROOM))
            text = self.clip(self.render(value, room), room)
            spare -= len(text) - least
            texts.append(text)
            if self.cuts > cuts:
                cut.append((position, room))
                self.cuts = cuts
        still_cut = 0
        for position, first_room in cut:
            room = len(texts[position]) + spare
            if room > first_room and self.steps > 0:
                text = self.clip(self.render(values[position], room), room)
                spare -= len(text) - len(texts[position])
                texts[position] = text
                still_cut += self.cuts > cuts
                self.cuts = cuts
            else:
                still_cut += 1
        self.cuts += still_cut
        return texts


def _as_bytes(text: str) -> str:
    return repr(text.encode("latin-1"))


_QUOTERS: dict[type, Callable[[str], str]] = {
    str: repr,
    bytes: _as_bytes,
    bytearray: lambda text: f"bytearray({_as_bytes(text)})",
}
