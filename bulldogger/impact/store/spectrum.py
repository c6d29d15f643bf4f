"""Which tests ran what, and what changed: the facts by which suspects are ranked.

Nodes go by their numbers in the store, since a large suite holds millions of them.
"""

import contextlib
import functools
from collections.abc import Iterator

from bulldogger.base.errors import UserError
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.outline.build import FunctionOutline
from bulldogger.impact.select.diff import Diff, diff_from_baseline
from bulldogger.impact.select.name_index import NameIndex
from bulldogger.impact.select.present import Present
from bulldogger.impact.store import database
from bulldogger.impact.store.database import Database, StoredTest, served_by, unpack
from bulldogger.project.layout import Project

_IN_FILES = (nodes.FUNCTION, nodes.NAME, nodes.SOURCE, nodes.FILE)


class Spectrum:
    def __init__(self, opened: Database, present: Present) -> None:
        self._store = opened
        self._present = present
        self._index = NameIndex(opened, present, Diff())
        self._serves = opened.serves()
        self._needs = dict(opened.needs())
        self.nodes = opened.all_nodes()
        self.tests = [test for test in opened.tests().values() if test.key in self._needs]

    def ran_for(self, test: StoredTest) -> set[int]:
        """What it ran and read, itself or through fixtures and caches."""
        found = set(unpack(self._needs[test.key]))
        waiting = list(found & self._serves.keys())
        for consumer in waiting:
            fresh = set(self._serves[consumer]) - found
            found |= fresh
            waiting += fresh & self._serves.keys()
        return found

    def carriers_of(self, node: Node) -> set[int] | None:
        """A test that holds any of these relies on the node. None if every test does."""
        found = {node}
        waiting = [node]
        for each in waiting:
            users = self._users_of(each)
            if users is None:
                return None
            waiting += users - found
            found |= users
        return {number for each in found if (number := self._store.number(each))}

    def changed_since(self, moment: float) -> list[Node]:
        query = "SELECT kind, path, name FROM changes WHERE at > ?"
        return [Node(*row) for row in self._store.execute(query, (moment,))]

    def how_changed(self, node: Node) -> str | None:
        query = "SELECT how FROM changes WHERE kind = ? AND path = ? AND name = ?"
        return next((how for (how,) in self._store.execute(query, node)), None)

    def unrecorded(self) -> list[Node]:
        """What has changed in the project's files since the last run that was recorded."""
        changed = self._changes_in(diff_from_baseline(self._store, self._present))
        return [node for node in changed if node.kind in _IN_FILES]

    def uncommitted(self) -> list[Node]:
        """What differs from git's HEAD."""
        from bulldogger.impact.select.git_diff import add_changes_since  # Slow, and seldom needed.

        diff = Diff()
        try:
            add_changes_since("HEAD", diff, self._store, self._present)
        except UserError:
            return []
        return self._changes_in(diff)

    def ran_once(self) -> set[int]:
        """All that ran for imports, fixtures and caches."""
        return {number for needs in self._serves.values() for number in needs}

    def outline_of(self, function: Node) -> FunctionOutline | None:
        return self._index.outline(function.path).functions.get(function.name)

    def line_of(self, node: Node) -> int | None:
        """Where it is defined; for a nested function, where the outermost one is."""
        name = node.name.partition(".<locals>")[0]
        statements = self._index.outline(node.path).statements
        return next((each.lines[0] for each in reversed(statements) if name in each.binds), None)

    def _changes_in(self, diff: Diff) -> list[Node]:
        from bulldogger.impact.select.changes import follow_changes  # Slow, and seldom needed.
        from bulldogger.impact.select.propagate import Propagation

        propagation = Propagation(NameIndex(self._store, self._present, diff))
        return [change.node for change in follow_changes(diff, propagation)]

    def _users_of(self, node: Node) -> set[Node] | None:
        if node.kind in (nodes.PROCESS, nodes.PACKAGES, nodes.PACKAGE, nodes.INTERPRETER):
            return None
        users = {self.nodes[each] for each in self._served.get(self._store.number(node) or 0, ())}
        if node.kind == nodes.NAME:
            users.update(self._index.users_of(node))
        elif node.kind == nodes.STATEMENT:
            names = [name for each in self._index.statements(node) for name in each.binds]
            if not names:  # It runs for its effect.
                return None
            users.update(Node(nodes.NAME, node.path, name) for name in names)
        return users

    @functools.cached_property
    def _served(self) -> dict[int, list[int]]:
        return served_by(self._serves)


@contextlib.contextmanager
def open_spectrum(project: Project, output: str) -> Iterator[Spectrum]:
    """Raises `database.Unusable` when there is no recording to ask."""
    with database.reading(output) as opened:
        yield Spectrum(opened, Present(project, output, {}))
