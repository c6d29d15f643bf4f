"""Suspects, as text."""

from collections.abc import Iterator, Sequence

from bulldogger.base.terminal import Style, one_line
from bulldogger.diagnose.ranking.suspects import Suspect

ALWAYS_SHOWN = 3
_FAINTEST = 0.01  # Of the best one's score. Further suspects that are fainter would only distract.


def suspect_lines(suspects: Sequence[Suspect], most: int, style: Style) -> Iterator[str]:
    for place, suspect in enumerate(suspects[:most], 1):
        if place <= ALWAYS_SHOWN or suspect.score >= _FAINTEST * suspects[0].score:
            yield f"{place}. {named(suspect, style)}"
            yield f"   {one_line('; '.join(suspect.reasons), 200)}"


def named(suspect: Suspect, style: Style) -> str:
    name = one_line(suspect.function or suspect.path or suspect.kind, 80)
    if not (suspect.function and suspect.path):
        return style.bold(name)
    place = one_line(suspect.path, 100) + (f":{suspect.line}" if suspect.line else "")
    return f"{style.bold(name)}  {style.cyan(place)}"
