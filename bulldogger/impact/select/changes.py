"""Say what an edit changed, and start following each change.

An edit is *wide*, and selects every test that touched the module, unless all its parts come under
the narrow rules that docs/selection.md lists. Either way each part is also followed by itself,
since it may reach tests that never touched the module.
"""

import collections

from bulldogger.impact import nodes
from bulldogger.impact.nodes import Change, Node
from bulldogger.impact.outline import build, mentions, state_writers
from bulldogger.impact.outline.build import FunctionOutline, Outline, Statement
from bulldogger.impact.select.diff import EMPTY, Diff, Edit
from bulldogger.impact.select.order import moves_between
from bulldogger.impact.select.propagate import NAMESPACE, UNIMPORTABLE, WIDE, Propagation

_ENVIRON = f"{mentions.IMPORTS}os.environ"


def follow_changes(diff: Diff, propagation: Propagation) -> list[Change]:
    follower = _Follower(propagation)
    for change in diff.inputs:
        follower.start(change.node, change.how)
    for edit in diff.edits:
        follower.edited(edit)
    for path in diff.added:
        follower.added(path)
    propagation.finish()
    return sorted(set(follower.changes))


class _Follower:
    def __init__(self, propagation: Propagation) -> None:
        self._propagation = propagation
        self._index = propagation.index
        self._replayed: set[str] = set()
        self.changes: list[Change] = []

    def start(self, node: Node, how: str) -> None:
        self.changes.append(Change(node, how))
        self._propagation.reach(node, how)

    def edited(self, edit: Edit) -> None:
        before = len(self.changes)
        source = Node(nodes.SOURCE, edit.path)
        if edit.old is None or edit.new is None or edit.is_removed:
            how = "removed" if edit.is_removed else "edited" if edit.new else "unparsable"
            self.start(source, how)
            self._propagation.reach(Node(UNIMPORTABLE, edit.path), "is", source)
            self._propagation.reach(Node(NAMESPACE, edit.path), "is in", source)
            before += 1
        old, new = edit.old or EMPTY, edit.new or EMPTY
        self._functions(edit.path, old, new)
        self._statements(edit.path, old, new)
        self._order(edit.path, old, new)
        if edit.old is None or edit.new is None or edit.is_removed:
            del self.changes[before:]  # The file stands for all that is in it.
        elif len(self.changes) > before:
            self._propagation.reach(source, "holds", self.changes[before].node)
        if new.warns:
            self._propagation.reach(source, "compiles with a warning")
            self._propagation.reach(Node(nodes.IMPORT, edit.path), "runs", source)

    def added(self, path: str) -> None:
        """It matters to those who import its name, to pytest if it is a conftest.py, or not yet."""
        source = Node(nodes.SOURCE, path)
        self.start(source, "added")
        self._propagation.reach(Node(NAMESPACE, path), "is in", source)
        for name in sorted(
            {*path.split("/")[:-1]} - self._index.folders | {mentions.module_name(path)}
        ):
            self._propagation.reach_word(nodes.WANTED, name, source)
        if path.rpartition("/")[2] == "conftest.py":
            self._statements(path, EMPTY, self._index.outline(path))
        elif importers := self._index.importers(path):
            self._propagation.reach_all(importers, "imports", source)
            self._replay(path, source)
        if path.endswith("__init__.py"):
            self._propagation.reach(Node(nodes.RUNNER_NAMES, path), "are in", source)

    def _functions(self, path: str, old: Outline, new: Outline) -> None:
        for name in sorted(old.functions.keys() | new.functions.keys()):
            was, now = old.functions.get(name), new.functions.get(name)
            if was and now and was[:2] == now[:2]:
                continue
            node = Node(nodes.FUNCTION, path, name)
            self.start(node, _how(was, now))
            self._writes(node, [each for each in (was, now) if each])
            self._dropped_imports(node, was.words if was else "", now.words if now else "")
            if was and now and was.docstring != now.docstring:
                self._docstring(node)
            if was and now and was.is_generator != now.is_generator:
                self._propagation.reach(Node(nodes.NAME, path, name), "is another kind of", node)

    def _writes(self, function: Node, versions: list[FunctionOutline]) -> None:
        """What it leaves for later tests, as far as its source shows."""
        propagation = self._propagation
        for target in sorted({target for each in versions for target in each.writes}):
            if target.startswith(_ENVIRON):
                words = {word for each in versions for word in each.words.split()}
                propagation.reach_all(self._index.variables_named_in(words), "is set by", function)
            elif not propagation.state.is_librarys_state(target):
                propagation.alter(function, target)
            elif sum(target in each.writes for each in versions) == 1:
                propagation.reach(nodes.WHOLE_PROCESS, "may be changed by", function)

    def _dropped_imports(self, cause: Node, before: str, after: str) -> None:
        """`import a.b` gives `a` its `b` everywhere, also for code that imports only `a`."""
        for word in sorted(set(before.split()) - set(after.split())):
            package, _, name = word[2:].partition(".")
            if word[0] == mentions.IMPORTS and package and name:
                for user in self._index.marked(package, name):
                    if not self._index.mentions_in(user.path, word[2:]):
                        self._propagation.reach(user, "relies on an import in", cause)

    def _docstring(self, function: Node) -> None:
        """It is read through the function's name, its module's, or a table's that holds it."""
        index = self._index
        holders = [s for user in index.users_of(function) for s in index.statements(user)]
        tables = [name for each in holders for name in each.binds]
        for name in [function.name, mentions.module_name(function.path), *tables]:
            readers = index.marked(mentions.DOCSTRING, name.rpartition(".")[2])
            self._propagation.reach_all(readers, "reads the docstring of", function)

    def _order(self, path: str, old: Outline, new: Outline) -> None:
        propagation, moves = self._propagation, moves_between(old, new)
        for statement in moves.inert + moves.other:
            name = Node(nodes.NAME, path, _names_of(statement)[0])
            node = Node(nodes.STATEMENT, path, statement.digest)
            self.start(name, "moved")
            propagation.reach(node, "sets", name)
            propagation.reach(Node(nodes.IMPORT, path), "runs", name)
            if not statement.is_inert:
                propagation.reach(Node(WIDE, path), "holds", name)
                for imported in self._index.imported_by(statement):
                    self._replay(imported, name)
        if moves.any_at_all:  # Whoever is given the whole module can see any order.
            source = Node(nodes.SOURCE, path)
            propagation.reach(source, "is in another order")
            propagation.reach(Node(NAMESPACE, path), "is in", source)

    def _statements(self, path: str, old: Outline, new: Outline) -> None:
        kept = {statement.digest for statement in new.statements}
        decorated = _decorated(old) & _decorated(new)
        old_names, new_names = old.bound(), new.bound()
        for statement in _only_in(old, new) + _only_in(new, old):
            node = Node(nodes.STATEMENT, path, statement.digest)
            cause = None
            for name in _names_of(statement):
                how = _how(name in old_names, name in new_names) if statement.binds else "edited"
                is_def = statement.form == build.DEF
                self.changes.append(
                    Change(Node(nodes.FUNCTION if is_def else nodes.NAME, path, name), how)
                )
                self._propagation.reach(cause := Node(nodes.NAME, path, name), how)
                if how != "edited":
                    self._added_or_removed(cause, how, statement, new)
            self._propagation.touch(node, "sets", cause)
            if not self._is_narrow(path, statement):
                self._propagation.reach(Node(WIDE, path), "holds", node)
            if (*statement.binds, statement.decorators) not in decorated:
                self._registers(node, statement)
            self._propagation.affect(node, statement)
            self._beyond_its_names(node, statement, is_gone=statement.digest not in kept)

    def _is_narrow(self, path: str, statement: Statement) -> bool:
        """It only sets names. A library that nothing else imports may do anything as it loads."""
        if statement.form != build.IMPORT or statement.is_inert:
            return statement.only_binds
        index = self._index
        imported = [word[2:] for word in statement.words.split() if word[0] == mentions.IMPORTS]
        return bool(index.imported_by(statement)) or all(
            any(user.path != path for user in index.marked(mentions.IMPORTS, name))
            for name in imported
        )

    def _added_or_removed(self, name: Node, how: str, statement: Statement, new: Outline) -> None:
        owner, _, member = name.name.rpartition(".")
        if owner and member.startswith("test") and owner not in new.tests:  # In a mixin.
            self._propagation.reach(Node(nodes.NAME, name.path, owner), "is a class with", name)
        if how == "removed" and not owner:
            module = mentions.module_name(name.path)
            for user in self._index.marked(module, member):
                if user.kind == nodes.STATEMENT:
                    self._propagation.reach(Node(UNIMPORTABLE, user.path), "needs", name)
        if statement.form == build.CLASS and name.name not in new.tests:
            self._new_class(name, statement)
            self._propagation.reshape(name, statement)

    def _beyond_its_names(self, node: Node, statement: Statement, *, is_gone: bool) -> None:
        propagation, index = self._propagation, self._index
        if statement.binds == ["__all__"]:
            for star in index.marked(mentions.STAR, mentions.module_name(node.path)):
                propagation.reach(Node(UNIMPORTABLE, star.path), "takes the names in", node)
        if statement.form == build.IMPORT:
            if f"{mentions.IMPORTS}:__future__" in statement.words.split():
                names = sorted(index.outline(node.path).bound())
                compiled = (Node(nodes.NAME, node.path, name) for name in names)
                propagation.reach_all(compiled, "is compiled under", node)
            if is_gone:
                self._dropped_imports(node, statement.words, "")
            else:
                propagation.reach(Node(nodes.IMPORT, node.path), "runs", node)
            named = index.mentions_in(node.path, statement.binds[0])
            if all(qualifier != mentions.GLOBAL for qualifier, _ in named):  # A fixture, perhaps.
                propagation.reach(Node(nodes.RUNNER_NAMES, node.path), "may include", node)
        for path in index.imported_by(statement):
            is_dropped = is_gone and not index.importers(path)
            if is_dropped or path not in index.sources:
                self._replay(path, node)

    def _registers(self, node: Node, statement: Statement) -> None:
        """A new statement may call a state writer, or hand its function to a registry."""
        propagation = self._propagation
        if statement.form in (build.LITERAL, build.IMPORT) or not statement.words:
            return
        named = {word.partition(":")[2] for word in statement.words.split()}
        for function, kind in propagation.writers.items():
            if kind == state_writers.SHARED and not named.isdisjoint(_called_as(function.name)):
                propagation.alter_writes(function, node)
        for decorator in statement.registrars:
            if not propagation.alter(node, decorator):
                propagation.reach(Node(nodes.EFFECTS, node.path), "may come from", node)

    def _new_class(self, cause: Node, statement: Statement) -> None:
        if statement.has_base:
            self._propagation.reach_all(self._index.subclass_finders(statement), "may find", cause)
            for function, kind in self._propagation.writers.items():
                if kind == state_writers.SUBCLASSING:
                    self._propagation.alter_writes(function, cause)

    def _replay(self, path: str, cause: Node) -> None:
        """The file is now imported and was not, or the reverse. Only its side effects matter."""
        if path in self._replayed:
            return
        self._replayed.add(path)
        found = self._index.outline(path)
        for statement in found.statements:
            node = Node(nodes.STATEMENT, path, statement.digest)
            self._propagation.touch(node, "is imported by", cause)
            self._propagation.side_effects(node, statement)
            self._registers(node, statement)
            if statement.form == build.CLASS and statement.binds[0] not in found.tests:
                self._new_class(node, statement)
            for imported in self._index.imported_by(statement):
                if imported not in self._index.sources:
                    self._replay(imported, node)


def _names_of(statement: Statement) -> list[str]:
    return statement.binds or [f"<line {statement.lines[0]}>"]


def _how(was: object, now: object) -> str:
    return "edited" if was and now else "added" if now else "removed"


def _called_as(qualname: str) -> list[str]:
    """The names by which a function is reached: its own, its class's, or its maker's."""
    parts = qualname.split(".")
    return parts[:1] if parts[-1] == "__init__" or "<locals>" in parts else parts[-1:]


def _decorated(found: Outline) -> set[tuple[str, ...]]:
    return {(*each.binds, each.decorators) for each in found.statements if each.decorators}


def _only_in(first: Outline, second: Outline) -> list[Statement]:
    spare = collections.Counter(statement.digest for statement in second.statements)
    found = []
    for statement in first.statements:
        spare[statement.digest] -= 1
        if spare[statement.digest] < 0:
            found.append(statement)
    return found
