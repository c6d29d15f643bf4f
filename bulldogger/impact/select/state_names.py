"""Whose state a dotted name in an outline stands for: the project's, by name, or a library's."""

import itertools
import sys

from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.outline import build, mentions, state_writers
from bulldogger.impact.outline.build import Statement
from bulldogger.impact.select.name_index import NameIndex


class StateNames:
    def __init__(self, index: NameIndex) -> None:
        self._index = index

    def names_at(self, target: str, path: str) -> list[Node]:
        parts = [
            part
            for part in target.lstrip(mentions.IMPORTS).split(".")
            if part != state_writers.ITEM
        ]
        is_call = parts[-1] == state_writers.CALL
        parts = parts[:-2] if is_call else parts  # The object whose method is called.
        if target.startswith(mentions.IMPORTS):
            is_ours = not self.is_from_a_library(target)
            altered = self._imported_state(parts, may_be_new=not is_call) if is_ours else []
        else:
            forms = {n: s.form for s in self._index.outline(path).statements for n in s.binds}
            size = 2 if parts and forms.get(parts[0]) == build.CLASS else 1
            is_known = parts and parts[0] in forms
            altered = [Node(nodes.NAME, path, ".".join(parts[:size]))] if is_known else []
        return altered

    def ancestors_in_a_library(
        self, path: str, header: Statement, seen: set[Node]
    ) -> list[Node] | None:
        """The project's names on the way to a library's base class. None if it has no such base."""
        ways: list[list[Node]] = []
        for base in header.bases:
            if self.is_from_a_library(base):
                ways += [] if base[1:].partition(".")[0] in sys.stdlib_module_names else [[]]
                continue
            for name in [each for each in self.names_at(base, path) if each not in seen]:
                seen.add(name)
                for each in self._index.definitions(name):
                    above = self.ancestors_in_a_library(name.path, each, seen)
                    if above is not None or not (each.form == build.CLASS or each.only_binds):
                        ways.append([name, *(above or ())])
        return [name for way in ways for name in way] if ways else None

    def is_librarys_state(self, target: str) -> bool:
        """`os.environ` is. The `json` in `json.load` is only its name."""
        is_inside = "." in target.removesuffix(f".{state_writers.ITEM}")
        return is_inside and self.is_from_a_library(target)

    def is_from_a_library(self, target: str) -> bool:
        top, index = target[1:].partition(".")[0], self._index
        is_ours = not top or top in index.modules or top in index.folders
        return target.startswith(mentions.IMPORTS) and not is_ours

    def _imported_state(self, parts: list[str], *, may_be_new: bool) -> list[Node]:
        index = self._index
        found = []
        for module, name in itertools.pairwise(parts):
            paths = [node.path for node in index.marked(mentions.DEFINES, name)]
            paths = [path for path in paths if module in path or module not in index.modules]
            if may_be_new and name not in index.modules:
                paths += index.modules.get(module, ())
            found += [Node(nodes.NAME, path, name) for path in paths]
        return found
