"""Join the journals of a run's processes into one account of it."""

import collections
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.record import journal
from bulldogger.impact.record.journal import Record
from bulldogger.impact.record.leftovers import Leftover


class TestRun(NamedTuple):
    key: str
    id: str
    file: str
    name: str
    outcome: str
    durations: list[float]  # Of each attempt. All but the last have failed.
    worker: int
    position: int  # Among that worker's tests.
    needs: list[int]  # Positions in `MergedRun.nodes`; in a journal, its numbers.


class Collected(NamedTuple):
    key: str
    id: str
    file: str
    name: str
    is_skipped: bool


@dataclass
class MergedRun:
    started: float
    nodes: list[Node] = field(default_factory=list)
    tests: dict[str, TestRun] = field(default_factory=dict)
    # By worker and position, since a forked worker's journal repeats its parent's.
    in_order: dict[tuple[int, int], TestRun] = field(default_factory=dict)
    collected: dict[str, Collected] = field(default_factory=dict)
    serves: dict[int, set[int]] = field(default_factory=lambda: collections.defaultdict(set))
    left: dict[int, set[Leftover]] = field(default_factory=lambda: collections.defaultdict(set))
    short_lived: dict[int, bool] = field(default_factory=dict)
    failed_fixtures: set[int] = field(default_factory=set)
    unloadable: set[str] = field(default_factory=set)
    late: set[str] = field(default_factory=set)
    outlines: dict[tuple[str, str], bytes] = field(default_factory=dict)
    is_interrupted: bool = False
    is_faulty: bool = False
    _positions: dict[Node, int] = field(default_factory=dict)

    def position(self, node: Node) -> int:
        if node not in self._positions:
            self._positions[node] = len(self.nodes)
            self.nodes.append(node)
        return self._positions[node]

    def found(self) -> list[Collected | TestRun]:
        """Some runners do not say what they have collected."""
        return [*self.collected.values(), *self.tests.values()]

    def take(self, records: Iterable[Record]) -> None:
        """Add one process's journal."""
        at: dict[int, int] = {}
        for kind, *fields in records:
            if kind == journal.NODE:
                at[fields[0]] = self.position(Node(*fields[1:]))
            elif kind == journal.SERVES:
                self.serves[at[fields[0]]].update(map(at.__getitem__, fields[1]))
            elif kind == journal.TEST:
                test = TestRun(*fields)
                self._add_test(test._replace(needs=list(map(at.__getitem__, test.needs))))
            elif kind == journal.COLLECTED:
                self.collected[fields[0]] = Collected(*fields)
            elif kind == journal.SHORT_LIVED:
                writer = at[fields[0]]
                self.short_lived[writer] = fields[1] and self.short_lived.get(writer, True)
            elif kind == journal.LEFT:
                self.left[at[fields[0]]].update(map(Leftover._make, fields[1]))
            elif kind == journal.OUTLINE:
                self.outlines[fields[0], fields[1]] = fields[2]
            elif kind == journal.LATE:
                self.late.add(fields[0])
            elif kind == journal.FAILED:
                self.failed_fixtures.add(at[fields[0]])
            elif kind == journal.UNLOADABLE:
                self.unloadable.add(fields[0])
            elif kind == journal.FAULT:
                self.is_faulty = True

    def take_children(self) -> None:
        """Put each child's nodes in the place of the node that stands for the child."""
        stands_for: dict[int, set[int]] = {}
        children = [(at, node) for at, node in enumerate(self.nodes) if node.kind == nodes.CHILD]
        for at, child in children:
            if child.path:
                told = journal.read_records(child.path)
                stands_for[at] = {self.position(Node(*fields)) for fields in told}
        for at, child in children:
            if not child.path:  # All the children of one scope.
                members = self.serves.pop(at, ())
                stands_for[at] = {n for each in members for n in stands_for.get(each, [each])}
        if stands_for:
            for needs in self.serves.values():
                needs.update(*[stands_for[at] for at in needs & stands_for.keys()])
            for test in self.tests.values():
                test.needs.extend(
                    n for at in stands_for.keys() & test.needs for n in stands_for[at]
                )

    def _add_test(self, test: TestRun) -> None:
        self.in_order[test.worker, test.position] = test
        if test.outcome == "interrupted":
            self.is_interrupted = True
        elif (twin := self.tests.get(test.key)) is None:
            self.tests[test.key] = test
        else:  # Two tests with one id are selected together.
            outcome = twin.outcome if twin.outcome == "failed" else test.outcome
            self.tests[test.key] = test._replace(outcome=outcome, needs=twin.needs + test.needs)
