"""Rank what may be at fault for some failures. docs/why.md gives the method."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TypeVar

from bulldogger.diagnose.ranking.facts import Facts, Failed, words_in
from bulldogger.host.paths import is_test_file
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.outline.build import FunctionOutline

T = TypeVar("T")

# Each multiplies a score. They were fitted on one seed of tests/benchmarks/suspects.py.
_RUN_BY_ALL = 50.0  # One fault is run by all the tests that it breaks.
_CHANGED = 1000.0
_UNCOMMITTED = 50.0
_RAISED = 10.0
_ON_STACK = 1.5
_NAMESAKE = 8.0
_NO_LOGIC = 0.2
_TEST_CODE = 0.03
_LEAD_POWER = 0.7  # Of how much more the tests point at a function that this one names.
_FAINTEST_LEAD = 0.002


@dataclass(frozen=True)
class Suspect:
    path: str
    function: str  # Or the name of a constant or variable. Empty for a file.
    score: float  # Only its ratio to others in the same list has a meaning.
    reasons: Sequence[str]
    kind: str = nodes.FUNCTION
    line: int | None = None

    @property
    def node(self) -> Node:
        return Node(self.kind, self.path, self.function)

    def weighted(self, factor: float, reason: str | None = None) -> "Suspect":
        """A new reason goes first."""
        reasons = [reason, *self.reasons] if reason else self.reasons
        return replace(self, score=self.score * factor, reasons=reasons)


def best_first(suspects: Iterable[Suspect]) -> list[Suspect]:
    return sorted(suspects, key=lambda each: (-each.score, each.path, each.function))


def as_shares(ranked: Sequence[Suspect], most: int) -> list[Suspect]:
    """The best few, with scores that are shares of the whole list's."""
    total = sum(each.score for each in ranked)
    return [replace(each, score=float(f"{each.score / total:.3g}")) for each in ranked[:most]]


def rank(failed: Sequence[Failed], facts: Facts, *, is_one_fault: bool = True) -> list[Suspect]:
    """Without `is_one_fault`, it counts for little that a suspect explains only some failures."""
    judge = _Judge(failed, facts, is_one_fault)
    return best_first(map(judge.suspect, judge.ran))


def _tally(sets: Iterable[Iterable[T]]) -> Counter[T]:
    return Counter(chain.from_iterable(sets))


class _Judge:
    def __init__(self, failed: Sequence[Failed], facts: Facts, is_one_fault: bool) -> None:
        self._facts = facts
        self._is_one_fault = is_one_fault
        self._total = len(failed)
        self.ran = _tally(each.ran for each in failed)
        self._changed = _tally(each.changed for each in failed)
        self._uncommitted = _tally(each.uncommitted for each in failed)
        self._on_stack = _tally(each.stack for each in failed)
        self._raised = _tally(each.stack[:1] for each in failed)
        self._words = _tally(words_in(each.test_id) for each in failed)
        self._passing = {node: facts.passing(node) for node in self.ran}
        # By the name that calls it, the function that best matches the failures.
        self._leads = {
            node.name.removesuffix(".__init__").rpartition(".")[2]: node
            for node in sorted(self.ran, key=lambda node: (self._match(node), node))
            if node.kind == nodes.FUNCTION and not is_test_file(node.path)
        }

    def suspect(self, node: Node) -> Suspect:
        signs = list(self._signs(node))
        score = math.prod(factor for factor, _ in signs)
        return Suspect(node.path, node.name, score, [why for _, why in signs if why], node.kind)

    def _signs(self, node: Node) -> Iterator[tuple[float, str | None]]:
        """Each factor of the score, and its reason if that is worth telling."""
        failing = self.ran[node]
        if self._changed[node]:
            whose = "the test" if failing == 1 else "the tests"
            reason = f"{self._facts.how_changed(node)} since {whose} last passed"
            yield _CHANGED ** (self._changed[node] / failing), reason
        elif self._uncommitted[node]:
            yield _UNCOMMITTED, "changed since the last commit"
        yield self._spectrum(node)
        if is_test_file(node.path):
            yield _TEST_CODE, None
            return
        if raised := self._raised[node]:
            yield _RAISED ** (raised / failing), "raised the exception"
        elif stacked := self._on_stack[node]:
            yield _ON_STACK ** (stacked / failing), "on the stack at the raise"
        likeness = self._likeness(node)
        yield _NAMESAKE**likeness, "named like the failing tests" if likeness > 1 else None
        if outline := self._facts.outline_of(node):
            yield 1 if outline.has_logic else _NO_LOGIC, None
            yield self._through_lead(node, outline)

    def _spectrum(self, node: Node) -> tuple[float, str | None]:
        """The more tests have failed, the more it says that few passing ones ran it."""
        failing, total = self.ran[node], self._total
        if self._is_one_fault:
            trust = min(0.4 + 0.6 * math.log1p(total), 2.5)
            factor = (failing / total) ** 3 * self._rate(node) ** trust
            factor *= _RUN_BY_ALL if failing == total else 1
        else:
            factor = failing / total * self._rate(node) ** 3
        if not self._facts.is_recorded:
            return factor, None
        verb = "run" if node.kind == nodes.FUNCTION else "used"
        passing = f"{self._passing[node]} of {self._facts.passed} passing"
        return factor, f"{verb} by {failing} of {total} failing and {passing} tests"

    def _through_lead(self, node: Node, outline: FunctionOutline) -> tuple[float, str | None]:
        """A wrong condition sends the failing tests into a function that few others reach."""
        named = {word.partition(":")[2] for word in outline.words.split()} & self._leads.keys()
        lead = max(map(self._leads.__getitem__, sorted(named)), key=self._match, default=node)
        gain = max(1, self._match(lead) / max(self._match(node), _FAINTEST_LEAD))
        reason = f"may call {lead.name}, which few passing tests run" if gain > 4 else None
        return gain**_LEAD_POWER, reason

    def _likeness(self, node: Node) -> float:
        """From 0 to 2: how well its words, and the best of them, tell the failing tests' ids."""
        words = words_in(node.name)
        usual, best = 0.0, 0.0
        for word in words & self._words.keys():
            failing, passing = self._words[word], self._facts.passing_named(word)
            excess = max(0, failing / self._total - passing / max(self._facts.passed, 1))
            usual += excess / len(words)
            best = max(best, excess * failing / (failing + passing + 1))
        return usual + math.sqrt(best)

    def _rate(self, node: Node) -> float:
        """Of the tests that ran it, the share that failed. The 1 keeps a lone test from proof."""
        return self.ran[node] / (self.ran[node] + self._passing[node] + 1)

    def _match(self, node: Node) -> float:
        """The square of the Ochiai score."""
        return self.ran[node] / self._total * self._rate(node)
