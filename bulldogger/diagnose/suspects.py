"""Rank what may be at fault for some failures. docs/why.md gives the method."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from bulldogger.diagnose.facts import Facts, Failed
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node

# Each multiplies a score. They were fitted on one seed of tests/benchmarks/suspects.py.
_SHARE_POWER = 4.0  # One fault is run by all the tests that it breaks.
_RATE_POWER = 1.0
_SIZE_POWER = 0.5
_CHANGED = 200.0
_UNCOMMITTED = 20.0
_RAISED = 3.0
_ON_STACK = 1.5
_NAMESAKE = 2.0
_TEST_CODE = 0.02

_TEST_PATH = re.compile(r"(.*/)?(tests?/.*|(tests?|test_[^/]*|[^/]*_tests?|conftest)\.py)")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")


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


def is_test_code(path: str) -> bool:
    return _TEST_PATH.fullmatch(path) is not None


def best_first(suspects: Iterable[Suspect]) -> list[Suspect]:
    return sorted(suspects, key=lambda each: (-each.score, each.path, each.function))


def as_shares(ranked: Sequence[Suspect], most: int) -> list[Suspect]:
    """The best few, with scores that are shares of the whole list's."""
    total = sum(each.score for each in ranked)
    return [replace(each, score=float(f"{each.score / total:.3g}")) for each in ranked[:most]]


def rank(failed: Sequence[Failed], facts: Facts) -> list[Suspect]:
    tally = _Tally(failed)
    return best_first(_judged(node, tally, facts) for node in tally.ran)


class _Tally:
    """For each candidate, how many of the failed tests give each sign."""

    def __init__(self, failed: Sequence[Failed]) -> None:
        self.total = len(failed)
        self.ran = Counter(chain.from_iterable(each.ran for each in failed))
        self.changed = Counter(chain.from_iterable(each.changed for each in failed))
        self.uncommitted = Counter(chain.from_iterable(each.uncommitted for each in failed))
        self.on_stack = Counter(chain.from_iterable(each.stack for each in failed))
        self.raised = Counter(chain.from_iterable(each.stack[:1] for each in failed))
        self.words = Counter(
            chain.from_iterable(_words(each.test_id.partition("[")[0]) for each in failed)
        )


def _judged(node: Node, tally: _Tally, facts: Facts) -> Suspect:
    failing, passing = tally.ran[node], facts.passing(node)
    score = (failing / tally.total) ** _SHARE_POWER
    score *= (failing / (failing + passing + 1)) ** _RATE_POWER
    score *= (facts.size_of(node) + 2) ** _SIZE_POWER
    reasons = []

    def weigh(factor: float, tests: int, reason: str | None) -> None:
        nonlocal score
        score *= 1 + (factor - 1) * tests / failing
        if tests and reason:
            reasons.append(reason)

    whose = "the test" if failing == 1 else "the tests"
    weigh(_CHANGED, tally.changed[node], f"changed since {whose} last passed")
    weigh(_UNCOMMITTED, tally.uncommitted[node], "changed since the last commit")
    if facts.is_recorded:
        verb = "run" if node.kind == nodes.FUNCTION else "used"
        shares = f"{failing} of {tally.total} failing and {passing} of {facts.passed} passing"
        reasons.append(f"{verb} by {shares} tests")
    if is_test_code(node.path):
        score *= _TEST_CODE
    else:
        weigh(_RAISED, tally.raised[node], "raised the exception")
        weigh(_ON_STACK, tally.on_stack[node] - tally.raised[node], "on the stack at the raise")
        named = [tally.words[word] for word in _words(node.name)]
        score *= math.pow(_NAMESAKE, sum(named) / max(len(named), 1) / tally.total)
    return Suspect(node.path, node.name, score, reasons, node.kind)


@functools.cache
def _words(name: str) -> frozenset[str]:
    return frozenset(word.lower().removesuffix("s") for word in _WORD.findall(name)) - {"test"}
