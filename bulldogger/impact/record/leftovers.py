"""Notice what tests leave behind in globals, variables and wide fixtures.

    def test_a(db): db.append(1)    # Edited, and so selected. It passes.
    def test_b(db): assert not db   # It relies on nothing that changed, and now fails.

So the shared state is read now and then as a set of *facts*, such as "item 0 of `db` is 1". Most
that appear are harmless, like a cache's entries, and the store knows them from earlier runs. One
that is new makes the tests that read that state run too. Only digests leave the process.
"""

import collections
import itertools
import os
import sys
from collections.abc import Iterable, Mapping
from types import FunctionType, ModuleType
from typing import Any

from bulldogger.host.unpatched import real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.outline.scan import digest_of
from bulldogger.impact.record import journal
from bulldogger.impact.record.journal import ProcessJournal
from bulldogger.values.classes import instance_dict, layout_of, name_of, namespace_of

Facts = set[tuple[Any, ...]]

IN_A_LIBRARY = "~"  # Marks the facts about the fields of a library's object.

_PLAIN = frozenset({str, bytes, int, float, bool, type(None)})
_SEQUENCES = (list, tuple, set, frozenset, collections.deque)
_DEEPEST = 4
_MOST_ITEMS = 5000  # Of one container. Past these, its length still shows a change.
_MOST_PER_ROOT = 20_000
# The facts that may be read for each test, and to begin with. A large state is read less often.
_ALLOWANCE, _FIRST_ALLOWANCE = 10, 3000
_NO_STATE = ("BULLDOGGER_", "PYTEST_", "COV_CORE_")  # Of variables.


class Leftovers:
    def __init__(self, records: ProcessJournal, modules: Mapping[Any, str]) -> None:
        """`modules` has the paths of the project's, by name, and grows as they are loaded."""
        self._journal = records
        self._modules = modules
        self._last: dict[str, dict[Node, Facts]] = {}  # By module; the variables under "".
        self._fixtures: dict[str, Facts] = {}
        self._allowance = _FIRST_ALLOWANCE

    def before_test(self) -> None:
        if not self._last:
            self.check()

    def after_test(self) -> None:
        self._allowance += _ALLOWANCE
        if self._allowance > 0:
            self.check()

    def check(self) -> None:
        now = {"": _variables()}
        walk = _Walk()
        for name in [name for name in list(sys.modules) if name in self._modules]:
            if isinstance(module := sys.modules.get(name), ModuleType):
                now[name] = walk.module(name, self._modules[name], instance_dict(module))
        for name, state in now.items():
            before = self._last.get(name, state)
            for node in before.keys() | state.keys() if before != state else ():
                self._note(node, before.get(node, set()), state.get(node, set()))
        self._last = now
        self._allowance -= walk.work

    def fixture_holds(self, key: str, value: object) -> None:
        """Once after it is set up, and once before it is torn down."""
        facts = _Walk().facts(value, into_class=True)
        if key in self._fixtures:
            self._note(Node(nodes.FIXTURE, "", key), self._fixtures.pop(key), facts)
        else:
            self._fixtures[key] = facts

    def _note(self, node: Node, before: Facts, after: Facts) -> None:
        if before != after:
            places = {fact[:-1] for fact in after}
            gone = {fact[:-1] for fact in before - after} - places
            digests = [_digest(node, fact) for fact in (after - before) | gone]
            self._journal.add(journal.LEFT, self._journal.number(node), digests)


class _Walk:
    """Runs none of the project's code, and keeps none of its objects."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self.work = 0

    def module(self, name: str, path: str, names: dict[Any, Any]) -> dict[Node, Facts]:
        state = {}
        for key, value in list(names.items()):
            if type(key) is not str or key.startswith(("__", "@")) or type(value) is ModuleType:
                continue
            state[Node(nodes.NAME, path, key)] = self.facts(value)
            is_own = issubclass(type(value), type) and _module_of(value) == name
            if is_own and not layout_of(value).is_test_case:  # That is its own fixture.
                for member, held in _attributes_of_class(value):
                    state[Node(nodes.NAME, path, f"{key}.{member}")] = self.facts(held)
        return state

    def facts(self, root: Any, *, into_class: bool = False) -> Facts:
        """Each is a way from the root, and then what is found there."""
        kind, is_class = type(root), issubclass(type(root), type)
        is_bare = kind is FunctionType and not root.__closure__
        if kind in _PLAIN or is_bare or (is_class and not into_class):  # As most are.
            self.work += 1
            return {(_label(root),)}
        todo: list[tuple[tuple[Any, ...], Any]] = [((), root)]
        if is_class:
            todo = [((name,), value) for name, value in _attributes_of_class(root)]
        elif layout_of(kind).is_librarys:
            todo += [((IN_A_LIBRARY, name), value) for name, value in self._public_fields(root)]
        found: Facts = set()
        for way, value in itertools.islice(todo, _MOST_PER_ROOT):
            found.add((*way, _label(value)))
            may_open = type(value) not in _PLAIN and len(way) < _DEEPEST
            if may_open and (identity := object.__hash__(value)) not in self._seen:
                self._seen.add(identity)
                todo += [((*way, step), part) for step, part in _parts(value)]
        self.work += len(found)
        return found

    def _public_fields(self, value: object) -> list[tuple[str, object]]:
        """Such as a web application's settings. A library's private fields are its own affair."""
        if object.__hash__(value) in self._seen or issubclass(type(value), ModuleType):
            return []
        return [(name, held) for name, held in _fields(value) if not name.startswith("_")]


def _digest(node: Node, fact: tuple[Any, ...]) -> str:
    mark = IN_A_LIBRARY if fact[:1] == (IN_A_LIBRARY,) else ""
    return mark + digest_of(ascii((node, fact)).encode())


def _parts(value: Any) -> Iterable[tuple[object, object]]:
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
        return [(n, held) for n, cell in enumerate(value.__closure__ or ()) for held in _in(cell)]
    is_closed = issubclass(kind, (type, ModuleType)) or layout_of(kind).is_librarys
    return () if is_closed else _fields(value)


def _fields(value: object) -> list[tuple[str, object]]:
    return [(name, held) for name, held in list(instance_dict(value).items()) if type(name) is str]


def _label(value: Any) -> object:
    kind = type(value)
    if kind in _PLAIN:
        return repr(value) if kind is float or kind is bool else value  # NaN, and True against 1.
    if kind is FunctionType:
        return ("function", value.__qualname__)
    return ("class", name_of(value)) if issubclass(kind, type) else (name_of(kind),)


def _excess(length: int) -> list[tuple[object, object]]:
    return [("length", length)] if length > _MOST_ITEMS else []


def _in(cell: Any) -> list[object]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _module_of(cls: type) -> object:
    return _label(namespace_of(cls).get("__module__"))


def _attributes_of_class(cls: Any) -> list[tuple[str, object]]:
    return [
        (name, value)
        for name, value in list(namespace_of(cls).items())
        if type(value) is not FunctionType and type(name) is str and not name.startswith("__")
    ]


def _variables() -> dict[Node, Facts]:
    state: dict[Node, Facts] = {
        Node(nodes.ENV, "", name): {(value,)}
        for key, value in list(instance_dict(real.environ).get("_data", {}).items())
        if not (name := os.fsdecode(key)).startswith(_NO_STATE)
    }
    try:
        folder = real.getcwd()
    except OSError:
        folder = ""
    return {**state, nodes.WHOLE_PROCESS: {("folder", folder)}}
