"""Which file an import means, worked out from the layout alone.

A module's *stem* is its path from the root without `.py` or `/__init__.py`. A folder without
`__init__.py` has a stem too, since it can be a namespace package. The root's stem is empty.
"""

import ast
import sys
from collections.abc import Iterable
from typing import NamedTuple


class Import(NamedTuple):
    """One name of an import statement."""

    bound: str  # The name that it binds, or `*`.
    module: str  # Dotted, without the leading dots.
    level: int  # How many leading dots.
    member: str | None  # `x` in `from module import x`.
    binds_top: bool  # `import a.b` loads `a.b` but binds `a`.


def imports_in(statement: ast.Import | ast.ImportFrom) -> list[Import]:
    if isinstance(statement, ast.ImportFrom):
        module, level = statement.module or "", statement.level
        return [
            Import(alias.asname or alias.name, module, level, alias.name, False)
            for alias in statement.names
        ]
    return [
        Import(alias.asname or alias.name.partition(".")[0], alias.name, 0, None, not alias.asname)
        for alias in statement.names
    ]


def stem_of(path: str) -> str:
    folder, _, name = path.rpartition("/")
    return folder if name == "__init__.py" else path.removesuffix(".py")


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


class ModuleMap:
    """`root_name` is the root folder's own name, which counts when the root is a package.

    `installed` names libraries that a package in some far corner of the project does not hide.
    """

    def __init__(
        self, paths: Iterable[str], root_name: str = "", installed: Iterable[str] = ()
    ) -> None:
        self._files: dict[str, str] = {}
        self._folders = {""}
        self._packages: set[str] = set()
        for path in paths:
            stem, folder = stem_of(path), _parent(path)
            if stem == folder:
                self._packages.add(stem)
            if stem == folder or stem not in self._files:  # A package hides a module.
                self._files[stem] = path
            while folder not in self._folders:
                self._folders.add(folder)
                folder = _parent(folder)
        self._root_name = root_name
        self._tops: dict[str, str] = {}
        for package in sorted(self._packages, key=lambda stem: (stem.count("/"), stem)):
            if package and self._top_package(package) == package:
                self._tops.setdefault(package.rpartition("/")[2], package)
        for library in installed:
            self._tops.pop(library, None)
        self._search_paths: dict[str, list[str]] = {}

    def file(self, stem: str) -> str | None:
        """The module's file; None for a namespace package."""
        return self._files.get(stem)

    def child(self, stem: str, dotted: str) -> str | None:
        """The stem of a package's submodule, if there is one."""
        child = _join(stem, dotted.replace(".", "/"))
        return child if child in self._files or child in self._folders else None

    def resolve(self, importer: str, module: str, level: int = 0) -> str | None:
        """The stem that an import in the file `importer` names; None if it is not the project's."""
        folder = _parent(importer)
        if level:
            for _ in range(level - 1):
                if not folder:
                    return None
                folder = _parent(folder)
            return self.child(folder, module)
        top, _, rest = module.partition(".")
        if top in sys.stdlib_module_names and top not in self._files:
            return None
        for base in self._search_path(folder):
            stem = self.child(base, top)
            if stem is not None and self._files.get(stem) != importer:
                found = self.child(stem, rest)
                if found is not None:
                    return found
        if top == self._root_name and ("" in self._packages or rest):
            return self.child("", rest)
        return self.child(self._tops[top], rest) if top in self._tops else None

    def name(self, path: str) -> str:
        """The dotted name under which the file is most likely imported."""
        stem = stem_of(path)
        top = self._top_package(_parent(path))
        if top is None:
            stem = stem.removeprefix("src/")
        elif top:
            stem = stem[len(_parent(top)) :].lstrip("/")
        else:
            stem = _join(self._root_name, stem)
        return stem.replace("/", ".")

    def _top_package(self, folder: str) -> str | None:
        """The outermost package that is or holds the folder."""
        top = folder if folder in self._packages else None
        while folder:
            folder = _parent(folder)
            if folder in self._packages:
                top = folder
        return top

    def _search_path(self, start: str) -> list[str]:
        """The folders that may be on `sys.path` when a file in `start` runs, nearest first."""
        if start not in self._search_paths:
            above = [start]
            while above[-1]:
                above.append(_parent(above[-1]))
            plain = [folder for folder in above if folder and self._top_package(folder) is None]
            self._search_paths[start] = [*plain, "", "src"]
        return self._search_paths[start]
