"""Find where the wrong value first appeared among a test's calls.

Values are compared as text. A telling one, such as `Decimal('-81.00')`, is searched for from the
start of the test. A common one, such as `None`, is traced back from the failure, call by call.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bulldogger.diagnose.calls import Call, History
from bulldogger.diagnose.suspects import is_test_code
from bulldogger.evidence.files import Json

_COMMON = re.compile(r"None|True|False|-?\d(\.0)?|b?'.?'|\[\]|\{\}|\(\)|set\(\)|.{0,2}")
_TOKEN = re.compile(r"\\[nrt]|-?\d[\w.]*\w|\w+")
_QUOTED = re.compile(r"'[^']{2,}'")
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_MOST_CLUES = 8


@dataclass(frozen=True)
class Origin:
    value: str
    call: Call  # The first that had it.
    argument: str | None = None  # Its name, if the value came in and was not returned.
    is_telling: bool = True

    @property
    def maker(self) -> Call:
        return self.call.parent if self.argument and self.call.parent else self.call


def find_origin(history: History, failure: Json) -> Origin | None:
    """None where the test's own code made every value that may be the wrong one."""
    clues = list(dict.fromkeys(_clues(failure)))[:_MOST_CLUES]
    for clue in clues:
        if not _COMMON.fullmatch(clue):
            origin = _first_appearance(clue, history)
        elif history.failing is not None:
            origin = _traced_back(clue, history.failing, history.moment)
        else:
            continue
        if origin is not None and not is_test_code(origin.maker.start["path"]):
            return origin
    return None


def _clues(failure: Json) -> Iterator[str]:
    """What may be the wrong value, likeliest first."""
    frames = [frame for frame in failure["frames"] if frame["app"]]
    if comparison := failure.get("comparison"):
        yield from _compared(comparison, frames[0]["source"] or "" if frames else "")
        return
    message = failure["exception"]["message"]
    named = [] if not frames else _NAME.findall(frames[0]["source"] or "")
    values = [frames[0].get("locals", {}).get(name, {}).get("value") for name in named]
    known = [value for value in values if value]
    if "NoneType" in message:
        yield "None"
    yield from (value for value in known if any(word in message for word in _words(value)[-1:]))
    yield from _QUOTED.findall(message)
    yield from known
    if failure["exception"]["class"] == "AssertionError":
        yield from re.findall(r"\b(?:None|True|False)\b", message)[:1]


def _compared(comparison: Json, statement: str) -> Iterator[str]:
    """Either side may be the actual one. A side that the statement spells out is not."""
    there = comparison["first_difference"] or {}
    whole = {side: comparison[side].get("value", "") for side in ("left", "right")}
    parts = {side: there.get(side, {}).get("value", "") for side in whole}
    spelled = statement.replace('"', "'")
    sides = [("left", "right"), ("right", "left")]
    sides = [each for each in sides if whole[each[0]] not in spelled] or sides
    for side, other in sides:
        shared = {*_words(parts[other]), *_words(whole[other])}
        if parts[side].startswith(("'", '"')):
            own = [word for word in _words(parts[side]) if word not in shared]
            yield from [word for word in own if not _COMMON.fullmatch(word)][:1]
        yield from filter(None, (parts[side], whole[side]))


def _words(text: str) -> list[str]:
    return [word for word in _TOKEN.findall(text) if word[0] != "\\"]


def _first_appearance(clue: str, history: History) -> Origin | None:
    before = r"(?:(?<!\w)|(?<=\\[nrt]))" if clue[0].isalnum() else ""
    holds = re.compile(before + re.escape(clue) + (r"(?!\w)" if clue[-1].isalnum() else "")).search
    first, moment = None, history.moment
    for call in history.calls:
        if call.seq > moment:
            break
        for name, entry in call.start["args"].items():
            if clue in entry.get("value", "") and holds(entry["value"]):
                return Origin(clue, call, name)
        if call.ended < moment and clue in call.result and holds(call.result):
            first, moment = Origin(clue, call), call.ended
    return first


def _traced_back(clue: str, call: Call, moment: int) -> Origin | None:
    """Each step goes to the last call that returned the value, or to the caller that passed it."""
    found = None
    while True:
        earlier = (child for child in reversed(call.children) if child.ended < moment)
        if giver := next((each for each in earlier if _gives(each, clue)), None):
            found = Origin(clue, giver, is_telling=False)
            call, moment = giver, giver.ended
            if not _passes_on(giver):
                return found
        elif found is None and call.parent is not None and clue in call.arguments.values():
            call, moment = call.parent, call.seq
        else:
            return found


def _gives(call: Call, clue: str) -> bool:
    return call.result == clue and not call.start["method"].endswith("__init__")


def _passes_on(call: Call) -> bool:
    """Whether its last call gave it the result that it returns."""
    last = call.children[-1] if call.children else None
    return last is not None and last.result == call.result
