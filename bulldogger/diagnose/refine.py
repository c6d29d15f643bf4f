"""Weigh the suspects by what the rerun saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bulldogger.diagnose.calls import Call, History
from bulldogger.diagnose.origin import Origin
from bulldogger.diagnose.suspects import Suspect, best_first, is_test_code
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node

# Each multiplies a score, like those in suspects.py.
_NOT_RUN = 0.05
_MADE_TELLING = 8.0
_MADE_COMMON = 3.0
_HELPED = 1.5
_CAUGHT = 1.0


@dataclass(frozen=True)
class _Sign:
    function: Node
    factor: float
    reason: str


def refine(ranked: Sequence[Suspect], history: History, origin: Origin | None) -> list[Suspect]:
    ran = functions_in(history) | history.at_import
    signs = {sign.function: sign for sign in sorted(_signs(origin), key=lambda s: s.factor)}

    def weighed(suspect: Suspect) -> Suspect:
        if (sign := signs.get(suspect.node)) and not is_test_code(suspect.path):
            return suspect.weighted(sign.factor, sign.reason)
        if suspect.kind == nodes.FUNCTION and suspect.node not in ran and not history.is_cut:
            return suspect.weighted(_NOT_RUN, "did not run before the failure")
        return suspect

    return best_first(map(weighed, ranked))


def functions_in(history: History) -> set[Node]:
    one_each = {(call.start["path"], call.start["method"]): call for call in history.calls}
    return {call.function for call in one_each.values()}


def _signs(origin: Origin | None) -> Iterator[_Sign]:
    if origin is None:
        return
    maker = origin.maker
    factor = _MADE_TELLING if origin.is_telling else _MADE_COMMON
    yield _Sign(maker.function, factor, "the wrong value first appeared here")
    for helper in _helpers(origin):
        yield _Sign(helper.function, _HELPED, f"called by {maker.start['method']} just before")


def _helpers(origin: Origin) -> list[Call]:
    moment = origin.call.seq if origin.argument else origin.call.ended
    return [call for call in origin.maker.children if call.ended < moment][-3:]
