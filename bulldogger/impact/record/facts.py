"""Read shared state as *facts*: what is found at each place, such as item 0 of `db`.

It runs none of the project's code, and keeps none of its objects.
"""

import collections
import contextvars
import itertools
import os
import sys
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any

from bulldogger.host.frames import is_within
from bulldogger.host.unpatched import real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.outline.state_writers import is_caching
from bulldogger.values.classes import (
    class_attribute,
    field,
    instance_dict,
    layout_of,
    module_of_class,
    name_of,
    namespace_of,
)

Place = tuple[Any, ...]  # The keys, indexes and attributes that lead there.
Facts = dict[Place, object]

IN_A_LIBRARY = "~"  # The first step to a field of a library's object.

_PLAIN = frozenset({str, bytes, int, float, bool, type(None)})
_SEQUENCES = (list, tuple, set, frozenset, collections.deque)
_DEEPEST = 4
_MOST_ITEMS = 5000  # Of one container. Past these, its length still shows a change.
_MOST_PER_ROOT = 20_000
_NO_STATE = ("BULLDOGGER_", "PYTEST_", "COV_CORE_")  # Of variables.
# Their objects never change, or are put back after each test.
_STEADY = (
    *("datetime", "decimal", "uuid", "re", "enum", "fractions", "zoneinfo"),
    *("django.test", "django.db.transaction", "_pytest"),
)


class Walk:
    """An object that it has met is not opened again, under whatever name."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self.work = 0
        self.met_a_closed_object = False  # Such as a connection, which may change unseen.

    def module(self, name: str, path: str, names: dict[Any, Any]) -> dict[Node, Facts]:
        state = {}
        for key, value in list(names.items()):
            if type(key) is not str or key.startswith(("__", "@")) or type(value) is ModuleType:
                continue
            facts = state[Node(nodes.NAME, path, key)] = self.facts(value)
            is_own = issubclass(type(value), type) and module_of_class(value) == name
            if is_own and not layout_of(value).is_test_case:  # That is its own fixture.
                facts["methods",] = _methods_of(value)
                for member, held in _attributes_of_class(value):
                    state[Node(nodes.NAME, path, f"{key}.{member}")] = self.facts(held)
        return state

    def facts(self, root: Any, *, into_class: bool = False) -> Facts:
        kind, is_class = type(root), issubclass(type(root), type)
        is_bare = kind is FunctionType and not root.__closure__
        if kind in _PLAIN or is_bare or (is_class and not into_class):  # As most are.
            self.work += 1
            return {(): _label(root)}
        todo: list[tuple[Place, Any]] = [((), root)]
        if is_class:
            todo = [((n,), v) for n, v in _attributes_of_class(root) if not n.startswith("_")]
        elif layout_of(kind).is_librarys and object.__hash__(root) not in self._seen:
            # Such as a web application's settings. Its private fields are its own affair.
            todo += [((IN_A_LIBRARY, n), v) for n, v in _fields(root) if not n.startswith("_")]
        found: Facts = {}
        for place, value in itertools.islice(todo, _MOST_PER_ROOT):
            found[place] = _label(value)
            if type(value) not in _PLAIN and (identity := object.__hash__(value)) not in self._seen:
                self._seen.add(identity)
                parts = self._parts(value)
                if len(place) < _DEEPEST:
                    todo += [((*place, step), part) for step, part in parts]
                elif parts:
                    self.met_a_closed_object = True
        self.work += len(found)
        return found

    def _parts(self, value: Any) -> Iterable[tuple[object, object]]:
        kind = type(value)
        if issubclass(kind, dict):
            items = list(itertools.islice(dict.items(value), _MOST_ITEMS))
            return [(_label(key), item) for key, item in items] + _excess(dict.__len__(value))
        for base in _SEQUENCES if issubclass(kind, _SEQUENCES) else ():
            if issubclass(kind, base):
                items = list(itertools.islice(base.__iter__(value), _MOST_ITEMS))
                is_ordered = base is not set and base is not frozenset
                steps = range(len(items)) if is_ordered else map(_label, items)
                return [*zip(steps, items, strict=True), *_excess(base.__len__(value))]
        if kind is FunctionType:
            cells = enumerate(value.__closure__ or ())
            return [(number, held) for number, cell in cells for held in _content_of(cell)]
        if kind is contextvars.ContextVar:
            return [("value", value.get(None))]
        if issubclass(kind, (type, ModuleType)):
            return ()
        if not layout_of(kind).is_librarys and class_attribute(kind, "__getattr__") is None:
            return _fields(value)
        if not self.met_a_closed_object:
            self.met_a_closed_object = not is_within(module_of_class(kind), _STEADY)
        return ()


def of_the_process() -> dict[Node, Facts]:
    """Its variables, and what else any test may feel."""
    state: dict[Node, Facts] = {
        Node(nodes.ENV, "", name): {(): value}
        for key, value in list(instance_dict(real.environ).get("_data", {}).items())
        if not (name := os.fsdecode(key)).startswith(_NO_STATE)
    }
    try:
        folder = real.getcwd()
    except OSError:
        folder = ""
    loggers = field(field(sys.modules.get("logging"), "Logger"), "manager")
    felt: Facts = {("folder",): folder, ("logging",): str(_label(field(loggers, "_disable", 0)))}
    return {**state, nodes.WHOLE_PROCESS: felt}


def _fields(value: object) -> list[tuple[str, object]]:
    """Less those that it fills in by itself when they are first asked for."""
    kind = type(value)
    if class_attribute(kind, "__getattr__") is not None:
        return []
    in_slots = [(name, field(value, name)) for name in layout_of(kind).slots]
    return in_slots + [
        (name, held)
        for name, held in list(instance_dict(value).items())
        if type(name) is str and not is_caching(name_of(type(class_attribute(kind, name))))
    ]


def _label(value: Any) -> object:
    """Equal for as long as the place holds the same, and fit to be written out."""
    kind = type(value)
    if kind is int or kind is float:
        return hash(value) if value == value else 0  # A huge number has no text. NaN is unequal.
    if kind in _PLAIN:
        return (value,) if kind is bool else value
    if kind is FunctionType:
        return ("function", value.__qualname__)
    return ("class", name_of(value)) if issubclass(kind, type) else (name_of(kind),)


def _excess(length: int) -> list[tuple[object, object]]:
    return [("length", length)] if length > _MOST_ITEMS else []


def _content_of(cell: Any) -> list[object]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _methods_of(cls: type) -> list[str]:
    held = list(namespace_of(cls).values())
    names = (each.__qualname__ for each in held if type(each) is FunctionType)
    return [name for name in names if not name.endswith("__")]


def _attributes_of_class(cls: Any) -> list[tuple[str, object]]:
    return [
        (name, value)
        for name, value in list(namespace_of(cls).items())
        if type(value) is not FunctionType and type(name) is str and not name.startswith("__")
    ]
