"""Notice what tests leave behind in globals, variables and wide fixtures.

    def test_a(db): db.append(1)    # Edited, and so selected. It passes.
    def test_b(db): assert not db   # It relies on nothing that changed, and now fails.

So the shared state is read now and then, and each place that has changed is noted. Most are
harmless, like a cache's entries. `store/shared_state.py` tells those from the others. No value
leaves the process, not even as a digest.
"""

import sys
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any, NamedTuple

from bulldogger.impact.nodes import Node
from bulldogger.impact.outline.scan import digest_of
from bulldogger.impact.record import facts, journal
from bulldogger.impact.record.facts import Facts, Place, Walk
from bulldogger.impact.record.journal import ProcessJournal
from bulldogger.values.classes import instance_dict

# The facts that may be read for each test, and to begin with. A large state is read less often.
_ALLOWANCE, _FIRST_ALLOWANCE = 10, 3000


class Leftover(NamedTuple):
    place: str  # A digest.
    container: str  # That of what holds the place, or the same again.
    is_overwritten: bool  # It held something else, so this is no cache being filled, nor a count.
    is_in_a_library: bool


class Leftovers:
    def __init__(self, records: ProcessJournal, modules: Mapping[Any, str]) -> None:
        """`modules` has the paths of the project's, by name, and grows as they are loaded."""
        self._journal = records
        self._modules = modules
        self._last: dict[str, dict[Node, Facts]] = {}  # By module; the process's under "".
        self._fixtures: dict[Node, Facts] = {}
        self._allowance = _FIRST_ALLOWANCE
        self._is_behind = False  # Whether a test has run since the last reading.

    def before_test(self) -> None:
        if not self._last:
            self._check()

    def after_test(self) -> None:
        self._allowance += _ALLOWANCE
        self._is_behind = True
        if self._allowance > 0:
            self._check()

    def after_run(self) -> None:
        if self._is_behind:
            self._check()

    def after_import(self) -> None:
        """A module that a test imports is read before that test can change it."""
        if self._last:
            self._last |= self._read(Walk(), self._modules.keys() - self._last.keys())

    def _check(self) -> None:
        walk = Walk()
        now = {"": facts.of_the_process(), **self._read(walk, set(self._modules))}
        for name, state in now.items():
            before = self._last.get(name, state)
            for node in before.keys() | state.keys() if before != state else ():
                self._note(node, before.get(node, {}), state.get(node, {}))
        self._last, self._is_behind = now, False
        self._allowance -= walk.work

    def fixture_made(self, fixture: Node, value: object) -> None:
        """Its node has a path if only the tests of that file share the value."""
        walk = Walk()
        self._fixtures[fixture] = walk.facts(value, into_class=True)
        if walk.met_a_closed_object:
            self._journal.add(journal.LEFT, self._journal.number(fixture), [])

    def fixture_spent(self, fixture: Node, value: object) -> None:
        if (before := self._fixtures.pop(fixture, None)) is not None:
            self._note(fixture, before, Walk().facts(value, into_class=True))

    def _read(self, walk: Walk, names: set[Any]) -> dict[str, dict[Node, Facts]]:
        """In the order of `sys.modules`, where a module comes before those that import from it."""
        loaded = [(name, each) for name, each in list(sys.modules.items()) if name in names]
        return {
            name: walk.module(name, self._modules[name], instance_dict(module))
            for name, module in loaded
            if issubclass(type(module), ModuleType)
        }

    def _note(self, node: Node, before: Facts, after: Facts) -> None:
        if before != after:
            left = [*map(tuple, _differences(node, before, after))]
            self._journal.add(journal.LEFT, self._journal.number(node), left)


def _differences(node: Node, before: Facts, after: Facts) -> Iterator[Leftover]:
    for place in before.keys() | after.keys():
        old = before.get(place)
        is_in_both = place in before and place in after
        # What is inside something new, or gone, adds nothing.
        is_top = not place or (place[:-1] in before) == (place[:-1] in after)
        if is_top and (not is_in_both or old != after[place]):
            is_overwritten = is_in_both and old is not None and type(old) is not int
            container = _digest(node, place if is_in_both else place[:-1])
            is_in_a_library = place[:1] == (facts.IN_A_LIBRARY,)
            yield Leftover(_digest(node, place), container, is_overwritten, is_in_a_library)


def _digest(node: Node, place: Place) -> str:
    return digest_of(ascii((node, place)).encode())
