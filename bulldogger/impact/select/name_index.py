"""Look up who mentions, defines or imports a name, reading as few outlines as possible."""

import collections
import functools
import os
import sys
from collections.abc import Sequence

from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.outline import mentions
from bulldogger.impact.outline.build import Outline, Statement
from bulldogger.impact.select.diff import EMPTY, Diff
from bulldogger.impact.select.present import Present
from bulldogger.impact.store.database import Database
from bulldogger.source.modules import stem_of

# A search reads all the store's names. After this many, an index of them is quicker.
_SEARCHES_BEFORE_INDEXING = 25

ANNOTATIONS = "annotations"  # The kind of node that mentions the names in a function's signature.


class NameIndex:
    """The loaded files as they are now: the store's outlines, with the edited ones replaced."""

    def __init__(self, store: Database, present: Present, diff: Diff) -> None:
        self.store = store
        self._present = present
        self.sources = store.sources()
        # A file that does not parse stands as it last did.
        self._outlines = {edit.path: edit.new or edit.old or EMPTY for edit in diff.edits}
        self._fresh_names = {path: each.names() for path, each in self._outlines.items()}
        self._statements: dict[Node, list[Statement]] = collections.defaultdict(list)
        self._definitions: dict[Node, list[Statement]] = collections.defaultdict(list)
        self._indexes: dict[str, dict[str, list[tuple[str, Node]]]] = {}
        self._mentions: dict[str, list[tuple[str, Node]]] = {}
        self._holders: dict[str, list[str]] = {}
        self._forwards: dict[str, bool] = {}
        self._is_indexed = False

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            found = self.store.outline(path)
            if found is None and path not in self.sources:
                found = self._present.outline(path)
            self._outlines[path] = found or EMPTY
        return self._outlines[path]

    def statements(self, node: Node) -> list[Statement]:
        self._index(node.path)
        return self._statements.get(node, [])

    def mentions(self, name: str) -> Sequence[tuple[str, Node]]:
        """Each qualifier with which the name is mentioned, and the function or statement."""
        if name not in self._mentions:
            files = self._files_with(name)
            self._mentions[name] = [each for file in files for each in self.mentions_in(file, name)]
        return self._mentions[name]

    def mentions_in(self, path: str, name: str) -> list[tuple[str, Node]]:
        return self._index(path).get(name, [])

    def marked(self, mark: str, name: str) -> list[Node]:
        return [node for qualifier, node in self.mentions(name) if qualifier == mark]

    def users_of(self, node: Node) -> list[Node]:
        """The functions and statements that may mention that name of a module or class."""
        owner, _, name = node.name.rpartition(".")
        users = self.marked(mentions.ANYWHERE, mentions.string_name(name))
        here = {qualifier for qualifier, _ in self.mentions_in(node.path, name)}
        is_only_imported = not owner and mentions.DEFINES not in here and self.binds(node)
        for qualifier, user in self.mentions(name):
            if qualifier == mentions.GLOBAL:
                matches = user.path == node.path and (not owner or self._is_member(user, owner))
            elif is_only_imported:  # Its origin answers for the uses that we cannot place.
                matches = qualifier == mentions.module_name(node.path)
            else:
                matches = self._may_stand_for(qualifier, None if owner else node.path)
            if matches:
                users.append(user)
        return users

    def binds(self, node: Node) -> bool:
        return bool(self.definitions(node))

    def definitions(self, name: Node) -> list[Statement]:
        self._index(name.path)
        return self._definitions.get(name, [])

    def _is_member(self, user: Node, owner: str) -> bool:
        names = [name for statement in self.statements(user) for name in statement.binds]
        names += [user.name] * (user.kind == ANNOTATIONS)
        return any(name.startswith(owner + ".") for name in names)

    def subclass_finders(self, header: Statement) -> list[Node]:
        """The code that may come upon that class through `__subclasses__`."""
        return [user for _, user in self.mentions("__subclasses__")] if header.has_base else []

    def importers(self, path: str) -> list[Node]:
        """The statements and functions that may import the file, going by its name."""
        return [
            node
            for name in self._import_names(path)
            for node in self.marked(mentions.IMPORTS, name)
        ]

    def packages_importing(self, name: str) -> list[Node]:
        """Of the installed packages that the tests have loaded."""
        imports_of = self._present.packages.imports_of
        loaded = self._inputs[nodes.PACKAGE]
        return [each for each in loaded if name in imports_of(each.path, each.name)]

    def variables_named_in(self, words: set[str]) -> list[Node]:
        """Of the environment's, those that tests have read."""
        return [
            each
            for each in self._inputs[nodes.ENV]
            if f"{mentions.ANYWHERE}:{mentions.string_name(each.name)}" in words
        ]

    @functools.cached_property
    def _inputs(self) -> dict[str, list[Node]]:
        by_kind = collections.defaultdict(list)
        for node in self.store.inputs():
            by_kind[node.kind].append(node)
        return by_kind

    def imported_by(self, statement: Statement) -> list[str]:
        marked = (word[2:] for word in statement.words.split() if word[0] == mentions.IMPORTS)
        return [path for name in marked for path in self._by_import_name.get(name, ())]

    def _may_stand_for(self, qualifier: str, path: str | None) -> bool:
        """Whether `qualifier.x` may be that file's `x`; with no file, a class's."""
        if qualifier == mentions.ANYWHERE or (path and qualifier == mentions.module_name(path)):
            return True
        if not qualifier.isidentifier():
            return False
        others = self.modules.get(qualifier)
        if others is None:
            return qualifier not in sys.stdlib_module_names
        return path is None or self._may_forward(qualifier)

    @functools.cached_property
    def modules(self) -> dict[str, list[str]]:
        """The project's files, by the last part of their module names."""
        found = collections.defaultdict(list)
        for path in sorted({*self._present.python_files, *self.sources}):
            found[mentions.module_name(path)].append(path)
        return dict(found)

    @functools.cached_property
    def folders(self) -> set[str]:
        """The names of all that hold Python files, since any can be a namespace package."""
        return {part for path in self.sources for part in path.split("/")[:-1]}

    def _may_forward(self, name: str) -> bool:
        """Whether that name can be more than its module: a variable, or one with `__getattr__`."""
        if name not in self._forwards:
            lazy = {node.path for node in self.marked(mentions.DEFINES, "__getattr__")}
            is_lazy = not lazy.isdisjoint(self.modules[name])
            self._forwards[name] = is_lazy or bool(self.marked(mentions.DEFINES, name))
        return self._forwards[name]

    def _import_names(self, path: str) -> list[str]:
        parts = [os.path.basename(self._present.project.root), *stem_of(path).split("/")]
        folder = stem_of(path).rpartition("/")[0]
        in_package = folder and f"{folder}/__init__.py" in self._present.python_files
        relative = [f".{parts[-1]}"] if not folder else []
        return [".".join(parts[-2:]), *relative, *([] if in_package else parts[-1:])]

    @functools.cached_property
    def _by_import_name(self) -> dict[str, list[str]]:
        found = collections.defaultdict(list)
        for paths in self.modules.values():
            for path in paths:
                for name in self._import_names(path):
                    found[name].append(path)
        return found

    def _files_with(self, name: str) -> list[str]:
        if name not in self._holders and not self._is_indexed:
            if len(self._holders) < _SEARCHES_BEFORE_INDEXING:
                query = "SELECT path FROM outlines WHERE instr(names, ?) ORDER BY path"
                self._holders[name] = [row[0] for row in self.store.execute(query, (f" {name} ",))]
            else:
                self._index_all_names()
        stored = [path for path in self._holders.get(name, ()) if path not in self._fresh_names]
        return stored + [path for path, names in self._fresh_names.items() if name in names]

    def _index_all_names(self) -> None:
        self._is_indexed = True
        self._holders = collections.defaultdict(list)
        for path, names in self.store.execute("SELECT path, names FROM outlines ORDER BY path"):
            for name in names.split():
                self._holders[name].append(path)

    def _index(self, path: str) -> dict[str, list[tuple[str, Node]]]:
        if path not in self._indexes:
            outline = self.outline(path)
            index = self._indexes[path] = collections.defaultdict(list)
            units = [(Node(nodes.FUNCTION, path, n), f.words) for n, f in outline.functions.items()]
            units += [
                (Node(ANNOTATIONS, path, n), f.annotations) for n, f in outline.functions.items()
            ]
            for statement in outline.statements:
                node = Node(nodes.STATEMENT, path, statement.digest)
                self._statements[node].append(statement)
                for name in statement.binds:
                    self._definitions[Node(nodes.NAME, path, name)].append(statement)
                units.append((node, statement.words))
            for node, text in units:
                for word in sorted(text.split()):
                    qualifier, _, name = word.partition(":")
                    index[name].append((qualifier, node))
        return self._indexes[path]
