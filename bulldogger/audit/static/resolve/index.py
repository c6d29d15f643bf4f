"""The summaries of all files, joined."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from bulldogger.audit.static import summary as s
from bulldogger.audit.static.resolve.values import Class, CodeScope, Module
from bulldogger.source.modules import ModuleMap, stem_of


class ProjectIndex:
    def __init__(self, summaries: Iterable[tuple[str, s.Summary]], layout: ModuleMap) -> None:
        self.layout = layout
        self.modules: dict[str, Module] = {}
        self.classes: dict[CodeScope, Class] = {}
        self._mentions: dict[str, list[tuple[Module, list[int]]]] = defaultdict(list)
        self.properties: dict[str, list[CodeScope]] = defaultdict(
            list
        )  # The classes that have one.
        self._namespaces: dict[str, Module] = {}
        for path, summary in summaries:
            module = self.modules[path] = Module(stem_of(path), path, summary.packages)
            scopes = module.scopes = [
                CodeScope(s.Body._make(row), module) for row in summary.bodies
            ]
            for scope in scopes:
                if scope.body.kind == s.CLASS:
                    self.classes[scope] = Class(scope)
            for name, numbers in summary.mentions.items():
                self._mentions[name].append((module, numbers))
            for name, number in summary.properties:
                self.properties[name].append(scopes[number])

    def module(self, stem: str) -> Module:
        """A file that did not parse comes back without scopes."""
        return self.modules.get(self.layout.file(stem) or "") or self._namespaces.setdefault(
            stem, Module(stem, "")
        )

    def scopes(self) -> Iterator[CodeScope]:
        for module in self.modules.values():
            yield from module.scopes

    def mentioning(self, name: str) -> list[CodeScope]:
        """The scopes that pass arguments to something of this name, or store `name=` on others."""
        found = self._mentions.get(name, ())
        return [module.scopes[number] for module, numbers in found for number in numbers]

    def is_mentioned(self, name: str) -> bool:
        return name in self._mentions

    def stored_names(self) -> list[str]:
        return [name[:-1] for name in self._mentions if name.endswith("=")]
