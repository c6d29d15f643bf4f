"""What the evidence and the dependency store say of a run's failed tests."""

import ast
import contextlib
import functools
import itertools
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import TypeVar

from bulldogger.evidence.files import Stored
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.outline.build import FunctionOutline
from bulldogger.impact.outline.scan import Def
from bulldogger.impact.store.database import StoredTest, Unusable
from bulldogger.impact.store.spectrum import Spectrum, open_spectrum
from bulldogger.model.evidence import Evidence
from bulldogger.model.test_id import function_of
from bulldogger.project.layout import Project
from bulldogger.source.parse import SourceError, parse, read_source

T = TypeVar("T")

_MOST_CHANGES = 300  # Followed to the tests that rely on them. Others count where they ran.
_MODULE = "<module>"
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_NAMELESS = re.compile(r"(\.<locals>)?\.?<(lambda|genexpr|listcomp|setcomp|dictcomp)>.*")


@dataclass(frozen=True)
class Failed:
    """One failed test. `ran` holds every candidate, and the other sets are parts of it."""

    test_id: str
    ran: Set[Node]
    stack: Sequence[Node]  # The project's functions at the raise, innermost first.
    changed: Set[Node] = frozenset()  # Since it last passed.
    uncommitted: Set[Node] = frozenset()


@functools.cache
def function_node(path: str, qualname: str) -> Node:
    """Lambdas and comprehensions count as the function around them."""
    return Node(nodes.FUNCTION, path, _NAMELESS.sub("", qualname) or _MODULE)


def words_in(name: str) -> frozenset[str]:
    """Of a function's name or a test's id, less its parameters."""
    return _words_in(function_of(name))


@functools.cache
def _words_in(name: str) -> frozenset[str]:
    return frozenset(word.lower().removesuffix("s") for word in _WORD.findall(name)) - {"test"}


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

    def passing_named(self, word: str) -> int:
        """How many passing tests have the word in their ids."""
        return 0

    def outline_of(self, node: Node) -> FunctionOutline | None:
        return None

    def line_of(self, node: Node) -> int | None:
        return None

    def how_changed(self, node: Node) -> str:
        return "changed"


class _Recorded(Facts):
    is_recorded = True

    def __init__(self, spectrum: Spectrum, failures: Sequence[Stored], root: str) -> None:
        self._root = root
        self._spectrum = spectrum
        failed_ids = set(map(test_id_of, failures))
        self._tests = {test.id: test for test in spectrum.tests if test.id in failed_ids}
        # A stale test passed with other code.
        passed = [
            test
            for test in spectrum.tests
            if test.outcome == "passed" and test.stale is None and test.id not in failed_ids
        ]
        self._held_by_passed = [tuple(spectrum.ran_for(test)) for test in passed]
        self._words = Counter(word for test in passed for word in words_in(test.id))
        self._runs = Counter(itertools.chain.from_iterable(self._held_by_passed))
        self.passed = len(self._held_by_passed)
        self._functions = {n for n, node in spectrum.nodes.items() if node.kind == nodes.FUNCTION}
        self._numbers = {node: number for number, node in spectrum.nodes.items()}
        self._carriers: dict[Node, set[int] | None] = {}
        self._changed_since = functools.cache(spectrum.changed_since)
        self._ran_once = functools.cache(spectrum.ran_once)
        self._unrecorded = functools.cache(spectrum.unrecorded)
        self._last_pass = max((test.passed_at or 0 for test in spectrum.tests), default=0)
        self._uncommitted = functools.cache(spectrum.uncommitted)

    def failed(self, failure: Stored) -> Failed:
        test, stack = self._tests.get(test_id_of(failure)), _stack_of(failure.document)
        # A class body or a doctest has a frame too.
        stack = [each for each in stack if each.name == _MODULE or self.outline_of(each)]
        held = self._spectrum.ran_for(test) if test else self._ran_once()
        own = held & self._functions if test else ()
        ran = {*map(self._spectrum.nodes.__getitem__, own), *stack}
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

    def passing_named(self, word: str) -> int:
        return self._words[word]

    def outline_of(self, node: Node) -> FunctionOutline | None:
        return self._spectrum.outline_of(node) if node.kind == nodes.FUNCTION else None

    def line_of(self, node: Node) -> int | None:
        if ".<locals>." in node.name:  # The store has no lines for these.
            with contextlib.suppress(SourceError, StopIteration):
                return _line_in(_tree_of(os.path.join(self._root, node.path)), node.name)
        return self._spectrum.line_of(node) if node.name and node.path else None

    def how_changed(self, node: Node) -> str:
        """For a package, with its versions."""
        how = self._spectrum.how_changed(node) or ""
        return how if how.startswith("changed ") else "changed"

    def _changes(
        self, test: StoredTest | None, document: Evidence
    ) -> tuple[list[Node], list[Node]]:
        """Since it last passed; or, if it never has, since the last commit."""
        passed_at = test.passed_at if test else self._last_pass  # An import or a fixture failed.
        if passed_at:
            is_recorded = test is not None and test.outcome == "failed"
            changed = self._changed_since(passed_at) + ([] if is_recorded else self._unrecorded())
            if changed or test:
                return changed, []
        state = document.get("code_state")
        return [], self._uncommitted() if state and state.get("changes") else []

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
        return work(_Recorded(spectrum, failures, project.root))
    return work(Facts())


@functools.cache
def _tree_of(file: str) -> ast.Module:
    return parse(read_source(file))


def _line_in(module: ast.Module, qualname: str) -> int:
    """That of its first decorator, as in a trace. StopIteration if it has gone."""
    body = module.body
    for name in qualname.replace(".<locals>", "").split("."):
        found = next(each for each in _definitions(body) if each.name == name)
        body = found.body
    return min(each.lineno for each in (found, *found.decorator_list))


def _definitions(body: Iterable[ast.AST]) -> Iterator[Def | ast.ClassDef]:
    """Those of this scope only."""
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node
        elif not isinstance(node, ast.expr):
            yield from _definitions(ast.iter_child_nodes(node))


def _stack_of(document: Evidence) -> list[Node]:
    """The frames of what an exception was raised from come first."""
    causes = [each for each in document.get("causes", ()) if each.get("relation") != "member"]
    frames = [frame for each in (*causes[:1], document) for frame in each.get("frames", ())]
    return [*{function_node(each["path"], each["label"]): None for each in frames if each["app"]}]
