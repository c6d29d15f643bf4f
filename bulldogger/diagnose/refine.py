"""Weigh the suspects by what the rerun saw."""

import math
from collections.abc import Iterator, Sequence

from bulldogger.diagnose.calls import Call, History
from bulldogger.diagnose.origin import Origin
from bulldogger.diagnose.suspects import Suspect, best_first, is_test_code
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node

# Each multiplies a score, like those in suspects.py.
_NOT_RUN = 0.08
_MADE_ATOM = 100.0
_MADE_COMMON = 16.0
_MADE_WHOLE = 4.0  # A text or a container is mostly put together from what others got wrong.
_ONE_ANSWER = 3.0
_AGE_POWER = -0.4  # Of how many functions ran between it and the failure.

_LEAST_CALLS_FOR_ONE_ANSWER = 3


def refine(ranked: Sequence[Suspect], history: History, origin: Origin | None) -> list[Suspect]:
    calls = history.by_function
    latest_first = sorted(calls, key=lambda node: -max(call.ended for call in calls[node]))
    on_stack = {call.function for call in history.failing.lineage()} if history.failing else set()
    ages = {
        node: age for age, node in enumerate(each for each in latest_first if each not in on_stack)
    }
    feeders = {call.function for call in origin.feeders()} if origin else set()

    def signs(node: Node) -> Iterator[tuple[float, str | None]]:
        if node.kind != nodes.FUNCTION or history.is_cut:
            return
        if node not in calls:
            yield (len(ages) + 1) ** _AGE_POWER, None
            if node not in history.at_import:
                yield _NOT_RUN, "did not run before the failure"
            return
        yield (ages.get(node, 0) + 1) ** _AGE_POWER, None
        if is_test_code(node.path):
            return
        yield from _one_answer(calls[node])
        if origin is not None and node == origin.maker.function:
            yield _weight_of(origin), "the wrong value first appeared here"
        elif origin is not None and node in feeders:
            reason = f"gave a value to {origin.maker.start['method']}, where the wrong one appeared"
            yield math.sqrt(_weight_of(origin)), reason

    def weighed(suspect: Suspect) -> Suspect:
        for factor, reason in signs(suspect.node):
            suspect = suspect.weighted(factor, reason)
        return suspect if suspect.reasons else suspect.weighted(1, "ran before the failure")

    return best_first(map(weighed, ranked))


def _one_answer(calls: Sequence[Call]) -> Iterator[tuple[float, str]]:
    answer = calls[0].result
    is_test = answer in ("True", "False") and len(calls) >= _LEAST_CALLS_FOR_ONE_ANSWER
    if is_test and all(call.result == answer for call in calls):
        yield _ONE_ANSWER, f"returned {answer} in all its {len(calls)} calls"


def _weight_of(origin: Origin) -> float:
    if len(origin.value) > 24 or " " in origin.value:
        return _MADE_WHOLE
    return _MADE_ATOM if origin.is_telling else _MADE_COMMON
