"""The one way in which we go through the host's values, to show them or to find their secrets.

Real objects are tangled: a response leads to the application, which leads to everything, and back.
A secret may sit anywhere in there under a telling name, while its text shows elsewhere under none:

    users = [..., {"password": "hunter22"}, ...]
    raise ValueError("bad " + users[20]["password"])

So we must look further than we show, and yet always end. A walk never calls itself. It keeps a
queue, nearest values first, remembers what it has met, and charges all that it opens to a meter.
"""

import contextlib
import heapq
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bulldogger.host.notices import pass_on_signal
from bulldogger.values.atoms import uuid_text
from bulldogger.values.classes import CODE_TYPES, Discretion, layout_of
from bulldogger.values.columns import is_statement
from bulldogger.values.contents import Contents, Verbatim
from bulldogger.values.describe import describe
from bulldogger.values.meter import OPENING, Meter
from bulldogger.values.names import VALUE_NAMES, is_dotted_name, looks_random, may_be_key
from bulldogger.values.redact import REDACTED, Redactor, as_text
from bulldogger.values.screen import Suspicion, hidden_in, label_suspicion, suspicion_of

HIDDEN = Verbatim(REDACTED)
MAX_ITEMS = 10  # Of a container, as many as are shown. The search comes back for more.
QUICK_SEARCH = 8_000  # Steps.

_ONE_VALUE = 100_000  # Steps, for a value that is read on its own.
_LEARNING = 100  # Steps, for a text and all its spellings, before its length.
_MORE_ITEMS = 300  # On coming back to a container. Each later return takes more again.
_GROWTH = 200
_MOST_ITEMS = 1_000_000
# `session.bind.url.password` is three objects into a library. Beyond lie the library's own works.
_MOST_LIBRARY_OBJECTS = 3
_NUMBERS = frozenset(map(id, (int, float, bool, type(None))))
_PLAIN_CONTAINERS = frozenset(map(id, (list, tuple, dict, set, Contents)))


class Opened(NamedTuple):
    contents: Contents
    shown: Sequence[Any]  # Its values, with `HIDDEN` in place of each secret.


class _Visit(NamedTuple):
    value: Any
    suspicion: Suspicion
    library_objects: int  # On the way here.
    limit: int = MAX_ITEMS
    done: int = 0  # Items that an earlier visit saw.


class Walk:
    """One job's reading, such as a capture. It holds the host's values, so do not keep it."""

    def __init__(self, redactor: Redactor, steps: int = _ONE_VALUE) -> None:
        self.redactor = redactor
        self.meter = Meter(steps)
        self._secrets: deque[_Visit] = deque()
        self._others: deque[_Visit] = deque()
        self._long: list[tuple[int, int, _Visit]] = []  # Large containers, the cheapest first.
        # By id. Each entry holds its value, so that no other can get that id.
        self._met: dict[int, _Visit] = {}
        self._opened: dict[tuple[int, int], tuple[Any, str | Opened]] = {}
        self._holders: set[int] = set()  # Of a secret.
        self._columns = redactor.columns.count
        self._gave_up = False

    @property
    def is_complete(self) -> bool:
        """Whether all that was queued has been searched."""
        return not (self._secrets or self._others or self._long or self._gave_up)

    def open(self, value: Any, limit: int = MAX_ITEMS) -> str | Opened:
        """Unscrubbed text, or the value's first items. Their secrets are learnt, or queued."""
        known = self._opened.get((id(value), limit))
        if known is not None:
            self.meter.left -= 1
            return known[1]
        described = describe(value, limit)
        if isinstance(described, str):
            self.meter.spend(OPENING)
            found: str | Opened = described
        else:
            found = Opened(described, self._screened(value, described))
        self._opened[id(value), limit] = (value, found)
        return found

    def is_secret(self, name: str, value: Any) -> bool:
        """Whether the name hides the value. If so, its text is hidden from now on."""
        suspicion = suspicion_of(self.redactor, name, value)
        if suspicion:
            self.remember(value, suspicion)
        return bool(suspicion)

    def remember(self, secret: Any, suspicion: Suspicion = Suspicion.UNUSUAL) -> None:
        """Hide the text of this value from now on, wherever it appears."""
        text = _text_of(secret)
        if self.meter.is_spent:
            self._gave_up = True
        elif text is None:
            self._queue(secret, min(suspicion, Suspicion.UNUSUAL), 0)
        elif (
            suspicion is Suspicion.ALL
            or looks_random(text)
            or (suspicion is Suspicion.UNUSUAL and not is_dotted_name(text))
        ):
            self.meter.spend(_LEARNING + len(text))
            self.redactor.remember(text, certain=suspicion is Suspicion.ALL)
            self.redactor.scrub(text, 1000)  # Learns the token in "Bearer <token>".

    def learn_names(self, variables: Mapping[Any, Any]) -> None:
        """Note the secrets that these variables' own names give away."""
        names = self.redactor.names
        self.meter.spend(len(variables) // 4)
        for name in [name for name in list(variables) if type(name) is str and names[name]]:
            self.is_secret(name, variables.get(name))

    def learn_labels(self, variables: Mapping[Any, Any], *, are_parameters: bool = False) -> None:
        """Note those that another variable names, as in `name="password", value="hunter22"`."""
        names = self.redactor.names
        pairs = list(variables.items())
        for position, (_, label) in enumerate(pairs):
            if type(label) is not str or " " in label or not names[label]:
                continue
            self.meter.spend(len(pairs))
            for other, (name, value) in enumerate(pairs):
                is_next = other == position + 1
                text = _text_of(value)
                if text is None or other == position:
                    continue
                is_paired = is_next and (are_parameters or name in VALUE_NAMES)
                is_likely = (is_next or are_parameters) and may_be_key(text)
                if (is_paired or is_likely) and label_suspicion(self.redactor, label, value):
                    self.redactor.remember_in_test(text)

    def search(self, *values: Any) -> None:
        """Queue the values, for `go_on` to find the secrets in them."""
        self._look_at(values, Suspicion.NONE, 0)

    def go_on(self, steps: int = QUICK_SEARCH) -> None:
        """Search what is queued, for at most about that many steps."""
        meter = self.meter
        stop = max(meter.left - steps, 0)
        while meter.left > stop:
            if self._columns != self.redactor.columns.count:
                self._return_to_rows()
            if queue := self._secrets or self._others:
                visit = queue.popleft()
            elif self._long and self._long[0][0] <= meter.left - stop:
                visit = heapq.heappop(self._long)[2]
            else:
                return
            try:
                self._visit(visit)
            except Exception as error:  # A half-built object, which has nothing to tell.
                pass_on_signal(error)
                meter.spend(OPENING)
                self._gave_up |= isinstance(error, RecursionError | MemoryError)

    def _screened(self, owner: Any, contents: Contents) -> Sequence[Any]:
        values = contents.values
        if contents.unit == "items" and len(values) > MAX_ITEMS and _are_numbers(values):
            self.meter.spend(OPENING + len(values) // 4)
            return values
        self.meter.spend(OPENING + len(values))
        hidden = hidden_in(self.redactor, contents)
        if not hidden:
            return values
        self._holders.add(id(owner))
        shown = list(values)
        for position, suspicion in hidden.items():
            shown[position] = HIDDEN
            if suspicion:
                self.remember(values[position], suspicion)
            else:
                self.search(values[position])
        return shown

    def _visit(self, visit: _Visit) -> None:
        value, suspicion, library_objects, limit, done = visit
        if type(value) is str or type(value) is bytes or type(value) is bytearray:
            self._read_text(_text_of(value) or "", suspicion)
            return
        if id(type(value)) not in _PLAIN_CONTAINERS:
            layout = layout_of(type(value))
            if layout.discretion is Discretion.ALL:
                suspicion = Suspicion.ALL
            elif layout.is_librarys:
                library_objects += 1
                if library_objects > _MOST_LIBRARY_OBJECTS:
                    self.meter.left -= 1
                    del self._met[id(value)]  # There may be a shorter way to it.
                    return
        found = self.open(value, limit)
        if isinstance(found, str):
            return
        contents, shown = found
        self._look_at(contents.unshown, suspicion, library_objects, is_object=True)
        if not (contents.numeric or (len(shown) > MAX_ITEMS and _are_numbers(shown))):
            is_object = contents.unit == "fields"
            self._look_at(shown, suspicion, library_objects, is_object=is_object)
            if contents.unit == "entries":
                keys = [key for key in contents.keys if type(key) is not str]
                self._look_at(keys, Suspicion.NONE, library_objects)
        seen, total = _extent(contents)
        if type(value) is Contents or seen >= total:  # For the first, its owner comes back.
            return
        if seen <= done or limit >= _MOST_ITEMS:
            self._gave_up = True
        elif limit < _MORE_ITEMS:
            self._others.append(visit._replace(limit=_MORE_ITEMS, done=seen))
        else:
            more = min(limit * _GROWTH, _MOST_ITEMS)
            cost = min(more, total) // (4 if _are_numbers(shown) else 1)
            rest = visit._replace(limit=more, done=seen)
            heapq.heappush(self._long, (cost, id(rest), rest))

    def _look_at(
        self,
        values: Sequence[Any],
        suspicion: Suspicion,
        library_objects: int,
        *,
        is_object: bool = False,
    ) -> None:
        """Learn from the text among these, and queue the rest."""
        self.meter.left -= len(values)
        for value in values:
            cls = type(value)
            if id(cls) in _NUMBERS or cls is Verbatim:
                continue
            if (cls is list or cls is tuple) and len(value) <= MAX_ITEMS and _are_numbers(value):
                continue
            is_text = cls is str or cls is bytes or cls is bytearray
            if not suspicion:
                if not is_text or (cls is str and len(value) > 15 and _has_parts(value)):
                    self._queue(value, suspicion, library_objects)
            elif is_text and suspicion is Suspicion.ALL:
                self._queue(value, suspicion, library_objects)
            elif id(value) not in self._holders:  # The way back from a secret to its owner.
                is_part = not is_object or (id(cls) in _PLAIN_CONTAINERS and not library_objects)
                most = Suspicion.UNUSUAL if is_part or cls is Contents else Suspicion.RANDOM
                self._queue(value, min(suspicion, most), library_objects)

    def _read_text(self, text: str, suspicion: Suspicion) -> None:
        self.meter.spend(_LEARNING + len(text))
        if not suspicion:
            self.redactor.scrub(text, 300)
            self.redactor.learn_columns(text)
        elif suspicion is Suspicion.ALL or (looks_random(text) and "</" not in text):
            self.redactor.remember(text)
        elif suspicion is Suspicion.UNUSUAL and not {".", "/"} & set(text[:200]):
            self.redactor.remember(text, certain=False)

    def _queue(self, value: Any, suspicion: Suspicion, library_objects: int) -> None:
        met = self._met.get(id(value))
        if (met is None or met.suspicion < suspicion) and not issubclass(type(value), CODE_TYPES):
            visit = self._met[id(value)] = _Visit(value, suspicion, library_objects)
            (self._secrets if suspicion else self._others).append(visit)

    def _return_to_rows(self) -> None:
        """We have only now learnt which of a row's columns is secret."""
        self._columns = self.redactor.columns.count
        self._opened.clear()
        self.meter.spend(len(self._met))
        visits = self._met.values()
        self._others += [each for each in visits if issubclass(type(each.value), tuple | list)]


def is_secret(redactor: Redactor, name: str, value: Any) -> bool:
    """`Walk.is_secret`, for a value that is read on its own."""
    suspicion = suspicion_of(redactor, name, value)
    if suspicion:
        walk = Walk(redactor)
        walk.remember(value, suspicion)
        walk.go_on()
    return bool(suspicion)


def screened(redactor: Redactor, value: Any) -> Opened | None:
    """`Walk.open`, for a value that is read on its own. None if it has no parts."""
    walk = Walk(redactor)
    found = walk.open(value)
    walk.go_on()
    return None if isinstance(found, str) else found


def _has_parts(text: str) -> bool:
    """Whether it may be a URL or SQL, which name their own secrets."""
    return "://" in text[:30] or (" " in text[:30] and is_statement(text))


def _are_numbers(values: Sequence[Any]) -> bool:
    return _NUMBERS.issuperset(map(id, map(type, values)))


def _extent(contents: Contents) -> tuple[int, int]:
    """How many items are listed, and how many there are, with those of the parts that we made."""
    seen = total = 0
    parts = [contents]
    for part in parts:
        if not part.numeric:
            seen, total = seen + len(part.values), total + part.total
            if part is not contents or part.unit == "fields":
                parts += [each for each in part.values if type(each) is Contents]
    return seen, total


def _text_of(value: Any) -> str | None:
    cls = type(value)
    if cls is int and value.bit_length() < 1000:
        return str(value)
    text = as_text(value)
    if text is None:
        return uuid_text(value) if "uuid.UUID" in layout_of(cls).lineage else None
    if not issubclass(cls, str):
        with contextlib.suppress(UnicodeDecodeError):
            return text.encode("latin-1").decode()
    return text
