"""What the evidence and the dependency store say of a run's failed tests."""

import contextlib
import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from typing import TypeVar

from bulldogger.evidence.files import Json, Stored
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.spectrum import Spectrum, open_spectrum
from bulldogger.impact.store import StoredTest, Unusable
from bulldogger.project import Project

T = TypeVar("T")

_MOST_CHANGES = 300  # Followed to the tests that rely on them. Others count where they ran.
_USUAL_SIZE = 10  # Of a function. It stands for that of a constant or file.
_NAMELESS = re.compile(r"(\.<locals>)?\.?<(lambda|genexpr|listcomp|setcomp|dictcomp)>.*")


@dataclass(frozen=True)
class Failed:
    """One failed test. `ran` holds every candidate, and the other sets are parts of it."""

    test_id: str
    ran: Set[Node]
    stack: Sequence[Node]  # The project's functions at the raise, innermost first.
    changed: Set[Node] = frozenset()  # Since it last passed.
    uncommitted: Set[Node] = frozenset()


def function_node(path: str, qualname: str) -> Node:
    """Lambdas and comprehensions count as the function around them."""
    return Node(nodes.FUNCTION, path, _NAMELESS.sub("", qualname) or "<module>")


def test_id_of(failure: Stored) -> str:
    return failure.document["test"]["id"] or f"#{failure.number}"


class Facts:
    """Without a recording: only the frames."""

    is_recorded = False
    passed = 0

    def failed(self, failure: Stored) -> Failed:
        stack = _stack_of(failure.document)
        return Failed(test_id_of(failure), frozenset(stack), stack)

    def passing(self, node: Node) -> int:
        """How many passing tests ran it, or rely on it."""
        return 0

    def size_of(self, node: Node) -> int:
        return 0

    def line_of(self, node: Node) -> int | None:
        return None


class _Recorded(Facts):
    is_recorded = True

    def __init__(self, spectrum: Spectrum, failures: Sequence[Stored]) -> None:
        self._spectrum = spectrum
        failed_ids = set(map(test_id_of, failures))
        self._tests = {test.id: test for test in spectrum.tests if test.id in failed_ids}
        # A stale test passed with other code.
        self._held_by_passed = [
            tuple(spectrum.ran_for(test))
            for test in spectrum.tests
            if test.outcome == "passed" and test.stale is None and test.id not in failed_ids
        ]
        self._runs = Counter(itertools.chain.from_iterable(self._held_by_passed))
        self.passed = len(self._held_by_passed)
        self._functions = {n for n, node in spectrum.nodes.items() if node.kind == nodes.FUNCTION}
        self._numbers = {node: number for number, node in spectrum.nodes.items()}
        self._carriers: dict[Node, set[int] | None] = {}
        self._changed_since = functools.cache(spectrum.changed_since)
        self._uncommitted = functools.cache(spectrum.uncommitted)
        self._size_of = functools.cache(spectrum.size_of)

    def failed(self, failure: Stored) -> Failed:
        test, stack = self._tests.get(test_id_of(failure)), _stack_of(failure.document)
        held = self._spectrum.ran_for(test) if test else set()
        ran = {*map(self._spectrum.nodes.__getitem__, held & self._functions), *stack}
        changed, uncommitted = (
            {node for node in each if node in ran or self._relies_on(held, node)}
            for each in self._changes(test, failure.document)
        )
        return Failed(test_id_of(failure), ran | changed | uncommitted, stack, changed, uncommitted)

    def passing(self, node: Node) -> int:
        carriers = self._carriers_of(node)
        if carriers is None:
            return self.passed
        if len(carriers) > 1:
            return sum(not carriers.isdisjoint(held) for held in self._held_by_passed)
        return sum(map(self._runs.__getitem__, carriers))

    def size_of(self, node: Node) -> int:
        return self._size_of(node) if node.kind == nodes.FUNCTION else _USUAL_SIZE

    def line_of(self, node: Node) -> int | None:
        return self._spectrum.line_of(node) if node.name and node.path else None

    def _changes(self, test: StoredTest | None, document: Json) -> tuple[list[Node], list[Node]]:
        """Since it last passed; or, if it never has, since the last commit."""
        if test is not None and test.passed_at is not None:
            return self._changed_since(test.passed_at), []
        return [], self._uncommitted() if (document.get("code_state") or {}).get("changes") else []

    def _relies_on(self, held: set[int], node: Node) -> bool:
        if node not in self._carriers and len(self._carriers) < _MOST_CHANGES:
            self._carriers[node] = self._spectrum.carriers_of(node)
        carriers = self._carriers_of(node)
        return carriers is None or not carriers.isdisjoint(held)

    def _carriers_of(self, node: Node) -> set[int] | None:
        return self._carriers.get(node, {self._numbers.get(node, 0)})


def with_facts(
    project: Project, output: str, failures: Sequence[Stored], work: Callable[[Facts], T]
) -> T:
    """A store can turn out to be damaged at any point. The work is then done without it."""
    with contextlib.suppress(Unusable), open_spectrum(project, output) as spectrum:
        return work(_Recorded(spectrum, failures))
    return work(Facts())


def _stack_of(document: Json) -> list[Node]:
    """The frames of what an exception was raised from come first."""
    causes = [each for each in document.get("causes", ()) if each.get("relation") != "member"]
    frames = [frame for each in (*causes[:1], document) for frame in each.get("frames", ())]
    return [*{function_node(each["path"], each["label"]): None for each in frames if each["app"]}]
