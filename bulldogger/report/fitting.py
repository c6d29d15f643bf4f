"""Fit lines into a number of bytes by leaving out the least useful, and mark each gap."""

import bisect
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from bulldogger.base.terminal import Style, count


class Line(NamedTuple):
    rank: int  # The lowest are kept longest. A line must not outrank the one that it stands under.
    text: str


def fitted(lines: Sequence[Line], room: int, style: Style) -> str:
    order = sorted(range(len(lines)), key=lambda position: lines[position].rank)

    def text(size: int) -> str:
        kept, shown = set(order[:size]), []
        for is_kept, run in groupby(range(len(lines)), kept.__contains__):
            texts = [lines[position].text for position in run]
            shown += texts if is_kept else [style.dim(f"    … {count(len(texts), 'more line')}")]
        return "\n".join(shown)

    def is_too_long(size: int) -> bool:
        return len(text(size).encode()) > room

    if not is_too_long(len(lines)):
        return text(len(lines))
    return text(bisect.bisect_left(range(len(lines)), True, key=is_too_long) - 1)
