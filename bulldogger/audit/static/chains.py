"""For each blocking call site, the one chain from the loop that its finding shows."""

import heapq
import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bulldogger.audit.rules import UNHURRIED_CONTEXTS
from bulldogger.audit.static import summary as s
from bulldogger.audit.static.entries import context_of_path
from bulldogger.audit.static.values import Frame, Scope
from bulldogger.audit.static.walk import Hit, Step, Walk

_CONFIDENCE_BY_DOUBTS = ("high", "medium", "medium", "low")


class Trail(NamedTuple):
    """A finding in the making, as plain data for the cache."""

    operation: str
    rule: str
    replacement: str | None
    steps: list[tuple[str, int, str]]  # From the entry to the operation: path, position, symbol.
    context: str
    confidence: str
    other_callers: int


@dataclass(frozen=True)
class _Way:
    """A step, and the rest of the way from there to the operation."""

    step: Step
    rest: "_Way | None"
    hit: Hit


class Chains:
    """`is_wanted` tells the files under audit. A chain has to start or end in one."""

    def __init__(self, walk: Walk, is_wanted: Callable[[str], bool]) -> None:
        self._walk = walk
        self._is_wanted = is_wanted
        self._contexts: dict[Frame, str | None] = {}

    def __iter__(self) -> Iterator[Trail]:
        hits = self._walk.hits
        begun = {(x.step.frame.scope, x.operation.rule) for x in hits if not x.operation.follows}
        by_site: dict[tuple[object, ...], list[Hit]] = defaultdict(list)
        for hit in hits:
            scope, rule = hit.step.frame.scope, hit.operation.rule
            if not (hit.operation.follows and (scope, rule) in begun):
                by_site[scope, rule, hit.step.site[2]].append(hit)
        for same in by_site.values():
            if chain := self._best(same):
                yield chain

    def _best(self, hits: list[Hit]) -> Trail | None:
        """The shortest of the surest chains, from code that serves someone if there is any."""
        path = hits[0].step.frame.scope.module.path
        ways = list(self._ways(hits))
        if not self._is_wanted(path):
            ways = [x for x in ways if self._is_wanted(x[1].step.frame.scope.module.path)]
        if not ways:
            return None
        hurried = (x for x in ways if self._context(x[1].step.frame) not in UNHURRIED_CONTEXTS)
        doubts, way = next(hurried, ways[0])
        start = way.step.frame
        context = self._context(start) or self._serving_context(start)
        if context_of_path(path) == "test" and start.scope.module.path != path:
            context = "test"  # A test double, which real callers never get.
        steps = []
        rest: _Way | None = way
        while rest is not None:
            scope = rest.step.frame.scope
            steps.append((scope.module.path, rest.step.site[2], scope.body.name))
            rest = rest.rest
        others = len({each.step.frame.scope for _, each in ways}) - 1
        _, name, operation = way.hit
        confidence = _CONFIDENCE_BY_DOUBTS[min(doubts, 3)]
        return Trail(
            name, operation.rule, operation.replacement, steps, context, confidence, others
        )

    def _ways(self, hits: list[Hit]) -> Iterator[tuple[int, _Way]]:
        """The best way from each entry, with its number of doubtful steps; best first."""
        order = itertools.count()
        heap = [(int(x.step.doubtful), 0, next(order), _Way(x.step, None, x)) for x in hits]
        heapq.heapify(heap)
        settled: set[Frame] = set()
        while heap:
            doubts, length, _, way = heapq.heappop(heap)
            frame = way.step.frame
            if frame in settled:
                continue
            settled.add(frame)
            if frame in self._walk.starts:
                yield doubts, way
                if frame.scope.body.kind == s.COROUTINE:
                    continue
            for step in self._walk.callers.get(frame, ()):
                if step.frame not in settled:
                    longer = _Way(step, way, way.hit)
                    heapq.heappush(heap, (doubts + step.doubtful, length + 1, next(order), longer))

    def _context(self, frame: Frame) -> str | None:
        """The frame's own context; or `boot`, if nothing but boot code awaits it."""
        if frame not in self._contexts:
            own = self._walk.entries.context(frame)
            if frame in self._walk.callbacks and own != "test":
                own = "callback"
            self._contexts[frame] = own
            if own is None and self._only_boots(frame):
                self._contexts[frame] = "boot"
        return self._contexts[frame]

    def _only_boots(self, frame: Frame, depth: int = 0) -> bool:
        booted = False
        for step in self._walk.callers.get(frame.scope.general(), ()):
            context = self._walk.entries.context(step.frame)
            if context == "test":
                continue
            if step.site[0] != s.AWAITED or context not in ("boot", None):
                return False
            if context is None and (depth > 2 or not self._only_boots(step.frame, depth + 1)):
                return False
            booted = True
        return booted

    def _serving_context(self, start: Frame) -> str:
        """The context of the nearest caller that serves someone."""
        seen: set[Scope] = {start.scope}
        pending = deque([start])
        while pending:
            for step in self._walk.callers.get(pending.popleft().scope.general(), ()):
                if step.frame.scope not in seen:
                    seen.add(step.frame.scope)
                    context = self._context(step.frame)
                    if context is None:
                        pending.append(step.frame)
                    elif context not in UNHURRIED_CONTEXTS:
                        return context
        return "unknown"
