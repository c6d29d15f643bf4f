"""Plain questions about the last recorded run, for those who look for the cause of a failure."""

import contextlib
from collections.abc import Iterator

from bulldogger.impact import nodes, store
from bulldogger.impact.graph import Graph
from bulldogger.impact.nodes import Change, Node
from bulldogger.impact.states import World
from bulldogger.impact.store import Store, StoredTest
from bulldogger.project import Project


class LastRun:
    """Tests go by `StoredTest`, whose `id` is redacted as in evidence files."""

    def __init__(self, opened: Store, world: World) -> None:
        self._store = opened
        self._graph = Graph(opened, world)
        self.started: float = opened.meta("last_run", 0.0)
        self.all_tests = list(opened.tests().values())  # With those that the run left out.
        self.tests = [test for test in self.all_tests if test.ran_at == self.started]

    def held_by(self, test: StoredTest) -> set[Node]:
        """What the test ran and read itself: `FUNCTION` and `FILE` nodes, among others. Quick."""
        return self._graph.held_by(test.key)

    def relied_on_by(self, test: StoredTest) -> set[Node]:
        """Also the `NAME` nodes that those mention, and what ran once on their behalf.

        The first call reads every outline.
        """
        return self._graph.closure(self.held_by(test))

    def changed_since_pass(self, test: StoredTest) -> list[Change] | None:
        """All changes to the project that runs have seen since; None if it has never passed."""
        if test.passed_at is None:
            return None
        query = "SELECT kind, path, name, how FROM changes WHERE at > ? ORDER BY path, name"
        rows = self._store.execute(query, (test.passed_at,))
        return [Change(nodes.Node(*row[:3]), row[3]) for row in rows]


@contextlib.contextmanager
def last_run(project: Project, output: str) -> Iterator[LastRun]:
    """Raises `store.Unusable` when there is no recording to ask."""
    with store.reading(output) as opened:
        yield LastRun(opened, World(project, output, {}))
