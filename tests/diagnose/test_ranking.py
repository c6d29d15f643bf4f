"""Each sign by which suspects are ranked, alone. Without it, `first` would lead by its name."""

import pytest

from bulldogger.diagnose.ranking.facts import Facts, Failed, function_node
from bulldogger.diagnose.ranking.suspects import rank

FIRST, OTHER = (function_node("shop.py", name) for name in ("first", "other"))
HELPER = function_node("a/conftest.py", "helper")


class Passing(Facts):
    is_recorded, passed = True, 20

    def __init__(self, counts):
        self.passing = lambda node: counts.get(node, 5)


def failed(test_id="test_x", ran=(FIRST, OTHER), stack=(), **changes):
    return Failed(test_id, frozenset(ran), stack, **changes)


@pytest.mark.parametrize(
    ("tests", "passing", "best", "reason"),
    [
        ([failed()], {}, FIRST, "run by 1 of 1 failing and 5 of 20 passing tests"),
        ([failed()], {OTHER: 0}, OTHER, "run by 1 of 1 failing and 0 of 20 passing tests"),
        ([failed(), failed(ran=[OTHER])], {FIRST: 0}, OTHER, "run by 2 of 2 failing"),
        ([failed(stack=[OTHER, FIRST])], {}, OTHER, "raised the exception"),
        ([failed(stack=[HELPER, OTHER])], {}, OTHER, "on the stack at the raise"),
        ([failed("test_other")], {}, OTHER, "named like the failing tests"),
        ([failed(stack=[FIRST], changed={OTHER})], {FIRST: 0}, OTHER, "since the test last passed"),
        ([failed(stack=[FIRST], uncommitted={OTHER})], {}, OTHER, "since the last commit"),
        ([failed(ran=[HELPER, OTHER], stack=[HELPER])], {HELPER: 0}, OTHER, "run by 1 of 1"),
    ],
)
def test_the_best_suspect(tests, passing, best, reason):
    suspect = rank(tests, Passing(passing))[0]
    assert suspect.node == best
    assert reason in "; ".join(suspect.reasons)
