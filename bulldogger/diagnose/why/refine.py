"""Weigh the suspects by what the rerun saw."""

from collections.abc import Iterator, Sequence

from bulldogger.diagnose.ranking.suspects import Suspect, best_first
from bulldogger.diagnose.why.calls import History, TracedCall
from bulldogger.diagnose.why.origin import ValueOrigin
from bulldogger.host.paths import is_test_file
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node

# Each multiplies a score, like those in suspects.py.
_NOT_RUN = 0.08
_MADE_ATOM = 100.0
_MADE_NONE = 30.0
_MADE_COMMON = 5.0
_MADE_WHOLE = 2.0  # A text or a container is mostly put together from what others got wrong.
_FED = 10.0
_ONE_ANSWER = 3.0
_DEPTH_POWER = 0.8  # The outer calls mostly hand work on.
_DEEPEST = 30
_AGE_POWER = -0.5  # Of how many functions ran between it and the failure.

_LEAST_CALLS_FOR_ONE_ANSWER = 3


def refine(
    ranked: Sequence[Suspect], history: History, origin: ValueOrigin | None
) -> list[Suspect]:
    calls = history.by_function
    latest_first = sorted(calls, key=lambda node: -max(call.ended for call in calls[node]))
    ages = {node: age for age, node in enumerate(latest_first)}
    is_atom = origin is not None and _weight_of(origin) == _MADE_ATOM
    feeders = {call.function for call in origin.feeders()} if origin and is_atom else set()

    def signs(node: Node) -> Iterator[tuple[float, str | None]]:
        if node.kind != nodes.FUNCTION or history.is_cut:
            return
        if node not in calls:
            yield (len(ages) + 1) ** _AGE_POWER, None
            if node not in history.at_import:
                yield _NOT_RUN, "did not run before the failure"
            return
        yield (ages[node] + 1) ** _AGE_POWER, None
        yield min(calls[node][0].start["depth"], _DEEPEST) ** _DEPTH_POWER, None
        if is_test_file(node.path):
            return
        yield from _one_answer(calls[node])
        if origin is not None and node == origin.maker.function:
            yield _weight_of(origin), "the wrong value first appeared here"
        elif origin is not None and node in feeders:
            reason = f"gave a value to {origin.maker.start['method']}, where the wrong one appeared"
            yield _FED, reason

    def weighed(suspect: Suspect) -> Suspect:
        for factor, reason in signs(suspect.node):
            suspect = suspect.weighted(factor, reason)
        return suspect if suspect.reasons else suspect.weighted(1, "ran before the failure")

    return best_first(map(weighed, ranked))


def _one_answer(calls: Sequence[TracedCall]) -> Iterator[tuple[float, str]]:
    answer = calls[0].result
    is_test = answer in ("True", "False") and len(calls) >= _LEAST_CALLS_FOR_ONE_ANSWER
    if is_test and all(call.result == answer for call in calls):
        yield _ONE_ANSWER, f"returned {answer} in all its {len(calls)} calls"


def _weight_of(origin: ValueOrigin) -> float:
    if len(origin.value) > 24 or " " in origin.value:
        return _MADE_WHOLE
    if origin.value == "None":
        return _MADE_NONE
    return _MADE_ATOM if origin.is_telling else _MADE_COMMON
