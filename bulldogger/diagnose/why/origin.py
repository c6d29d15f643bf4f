"""Find where the wrong value first appeared among a test's calls.

Values are compared as text. A telling one, such as `Decimal('-81.00')`, is searched for from the
start of the test. A common one, such as `None`, is traced back from the failure, call by call.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bulldogger.diagnose.why.calls import History, TracedCall
from bulldogger.host.paths import is_test_file
from bulldogger.model.evidence import (
    ComparisonFields,
    Evidence,
    ExceptionFields,
    FirstDifference,
    FrameFields,
)

_COMMON = re.compile(r"None|True|False|-?\d\.0|b?'.?'|set\(\)|.{0,2}")
# Escapes, and the length that follows a cut value, are no words.
_WORD = re.compile(r"\d+ (?:chars|bytes|items|entries)\)|\\x..|\\.|(-?\d[\w.]*\w|\w+)")
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_SCALAR = re.compile(r"None|True|False|-?\d.*|b?['\"].*|Decimal\(.*|\[\]|\{\}")
# As in pytest's `assert None` and unittest's `21 not less than 10`. A sought member is no result.
_ASSERTED = re.compile(r"^(?:assert )?(?:not )?(None|True|False|-?\d[\d.]*)\b(?!.* in )")
_QUOTES = "'\""
_MOST_CLUES = 8


@dataclass(frozen=True)
class ValueOrigin:
    value: str
    call: TracedCall  # The first that had it.
    argument: str | None = None  # Its name, if the value came in and was not returned.
    is_telling: bool = True

    @property
    def maker(self) -> TracedCall:
        return self.call.parent if self.argument and self.call.parent else self.call

    def feeders(self) -> list[TracedCall]:
        """The calls whose results the maker got, or was passed, before the value appeared."""
        maker, moment = self.maker, self.call.seq if self.argument else self.call.ended
        passed = set(maker.arguments.values())
        before = maker.parent.children if maker.parent else ()
        found = [call for call in before if call.ended < maker.seq and call.result in passed]
        found += [call for call in maker.children if call.ended < moment]
        return [call for call in found if call.result not in ("", "None")]


def find_origin(history: History, failure: Evidence) -> ValueOrigin | None:
    """None where the test's own code made every value that may be the wrong one."""
    frame = next((each for each in failure["frames"] if each["app"]), None)
    if frame is None or failure["exception"] is None:
        return None
    comparison, statement = failure.get("comparison"), frame["source"] or ""
    clues = _compared(comparison, statement) if comparison else _blamed(failure["exception"], frame)
    given = _given_by_test(history)
    for clue in list(dict.fromkeys(clues))[:_MOST_CLUES]:
        if _COMMON.fullmatch(clue) or _searcher(clue.strip(_QUOTES))(given):
            origin = _traced_back(clue, history.failing, history.moment)
        else:
            origin = _first_appearance(clue, history)
        if origin is not None and not is_test_file(origin.maker.start["path"]):
            return origin
    return None


def _blamed(exception: ExceptionFields, frame: FrameFields) -> Iterator[str]:
    """What the message speaks of, and then the plain values that the failing statement uses."""
    message, variables = exception["message"].partition("\n")[0], frame.get("locals", {})
    names = _NAME.findall(frame["source"] or "")
    values = [variables[name].get("value", "") for name in names if name in variables]
    if "NoneType" in message:
        yield "None"
    for value in filter(_SCALAR.fullmatch, values):
        if any(word in _words(message) for word in _words(value)[-1:]):
            yield value
    if exception["class"] == "AssertionError":
        yield from _ASSERTED.findall(message)
    elif exception["class"] == "KeyError":
        yield message
    elif exception["class"] in ("TypeError", "AttributeError"):
        kinds = tuple(f"{name}(" for name in re.findall(r"'(\w+)'", message))
        yield from (value for value in values if value.startswith(kinds))
        return
    yield from filter(_SCALAR.fullmatch, values)


def _compared(comparison: ComparisonFields, statement: str) -> Iterator[str]:
    """Either side may be the actual one. A side that the statement spells out is not."""
    there = comparison["first_difference"] or FirstDifference(where="", left={}, right={})
    whole, parts = (
        {"left": pair["left"].get("value", ""), "right": pair["right"].get("value", "")}
        for pair in (comparison, there)
    )
    spelled = _words(statement)
    sides = [("left", "right"), ("right", "left")]
    unspelled = [each for each in sides if not _is_spelled(whole[each[0]], spelled)]
    is_mid_text = there["where"].endswith(":]")
    for side, other in unspelled or sides:
        if parts[side].startswith(tuple(_QUOTES)):
            # A part that begins in the middle of a text may begin in the middle of a word.
            words = [*_words(whole[side]), *_words(parts[side])[is_mid_text:-1]]
            expected = f"{whole[other]} {parts[other]}"
            yield from [word for word in words if len(word) > 2 and word not in expected][:2]
        yield from filter(None, ("" if is_mid_text else parts[side], whole[side]))


def _is_spelled(value: str, spelled: list[str]) -> bool:
    return bool(words := _words(value)) and f" {' '.join(words)} " in f" {' '.join(spelled)} "


def _words(text: str) -> list[str]:
    return list(filter(None, _WORD.findall(text)))


def _given_by_test(history: History) -> str:
    """Text that the test passed in. A piece of it is not new where it is first cut out."""
    paths = set(filter(is_test_file, {call.start["path"] for call in history.calls}))
    made = (call for call in history.calls if call.parent and call.parent.start["path"] in paths)
    values = (value for call in made for value in call.arguments.values())
    return "\n".join(value for value in values if value.startswith(tuple(_QUOTES)))


def _searcher(clue: str) -> Callable[[str], object]:
    """Finds the clue, though not as a part of a longer word or number."""
    before = r"(?:(?<![\w.])|(?<=\\[nrt]))" if clue[:1].isalnum() else ""
    after = r"(?!\w|\.\d)" if clue[-1:].isalnum() else ""
    return re.compile(before + re.escape(clue) + after).search


def _first_appearance(clue: str, history: History) -> ValueOrigin | None:
    holds = _searcher(clue)
    first, moment = None, history.moment
    for call in history.calls:
        if call.seq > moment:
            break
        for name, entry in call.start["args"].items():
            if clue in entry.get("value", "") and holds(entry["value"]):
                return ValueOrigin(clue, call, name)
        if call.ended < moment and clue in call.result and holds(call.result):
            first, moment = ValueOrigin(clue, call), call.ended
    return first


def _traced_back(clue: str, call: TracedCall | None, moment: int) -> ValueOrigin | None:
    """Each step goes to the last call that returned the value, or to the caller that passed it."""
    found = None
    while call is not None:
        earlier = (child for child in reversed(call.children) if child.ended < moment)
        if giver := next((each for each in earlier if _gives(each, clue)), None):
            found = ValueOrigin(clue, giver, is_telling=False)
            call, moment = giver, giver.ended
            if not _passes_on(giver):
                break
        elif found is None and clue in call.arguments.values():
            moment, call = call.seq, call.parent
        else:
            break
    return found


def _gives(call: TracedCall, clue: str) -> bool:
    return call.result == clue and not call.start["method"].endswith("__init__")


def _passes_on(call: TracedCall) -> bool:
    """Whether its last call gave it the result that it returns."""
    last = call.children[-1] if call.children else None
    return last is not None and last.result == call.result
