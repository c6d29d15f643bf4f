"""Find where two values first differ, without running their `__eq__`."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from bulldogger.values import arrays
from bulldogger.values.atoms import APPROX
from bulldogger.values.classes import Discretion, field, is_exactly, layout_of
from bulldogger.values.contents import Contents, Verbatim
from bulldogger.values.describe import describe
from bulldogger.values.meter import OPENING
from bulldogger.values.redact import as_text
from bulldogger.values.render import Renderer
from bulldogger.values.screen import hidden_in
from bulldogger.values.tolerance import Tolerance, of_approx
from bulldogger.values.walk import Walk

ABSENT = object()  # The other side has no such item, key or field.

_MOST_ITEMS = 1_000_000
_MOST_STEPS = 1_000_000
_MAX_DEPTH = 100
_PLAIN_ZONES = ("builtins.NoneType", "datetime.timezone", "zoneinfo.ZoneInfo")
_WILDCARDS = frozenset(("unittest._ANY", "mock._ANY"))
_COMPARED_IN_C = frozenset(("decimal.Decimal", "datetime.date", "datetime.timedelta"))


@dataclass(frozen=True)
class Difference:
    where: str  # As a subscript or attribute path: `['rows'][3].name`
    left: Any
    right: Any
    is_secret: bool = False


@dataclass(frozen=True)
class NoDifference:
    certain: bool  # False if an `__eq__` may disagree, or the limit on work was reached.


def first_difference(
    left: Any,
    right: Any,
    renderer: Renderer,
    walk: Walk | None = None,
    tolerance: Tolerance | None = None,
) -> Difference | NoDifference:
    search = _Search(renderer, walk or Walk(renderer.redactor, 2 * _MOST_STEPS))
    search.tolerance = tolerance
    return search.compare(left, right, 0) or NoDifference(search.certain)


def _is_scalar(value: Any) -> bool:
    cls = type(value)
    return cls is str or cls is int or cls is float or cls is bytes or cls is bool or value is None


def _is_approx(value: Any) -> bool:
    return any(key in layout_of(type(value)).lineage for key in APPROX)


def _is_plain_key(key: Any) -> bool:
    return _is_scalar(key) or (type(key) is tuple and all(map(_is_scalar, key)))


class _Search:
    def __init__(self, renderer: Renderer, walk: Walk) -> None:
        self.renderer = renderer
        self.walk = walk
        self.meter = walk.meter
        self.stop = max(walk.meter.left - _MOST_STEPS, 0)
        self.certain = True
        self.tolerance: Tolerance | None = None
        self.seen: dict[tuple[int, int], object] = {}

    def compare(self, left: Any, right: Any, depth: int) -> Difference | None:
        self.meter.left -= 1
        if type(left) is Verbatim and type(right) is Verbatim:
            left, right = left.text, right.text
        if _is_scalar(left) and _is_scalar(right):
            # `b"" == ""` warns under -b. Inside a container, one NaN equals itself.
            mixed = (type(left) is bytes) != (type(right) is bytes)
            same = not mixed and (left == right or (left is right and depth > 0))
            return None if same or self._are_close(left, right) else Difference("", left, right)
        if left is right:
            return None
        if left is ABSENT or right is ABSENT:
            return Difference("", left, right)
        if depth > _MAX_DEPTH or self.meter.left <= self.stop or (id(left), id(right)) in self.seen:
            self.certain = False
            return None
        self.seen[id(left), id(right)] = (left, right)  # Held, so that no id is reused.
        self.meter.spend(OPENING)
        return self._compare_opened(left, right, depth)

    def _compare_opened(self, left: Any, right: Any, depth: int) -> Difference | None:
        layouts = layout_of(type(left)), layout_of(type(right))
        kinds = {layout.lineage[0] for layout in layouts}
        if not kinds.isdisjoint(_WILDCARDS):
            return None
        if kinds <= {"builtins.set", "builtins.frozenset"}:
            return self._compare_sets(left, right)
        if len(kinds) == 1 and (kinds <= _COMPARED_IN_C or _are_plain_moments(left, right, kinds)):
            return None if left == right else Difference("", left, right)
        if not all(kind.startswith("builtins.") for kind in kinds):
            self.certain = False
        if any(map(_is_approx, (left, right))):
            return self._compare_approx(left, right, depth)
        if arrays.is_array(left) or arrays.is_array(right):
            return self._compare_arrays(left, right, depth)
        if (firsts := arrays.parts_of(left)) and (seconds := arrays.parts_of(right)):
            return self._compare_frames(firsts, seconds, depth)
        first, second = self._unwrapped(left), self._unwrapped(right)
        if isinstance(first, Contents) and isinstance(second, Contents):
            if first.opening == second.opening:
                found = self._compare_contents(first, second, depth, layouts[0].uncompared)
                is_wrapper = any(layout.discretion is Discretion.ALL for layout in layouts)
                return Difference("", left, right, True) if found and is_wrapper else found
        elif _is_scalar(first) and _is_scalar(second) and not self.compare(first, second, depth):
            return None
        return Difference("", left, right)

    def _are_close(self, left: Any, right: Any) -> bool:
        if self.tolerance is None or not all(
            is_exactly(each, int, float) for each in (left, right)
        ):
            return False
        try:
            return bool(self.tolerance.allows(left, right))
        except OverflowError:
            return False

    def _compare_approx(self, left: Any, right: Any, depth: int) -> Difference | None:
        """The tolerance is a share of the expected side, so that one goes second."""
        is_swapped = _is_approx(left)
        actual, approx = (right, left) if is_swapped else (left, right)
        expected = field(approx, "expected")
        if "decimal.Decimal" in layout_of(type(expected)).lineage:
            return None
        outer, self.tolerance = self.tolerance, of_approx(approx)
        if is_exactly(actual, list, tuple) and is_exactly(expected, list, tuple):
            actual, expected = list(actual), list(expected)
        found = self.compare(actual, expected, depth + 1)
        self.tolerance = outer
        return replace(found, left=found.right, right=found.left) if found and is_swapped else found

    def _compare_arrays(self, left: Any, right: Any, depth: int) -> Difference | None:
        first, second = arrays.as_array(left), arrays.as_array(right)
        if first is None or second is None:
            return None
        if not (first.shape and second.shape):  # A number stands for each item.
            first, second = sys.modules["numpy"].broadcast_arrays(first, second)
        if first.shape != second.shape:
            return Difference(".shape", first.shape, second.shape)
        for position in arrays.unequal_places(first, second, self.tolerance):
            (where, one), (_, other) = (arrays.item_at(side, position) for side in (first, second))
            self.meter.spend(OPENING)
            are_missing = all(type(each) is float and each != each for each in (one, other))
            if not are_missing and (found := self.compare(one, other, depth + 1)):
                return replace(found, where=where + found.where)
            if self.meter.left <= self.stop:
                break
        return None

    def _compare_frames(
        self, firsts: list[tuple[str, Any, Any]], seconds: list[tuple[str, Any, Any]], depth: int
    ) -> Difference | None:
        names = [data for attribute, _, data in firsts if attribute == "name"]  # A series has one.
        for (attribute, column, first), (_, _, second) in zip(firsts, seconds, strict=False):
            if found := self.compare(first, second, depth + 1):
                step = "" if column is None else f"[{self._text(column)}]"
                name = "" if attribute else as_text(names[0] if names else column, 100) or ""
                is_secret = found.is_secret or self.walk.is_secret(name, found.left)
                where = (f".{attribute}" if attribute else step) + found.where
                return replace(found, where=where, is_secret=is_secret)
        return None

    def _compare_contents(
        self, left: Contents, right: Contents, depth: int, skipped: frozenset[str]
    ) -> Difference | None:
        self.certain &= left.total == len(left.values) and right.total == len(right.values)
        for key, first, second in self._pairs(left, right):
            is_skipped = left.unit == "fields" and key in skipped
            found = None if is_skipped else self.compare(first, second, depth + 1)
            if found is not None:
                if self._is_secret(first, left) or self._is_secret(second, right):
                    found = Difference("", first, second, is_secret=True)
                where = self._step(key, left) + found.where
                return Difference(where, found.left, found.right, found.is_secret)
            if self.meter.left <= self.stop:
                self.certain = False
                break
        return None

    def _pairs(self, left: Contents, right: Contents) -> Iterator[tuple[Any, Any, Any]]:
        if left.unit == "items":
            shared = min(len(left.values), len(right.values))
            yield from zip(range(shared), left.values, right.values, strict=False)
            if shared == min(left.total, right.total) and left.total != right.total:
                first, second = (
                    [*side.values[shared : shared + 1], ABSENT] for side in (left, right)
                )
                yield shared, first[0], second[0]
            return
        firsts, seconds = self._by_key(left), self._by_key(right)
        for identity, (key, value) in firsts.items():
            if identity in seconds or right.total == len(right.values):
                yield key, value, seconds.get(identity, (key, ABSENT))[1]
        if left.total == len(left.values):
            yield from ((k, ABSENT, v) for each, (k, v) in seconds.items() if each not in firsts)

    def _by_key(self, contents: Contents) -> dict[Any, tuple[Any, Any]]:
        return {
            position if contents.unit == "fields" and not key else self._identity(key): (key, value)
            for position, (key, value) in enumerate(
                zip(contents.keys, contents.values, strict=True)
            )
        }

    def _identity(self, key: Any) -> Any:
        """Something that we may hash: the key itself, or else how it reads."""
        if _is_plain_key(key):
            return key
        self.meter.spend(OPENING)
        self.certain = False
        return (self._text(key) if self.meter.left > self.stop else "", ...)

    def _text(self, value: Any) -> str:
        return self.renderer.text(value, "", self.walk)

    def _compare_sets(self, left: Any, right: Any) -> Difference | None:
        self.meter.spend((len(left) + len(right)) // 2)
        if self.meter.left <= self.stop:
            self.certain = False
            return None
        firsts, seconds = ({self._identity(each): each for each in side} for side in (left, right))
        for mine, theirs in ((firsts, seconds), (seconds, firsts)):
            if extra := mine.keys() - theirs.keys():
                member = mine[min(extra, key=repr)]
                sides = (member, ABSENT) if mine is firsts else (ABSENT, member)
                return Difference("{…}", *sides)
        return None

    def _unwrapped(self, value: Any) -> Any:
        """The value's contents. `OrderedDict({…})` and `Markup('…')` count as what they wrap."""
        if _is_scalar(value):
            return value
        if type(value) is bytearray:
            return bytes(value)
        found = describe(value, max(min(self.meter.left - self.stop, _MOST_ITEMS), 1))
        if isinstance(found, str):
            return found
        inner = found.values[0] if found.unit == "fields" and found.keys == ("",) else None
        wraps = type(inner) is Contents or issubclass(type(value), str | int | float | bytes)
        contents = inner if type(inner) is Contents else found
        self.meter.spend(len(contents.values) // 8)
        return inner if wraps and inner is not None and not found.concealed else found

    def _is_secret(self, value: Any, owner: Contents) -> bool:
        self.meter.spend(len(owner.values))
        hidden = hidden_in(self.renderer.redactor, owner)
        return any(owner.values[position] is value for position in hidden)

    def _step(self, key: Any, contents: Contents) -> str:
        if contents.unit == "fields":
            return f".{self.renderer.redactor.scrub(repr(key)[1:-1], 100)}" if key else ""
        return f"[{key if contents.unit == 'items' else self._text(key)}]"


def _are_plain_moments(left: Any, right: Any, kinds: set[str]) -> bool:
    """Datetimes whose time zones are the standard library's, and so may be asked."""
    return kinds <= {"datetime.datetime", "datetime.time"} and all(
        layout_of(type(side.tzinfo)).lineage[0] in _PLAIN_ZONES for side in (left, right)
    )
