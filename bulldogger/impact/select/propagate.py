"""Follow changes to everything that relies on them, and remember the way back.

A recording shows the functions that a test ran, but not the names that they read:

    RATE = 2                     # Edited. No test ran this line.
    FEE = RATE * 10              # It mentions RATE, and binds FEE.
    def total(): return FEE      # It mentions FEE, and test_total ran it.

So we go from a name to the code that mentions it, from a statement to the names that it binds or
alters, and from what ran once to what it served, until nothing new is found.

A node is *touched* when the tests that hold it must run, and *reached* when, besides, whatever
relies on it is affected too.
"""

import collections
import functools
import itertools
from collections.abc import Iterable, Iterator

from bulldogger.impact import nodes
from bulldogger.impact.nodes import Chain, Node, Reason
from bulldogger.impact.outline import build, mentions, state_writers
from bulldogger.impact.outline.build import Statement
from bulldogger.impact.select.name_index import ANNOTATIONS, NameIndex
from bulldogger.impact.select.state_names import StateNames
from bulldogger.impact.store.database import served_by

# Steps on the way, which no test holds.
UNIMPORTABLE = "module"  # Importing the file may fail.
NAMESPACE = "namespace"  # Some name in the file.
WIDE = "wide"  # Anything in the file.
SHAPE = "shape"  # Of a class: all but its methods.

_SET_BY = "is set by"


class Propagation:
    def __init__(self, index: NameIndex) -> None:
        self._store = index.store
        self.index = index
        self.state = StateNames(index)
        self.touched: dict[Node, tuple[str, Node | None]] = {}  # Why, and because of what.
        self._reached: set[Node] = set()
        self._altered: set[Node] = set()
        self._refilled: set[Node] = set()
        self._widened: set[Node] = set()
        self._waiting: collections.deque[Node] = collections.deque()
        self._labels: dict[Node, Node] = {}

    def touch(self, node: Node, why: str, cause: Node | None = None) -> None:
        self.touched.setdefault(node, (why, cause))

    def reach(self, node: Node, why: str, cause: Node | None = None) -> None:
        if node not in self._reached:
            self._reached.add(node)
            self.touch(node, why, cause)
            self._waiting.append(node)

    def finish(self) -> None:
        follow = {
            nodes.FUNCTION: self._follow_function,
            nodes.NAME: self._follow_name,
            nodes.STATEMENT: self._follow_statement,
            nodes.IMPORT: self._follow_import,
            nodes.EFFECTS: self._follow_effects,
            UNIMPORTABLE: self._follow_unimportable,
            NAMESPACE: self._follow_namespace,
            SHAPE: self._follow_shape,
            ANNOTATIONS: self._follow_annotations,
            nodes.FILE: self._follow_file,
            nodes.PACKAGE: self._follow_package,
        }
        while self._waiting and nodes.WHOLE_PROCESS not in self.touched:
            node = self._waiting.popleft()
            self._follow_run_once(node)
            if node.kind in follow:
                follow[node.kind](node)
        if nodes.WHOLE_PROCESS not in self.touched:
            for wide in [node for node in self.touched if node.kind == WIDE]:
                self._touch_users_of_module(wide)

    def chain(self, node: Node | None) -> Chain:
        steps = []
        while node is not None:
            why, cause = self.touched[node]
            steps.append(Reason(self._label(node), why))
            node = cause
        return tuple(steps)

    def is_served(self, number: int) -> bool:
        return bool(self._consumers(number))

    def affect(self, node: Node, statement: Statement) -> None:
        """What follows from a statement that now does something else, or is there no more."""
        self._labels[node] = _label_of(node.path, statement)
        for name in statement.binds:
            if name == "*":
                self.reach(Node(UNIMPORTABLE, node.path), "takes all names in", node)
            else:
                self.reach(Node(nodes.NAME, node.path, name), _SET_BY, node)
                shaped = name if statement.form == build.CLASS else name.rpartition(".")[0]
                if shaped and (statement.form != build.DEF or statement.registrars):
                    self.reach(Node(SHAPE, node.path, shaped), _SET_BY, node)
        self.side_effects(node, statement)
        # An import of a name is no likelier to fail because the name has another value.
        if statement.may_raise and statement.form != build.IMPORT and self._statements(node):
            self.reach(Node(nodes.IMPORT, node.path), "runs", node)
        if statement.for_runner and not any("." in name for name in statement.binds):
            self._tell_runner(node, statement)

    def reshape(self, cause: Node, header: Statement) -> None:
        """A library that makes a class may keep it: an ORM has all its models behind their base."""
        self.reach_word(nodes.CLASSES_OF, mentions.module_name(cause.path), cause)
        ancestors = self.state.ancestors_in_a_library(cause.path, header, set())
        if ancestors is not None:
            self.reach(Node(WIDE, cause.path), "holds", cause)
            for name in ancestors:
                self._alter_name(name, cause)

    def side_effects(self, node: Node, statement: Statement) -> None:
        for target in statement.alters:
            if not self.alter(node, target):
                self.reach(Node(nodes.EFFECTS, node.path), "come from", node)
        self._alter_handled(node, statement)
        for decorator in statement.registrars:  # As `app` is altered by `@app.route`.
            self.alter(node, f"{decorator}.{state_writers.CALL}")
            # A library that keeps a class may read it with none of the project's code running.
            if statement.form == build.CLASS and self.state.is_from_a_library(decorator):
                tests = self.index.outline(node.path).tests
                if statement.binds[0] not in tests:
                    self.reach(Node(nodes.EFFECTS, node.path), "may come from", node)
        number = self._store.number(node)
        for needed in self._serves.get(number, ()) if number else ():
            if (writer := self._shared_writers.get(needed)) is not None:
                self._refill(writer, node)

    def alter_writes(self, function: Node, cause: Node) -> None:
        found = self.index.outline(function.path).functions.get(function.name)
        for target in found.writes if found else ():
            self.alter(cause, target, function.path)

    def alter(self, cause: Node, target: str, path: str | None = None) -> bool:
        """Something changes that dotted name in place. False if it is no state of the project's."""
        altered = self.state.names_at(target, path or cause.path)
        for name in altered:
            self._alter_name(name, cause)
        return bool(altered)

    def _alter_name(self, name: Node, cause: Node) -> None:
        """It may be part of the object that it came from, as a subcommand is of its parser."""
        self.reach(name, "is altered by", cause)
        if name not in self._altered:
            self._altered.add(name)
            for statement in self.index.definitions(name):
                self._alter_handled(name, statement)
                for decorator in statement.registrars:
                    self.alter(name, f"{decorator}.{state_writers.CALL}")

    def _alter_handled(self, cause: Node, statement: Statement) -> None:
        """`users = Table("users", metadata)` sets one name, and alters another."""
        for target in statement.handles:
            for name in self.state.names_at(target, cause.path):
                if any(each.makes_object for each in self.index.definitions(name)):
                    self._alter_name(name, cause)

    def _refill(self, writer: Node, statement: Node) -> None:
        """The statement may now register something else. That matters to those who look in the
        registry, and not to all the others who register."""
        if writer.name.endswith(state_writers.RUNS_ON_A_MISS):  # It would fill any gap the same.
            return
        found = self.index.outline(writer.path).functions.get(writer.name)
        for target in found.writes if found else ():
            if self.state.is_librarys_state(target):
                self.reach(Node(nodes.EFFECTS, statement.path), "come from", statement)
            for name in self.state.names_at(target, writer.path):
                self.touch(name, "is filled by", statement)
                if name not in self._refilled:
                    self._refilled.add(name)
                    self._follow_name(name, spared=writer)

    def reach_all(self, affected: Iterable[Node], why: str, cause: Node) -> None:
        for node in affected:
            self.reach(node, why, cause)

    def reach_word(self, qualifier: str, name: str, cause: Node) -> None:
        self.reach(nodes.word(qualifier, name), "may be", cause)

    def _tell_runner(self, node: Node, statement: Statement) -> None:
        names = Node(nodes.RUNNER_NAMES, node.path)
        self.reach(names, "include", node)
        is_hook = any(name.startswith("pytest_") for name in statement.binds)
        in_plugin = self._store.number(names) is None and ":fixture" in statement.words
        is_local = statement.binds == ["pytest_generate_tests"] and self._store.number(names)
        if (is_hook and not is_local) or (in_plugin and node.path in self.index.sources):
            self.reach(nodes.WHOLE_PROCESS, "is set up by", node)

    def _follow_run_once(self, node: Node) -> None:
        self.reach_all(self._users_of_what_ran_once(node), "ran once, and relied on", node)

    def _users_of_what_ran_once(self, node: Node) -> Iterable[Node]:
        number = self._store.number(node)
        return map(self._store.node, self._consumers(number) if number else ())

    def _follow_function(self, node: Node) -> None:
        function = self.index.outline(node.path).functions.get(node.name)
        if function is not None and function.writer is not None:
            self.alter_writes(node, node)
            if (
                function.writer == state_writers.CACHED
            ):  # A caller that hits the cache does not run it.
                self._follow_mentions(node, "calls the cached")

    def _follow_statement(self, node: Node) -> None:
        for statement in self._statements(node):
            self.affect(node, statement)

    def _follow_name(self, node: Node, spared: Node | None = None) -> None:
        path, found = node.path, self.index.outline(node.path)
        owner, _, member = node.name.rpartition(".")
        # A member is matched by its bare name. That is too blunt for one whose own line is as it
        # was, so there we go by its class alone.
        model = f"{mentions.module_name(path)}.{owner}"
        is_model = self._store.number(nodes.word(nodes.MODEL, model))
        if not owner or is_model or self.touched[node][0] != _SET_BY:
            self._follow_mentions(node, "mentions", spared)
        self.reach(Node(nodes.FUNCTION, path, node.name), "is bound to", node)
        inside = [name for name in found.functions if name.startswith(node.name + ".")]
        self.reach_all((Node(nodes.FUNCTION, path, name) for name in inside), "is part of", node)
        if is_model:  # A change to its fields goes on through its shape.
            self.reach_word(nodes.INSTANCE_OF, model, node)
            return
        if owner:
            # A library or a metaclass may read a member that no code of the project names.
            is_a_test = member.startswith("test") and (
                node.name in found.functions or not self.index.binds(node)
            )
            if not (is_a_test or spared):
                self.reach(Node(nodes.NAME, path, owner), "is a class with", node)
            return
        self.reach(Node(NAMESPACE, path), "holds", node)
        for star in self.index.marked(mentions.STAR, mentions.module_name(path)):
            self.reach(Node(nodes.NAME, star.path, member), "comes by `import *` from", node)
        for qualifier, definition in self.index.mentions_in(path, member):
            for statement in self._statements(definition) if qualifier == mentions.DEFINES else ():
                if statement.form == build.CLASS:
                    self.touch(definition, "defines", node)
                    self.side_effects(definition, statement)
                    if statement.binds[0] not in found.tests:
                        self.reach_all(self.index.subclass_finders(statement), "may find", node)

    def _follow_mentions(self, node: Node, why: str, spared: Node | None = None) -> None:
        name = node.name.rpartition(".")[2]
        self.reach_word(mentions.ANYWHERE, name, node)
        self.reach_all((user for user in self.index.users_of(node) if user != spared), why, node)

    def _follow_namespace(self, node: Node) -> None:
        module = mentions.module_name(node.path)
        self.reach_word(mentions.AS_VALUE, module, node)
        for name in (module, mentions.string_name(module), mentions.ANY_MODULE):
            self.reach_all(self.index.marked(mentions.AS_VALUE, name), "uses all of", node)

    def _touch_users_of_module(self, wide: Node) -> None:
        """What is known to have changed has been followed by now. This adds no more than users."""
        found = self.index.outline(wide.path)
        todo = [(Node(nodes.FUNCTION, wide.path, name), wide) for name in found.functions]
        names = sorted(name for name in found.bound() if "." not in name)
        todo += [(Node(nodes.NAME, wide.path, name), wide) for name in names]
        todo.append((Node(nodes.IMPORT, wide.path), wide))
        for node, cause in todo:
            if node not in self._widened and node != nodes.WHOLE_PROCESS:
                self._widened.add(node)
                self.touch(node, "is in" if cause is wide else "relies on", cause)
                todo += [(user, node) for user in self._users_of(node)]

    def _users_of(self, node: Node) -> Iterator[Node]:
        yield from self._users_of_what_ran_once(node)
        if node.kind == nodes.NAME:
            yield from (user for user in self.index.users_of(node) if user.kind != ANNOTATIONS)
        for name in (name for statement in self._statements(node) for name in statement.binds):
            if name.rpartition(".")[2].startswith("test"):  # No other test uses it.
                yield Node(nodes.FUNCTION, node.path, name)
            else:
                yield Node(nodes.NAME, node.path, name.partition(".")[0])

    def _follow_shape(self, node: Node) -> None:
        if node.name not in self.index.outline(node.path).tests:
            self.reach(name := node._replace(kind=nodes.NAME), "is", node)
            for header in self.index.definitions(name):
                self.reshape(node, header)

    def _follow_annotations(self, node: Node) -> None:
        """They are read by a wrapper of the function, or by someone who was handed it."""
        self.touch(function := node._replace(kind=nodes.FUNCTION), "has", node)
        self.reach_all(self._users_of_what_ran_once(function), "ran once, and relied on", node)
        name = node.name.removesuffix(".__init__").removesuffix(".__call__")
        handlers = set(self.index.marked(mentions.HANDED, name.rpartition(".")[2]))
        users = self.index.users_of(Node(nodes.NAME, node.path, name)) if handlers else ()
        readers = (user for user in users if user in handlers and user.kind != ANNOTATIONS)
        self.reach_all(readers, "may read", node)

    def _follow_file(self, node: Node) -> None:
        """C code may open a file by its name, as SQLite does for ATTACH."""
        name = mentions.string_name(node.path.rpartition("/")[2])
        for namer in self.index.marked(mentions.FILE_NAME, name) if node.name else ():
            names = [name for each in self._statements(namer) for name in each.binds]
            users = (self.index.users_of(Node(nodes.NAME, namer.path, name)) for name in names)
            for user in itertools.chain([namer], *users):
                if user.kind == nodes.FUNCTION:
                    self.reach(user, "names", node)

    def _follow_package(self, node: Node) -> None:
        """Only the first import of a package is on record, so the others are found in source."""
        index = self.index
        self.reach_all(index.packages_importing(node.name), "imports", node)
        for importer in index.marked(mentions.IMPORTS, node.name):
            self.reach(importer, "imports", node)
            if importer.kind == nodes.STATEMENT:
                self.reach(Node(nodes.IMPORT, importer.path), "runs", importer)
        by_name = index.marked(mentions.ANYWHERE, mentions.string_name(node.name))
        self.reach_all(by_name, "names", node)

    def _follow_import(self, node: Node) -> None:
        """If the runner imports the file, it reports a failure by itself. If a test does, only
        the first to try is on record, so all that may need the file must run."""
        source = self.index.sources.get(node.path)
        if source is not None and source.late:
            self.reach(Node(UNIMPORTABLE, node.path), "may fail at", node)

    def _follow_effects(self, node: Node) -> None:
        if node.path not in self.index.sources:  # We have not seen who loads it.
            self.reach(nodes.WHOLE_PROCESS, "may be changed by", node)

    def _follow_unimportable(self, node: Node) -> None:
        for each in self._store.nodes_at(node.path):
            if each.kind != nodes.EFFECTS:
                self.touch(each, "is in", node)
        for importer in self.index.importers(node.path):
            if importer.kind == nodes.STATEMENT:
                self.reach(Node(UNIMPORTABLE, importer.path), "imports", node)
            else:
                self.reach(importer, "imports", node)
        for qualifier in (mentions.AS_VALUE, nodes.CLASSES_OF):
            self.reach_word(qualifier, mentions.module_name(node.path), node)

    def _statements(self, node: Node) -> list[Statement]:
        return self.index.statements(node) if node.kind == nodes.STATEMENT else []

    def _label(self, node: Node) -> Node:
        for statement in self._statements(node):
            return _label_of(node.path, statement)
        return self._labels.get(node, node)

    def _consumers(self, number: int) -> list[int]:
        return self._served_by.get(number, [])

    @functools.cached_property
    def _serves(self) -> dict[int, memoryview]:
        return self._store.serves()

    @functools.cached_property
    def _served_by(self) -> dict[int, list[int]]:
        return served_by(self._serves)

    @functools.cached_property
    def writers(self) -> dict[Node, str]:
        return {
            Node(nodes.FUNCTION, path, name): kind
            for (path, _), found in self._store.writers().items()
            for name, kind in found.items()
        }

    @functools.cached_property
    def _shared_writers(self) -> dict[int | None, Node]:
        shared = (state_writers.SHARED, state_writers.SUBCLASSING)
        return {self._store.number(n): n for n, kind in self.writers.items() if kind in shared}


def _label_of(path: str, statement: Statement) -> Node:
    """People know a statement by what it binds, or else by its line."""
    return Node(nodes.STATEMENT, path, ", ".join(statement.binds[:3]) or str(statement.lines[0]))
