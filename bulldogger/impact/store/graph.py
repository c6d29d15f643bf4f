"""The store as a graph: what each test holds, and what that relies on in turn."""

import collections
import functools
from collections.abc import Iterable
from typing import Any

from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.outline import build
from bulldogger.impact.select.diff import Diff
from bulldogger.impact.select.explain import matching, no_such_test
from bulldogger.impact.select.name_index import NameIndex
from bulldogger.impact.select.present import Present
from bulldogger.impact.select.reasons import noun
from bulldogger.impact.store.database import Database


class Graph:
    def __init__(self, store: Database, present: Present) -> None:
        self._store = store
        self._nodes = store.all_nodes()
        self._index = NameIndex(store, present, Diff())

    def held_by(self, key: str) -> set[Node]:
        """What the test with that key ran and read itself."""
        return set(map(self._nodes.__getitem__, self._store.needs_of(key)))

    @functools.cached_property
    def run_once(self) -> dict[Node, set[Node]]:
        """What ran once, such as a fixture or a statement -> what ran or was read for it."""
        return {
            self._nodes[consumer]: set(map(self._nodes.__getitem__, needs))
            for consumer, needs in self._store.serves().items()
        }

    @functools.cached_property
    def mentions(self) -> dict[Node, set[Node]]:
        """A function or statement -> the constants and classes that it may name."""
        found = collections.defaultdict(set)
        for name in self.setters:
            for user in self._index.users_of(name):
                found[user].add(name)
        return dict(found)

    @functools.cached_property
    def setters(self) -> dict[Node, set[Node]]:
        """A name that is no function -> the statements that bind it."""
        found = collections.defaultdict(set)
        for path in self._index.sources:
            for statement in self._index.outline(path).statements:
                for name in statement.binds if statement.form != build.DEF else ():
                    setter = Node(nodes.STATEMENT, path, statement.digest)
                    found[Node(nodes.NAME, path, name)].add(setter)
        return dict(found)

    def edges_from(self, node: Node) -> list[tuple[str, Node]]:
        kinds = {"ran_once": self.run_once, "mentions": self.mentions, "set_by": self.setters}
        return [(kind, to) for kind, edges in kinds.items() for to in sorted(edges.get(node, ()))]

    def closure(self, start: Iterable[Node]) -> set[Node]:
        found = set(start)
        waiting = list(found)
        for node in waiting:
            for edges in (self.run_once, self.mentions, self.setters):
                fresh = edges.get(node, set()) - found
                found |= fresh
                waiting += fresh
        return found

    def line_of(self, statement: Node) -> int | None:
        return next((each.lines[0] for each in self._index.statements(statement)), None)


def export(store: Database, present: Present, wanted: str | None) -> dict[str, Any]:
    """As docs/schemas/graph.schema.json has it: the tests, and all that they lead to."""
    graph = Graph(store, present)
    tests = sorted(store.tests().values(), key=lambda test: (test.id, test.key))
    if wanted is not None:
        ids = set(matching(wanted, {test.id for test in tests}))
        if not ids:
            raise no_such_test(wanted)
        tests = [test for test in tests if test.id in ids]
    held = [graph.held_by(test.key) for test in tests]
    others = sorted(graph.closure({nodes.WHOLE_PROCESS}.union(*held)))
    number = {node: position for position, node in enumerate(others, len(tests))}
    listed = [
        {"id": position, "kind": "test", "path": test.file, "name": test.id, "label": test.id}
        | {"outcome": test.outcome, "duration_s": round(test.duration, 6)}
        for position, test in enumerate(tests)
    ]
    for node in others:
        line = graph.line_of(node) if node.kind == nodes.STATEMENT else None
        label = noun(node._replace(name=str(line)) if line else node)
        listed.append({"id": number[node], **node._asdict(), "label": label})
    edges = [
        {"from": position, "to": number[node], "kind": "holds"}
        for position, needs in enumerate(held)
        for node in sorted({nodes.WHOLE_PROCESS, *needs})
    ]
    for node in others:
        edges += [
            {"from": number[node], "to": number[to], "kind": kind}
            for kind, to in graph.edges_from(node)
        ]
    return {"schema_version": 1, "nodes": listed, "edges": edges}
