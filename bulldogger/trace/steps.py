"""The steps of one call. Each loop keeps its first and last pass, so memory stays bounded."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from bulldogger.values.render import Entry


@dataclass(slots=True)
class Step:
    line: int
    visit: int  # Of this line, from 1.
    changed: dict[str, Entry | None] = field(default_factory=dict)  # None: it was deleted.
    raised: str | None = None


@dataclass(frozen=True)
class Fold:
    line: int  # Of the loop.
    passes: int
    passes_omitted: int


@dataclass
class _Loop:
    first_line: int
    last_line: int
    passes: int = 0
    kept: list[list["Step | _Loop"]] = field(default_factory=list)  # The first and the latest.
    current: list["Step | _Loop"] = field(default_factory=list)

    def end_pass(self) -> None:
        """One that only found the loop to be over is no pass, and stays in `current`."""
        if len(self.current) > 1:
            self.passes += 1
            self.kept[1:] = [self.current]
            self.current = []


class Steps:
    def __init__(self, loops: Mapping[int, int]) -> None:
        self._loops = loops
        self._top: list[Step | _Loop] = []
        self._open: list[_Loop] = []

    def add(self, step: Step) -> None:
        line, loops = step.line, self._open
        while loops and not loops[-1].first_line <= line <= loops[-1].last_line:
            loops.pop().end_pass()
        if loops and loops[-1].first_line == line:
            loops[-1].end_pass()
        elif line in self._loops:
            loop = _Loop(line, self._loops[line])
            (loops[-1].current if loops else self._top).append(loop)
            loops.append(loop)
        (loops[-1].current if loops else self._top).append(step)

    def finish(self) -> list[Step | Fold]:
        while self._open:
            self._open.pop().end_pass()
        return list(_flattened(self._top))


def _flattened(items: list[Step | _Loop]) -> Iterator[Step | Fold]:
    for item in items:
        if isinstance(item, Step):
            yield item
            continue
        for position, kept in enumerate(item.kept):
            if position and item.passes > 2:
                yield Fold(item.first_line, item.passes, item.passes - 2)
            yield from _flattened(kept)
        for last in _flattened(item.current):
            if not item.passes or (isinstance(last, Step) and (last.changed or last.raised)):
                yield last
