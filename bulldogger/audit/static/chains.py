"""For each blocking call site, the one chain from the loop that its finding shows.

A helper that fifty endpoints reach by hundreds of ways is one finding. We search backwards from the
call, taking first the ways with the fewest doubtful edges, and among those the shortest.
"""

import heapq
import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bulldogger.audit.rules import UNHURRIED_CONTEXTS
from bulldogger.audit.static import summary as s
from bulldogger.audit.static.call_graph import BlockingCall, CallEdge, CallGraph
from bulldogger.audit.static.entry_points import context_of_path
from bulldogger.audit.static.resolve.values import CodeScope, StaticFrame

_CONFIDENCE_BY_DOUBTS = ("high", "medium", "medium", "low")


class BlockingChain(NamedTuple):
    """A finding in the making, as plain data for the cache."""

    operation: str
    rule: str
    replacement: str | None
    places: list[tuple[str, int, str]]  # From the entry to the operation: path, position, symbol.
    context: str
    confidence: str
    other_callers: int


@dataclass(frozen=True)
class _Way:
    """An edge, and the rest of the way from there to the operation."""

    edge: CallEdge
    rest: "_Way | None"
    hit: BlockingCall


class ChainFinder:
    """`is_wanted` tells the files under audit. A chain has to start or end in one."""

    def __init__(self, graph: CallGraph, is_wanted: Callable[[str], bool]) -> None:
        self._graph = graph
        self._is_wanted = is_wanted
        self._contexts: dict[StaticFrame, str | None] = {}

    def __iter__(self) -> Iterator[BlockingChain]:
        hits = self._graph.hits
        begun = {(x.edge.frame.scope, x.operation.rule) for x in hits if not x.operation.follows}
        by_site: dict[tuple[object, ...], list[BlockingCall]] = defaultdict(list)
        for hit in hits:
            scope, rule = hit.edge.frame.scope, hit.operation.rule
            if not (hit.operation.follows and (scope, rule) in begun):
                by_site[scope, rule, hit.edge.site[2]].append(hit)
        for same in by_site.values():
            if chain := self._best(same):
                yield chain

    def _best(self, hits: list[BlockingCall]) -> BlockingChain | None:
        """The shortest of the surest chains, from code that serves someone if there is any."""
        path = hits[0].edge.frame.scope.module.path
        ways = list(self._ways(hits))
        if not self._is_wanted(path):
            ways = [x for x in ways if self._is_wanted(x[1].edge.frame.scope.module.path)]
        if not ways:
            return None
        hurried = (x for x in ways if self._context(x[1].edge.frame) not in UNHURRIED_CONTEXTS)
        doubts, way = next(hurried, ways[0])
        start = way.edge.frame
        context = self._context(start) or self._serving_context(start)
        if context_of_path(path) == "test" and start.scope.module.path != path:
            context = "test"  # A test double, which real callers never get.
        places = []
        rest: _Way | None = way
        while rest is not None:
            scope = rest.edge.frame.scope
            places.append((scope.module.path, rest.edge.site[2], scope.body.name))
            rest = rest.rest
        others = len({each.edge.frame.scope for _, each in ways}) - 1
        _, name, operation = way.hit
        confidence = _CONFIDENCE_BY_DOUBTS[min(doubts, 3)]
        return BlockingChain(
            name, operation.rule, operation.replacement, places, context, confidence, others
        )

    def _ways(self, hits: list[BlockingCall]) -> Iterator[tuple[int, _Way]]:
        """The best way from each entry, with its number of doubtful edges; best first."""
        order = itertools.count()
        heap = [(int(x.edge.doubtful), 0, next(order), _Way(x.edge, None, x)) for x in hits]
        heapq.heapify(heap)
        settled: set[StaticFrame] = set()
        while heap:
            doubts, length, _, way = heapq.heappop(heap)
            frame = way.edge.frame
            if frame in settled:
                continue
            settled.add(frame)
            if frame in self._graph.starts:
                yield doubts, way
                if frame.scope.body.kind == s.COROUTINE:
                    continue
            for edge in self._graph.callers.get(frame, ()):
                if edge.frame not in settled:
                    longer = _Way(edge, way, way.hit)
                    heapq.heappush(heap, (doubts + edge.doubtful, length + 1, next(order), longer))

    def _context(self, frame: StaticFrame) -> str | None:
        """The frame's own context; or `boot`, if nothing but boot code awaits it."""
        if frame not in self._contexts:
            own = self._graph.entries.context(frame)
            if frame in self._graph.callbacks and own != "test":
                own = "callback"
            self._contexts[frame] = own
            if own is None and self._only_boots(frame):
                self._contexts[frame] = "boot"
        return self._contexts[frame]

    def _only_boots(self, frame: StaticFrame, depth: int = 0) -> bool:
        booted = False
        for edge in self._graph.callers.get(frame.scope.general(), ()):
            context = self._graph.entries.context(edge.frame)
            if context == "test":
                continue
            if edge.site[0] != s.AWAITED or context not in ("boot", None):
                return False
            if context is None and (depth > 2 or not self._only_boots(edge.frame, depth + 1)):
                return False
            booted = True
        return booted

    def _serving_context(self, start: StaticFrame) -> str:
        """The context of the nearest caller that serves someone."""
        seen: set[CodeScope] = {start.scope}
        pending = deque([start])
        while pending:
            for edge in self._graph.callers.get(pending.popleft().scope.general(), ()):
                if edge.frame.scope not in seen:
                    seen.add(edge.frame.scope)
                    context = self._context(edge.frame)
                    if context is None:
                        pending.append(edge.frame)
                    elif context not in UNHURRIED_CONTEXTS:
                        return context
        return "unknown"
