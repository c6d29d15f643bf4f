"""The steps of one call. Each loop keeps only a few passes, so memory stays bounded.

Of a thousand passes we keep the first, the last, and the early ones that ran a line for the first
time, since a rare branch is the likely fault. A `LoopFold` stands for each gap between them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from bulldogger.model.answer import LineStep, LoopFold

_MOST_EARLY_PASSES = 5  # The first, and those that run a line which no kept one ran.


def new_step(line: int, visit: int) -> LineStep:
    return LineStep(
        line=line, visit=visit, changed={}, raised=None, calls=[], calls_omitted=0, source=""
    )


@dataclass
class _Loop:
    first_line: int
    last_line: int
    passes: int = 0
    kept: dict[int, list["LineStep | _Loop"]] = field(default_factory=dict)  # By the pass's number.
    spare: int = 0  # The latest pass, if it is kept only for being that.
    lines: set[int] = field(default_factory=set)  # All that have run.
    has_news: bool = False  # The current pass has added to them.
    current: list["LineStep | _Loop"] = field(default_factory=list)

    def end_pass(self) -> None:
        """One that only found the loop to be over is no pass, and stays in `current`."""
        if len(self.current) > 1:
            self.passes += 1
            self.kept.pop(self.spare, None)
            stays = self.has_news and len(self.kept) < _MOST_EARLY_PASSES
            self.spare = 0 if stays else self.passes
            self.kept[self.passes] = self.current
            self.current, self.has_news = [], False


class StepLog:
    def __init__(self, loops: Mapping[int, int]) -> None:
        self._loops = loops
        self._top: list[LineStep | _Loop] = []
        self._open: list[_Loop] = []

    def add(self, step: LineStep) -> None:
        line, loops = step["line"], self._open
        while loops and not loops[-1].first_line <= line <= loops[-1].last_line:
            loops.pop().end_pass()
        if loops and loops[-1].first_line == line:
            loops[-1].end_pass()
        elif line in self._loops:
            loop = _Loop(line, self._loops[line])
            (loops[-1].current if loops else self._top).append(loop)
            loops.append(loop)
        (loops[-1].current if loops else self._top).append(step)
        for loop in loops:
            loop.has_news |= line not in loop.lines
            loop.lines.add(line)

    def finish(self) -> list[LineStep | LoopFold]:
        while self._open:
            self._open.pop().end_pass()
        return list(_flattened(self._top))


def _flattened(items: list[LineStep | _Loop]) -> Iterator[LineStep | LoopFold]:
    for item in items:
        if not isinstance(item, _Loop):
            yield item
            continue
        for before, number in pairwise((0, *item.kept)):
            if omitted := number - before - 1:
                yield LoopFold(
                    line=item.first_line,
                    passes=item.passes,
                    passes_omitted=omitted,
                    next_pass=number,
                    source="",
                )
            yield from _flattened(item.kept[number])
        for last in _flattened(item.current):
            if not item.passes or ("visit" in last and (last["changed"] or last["raised"])):
                yield last
