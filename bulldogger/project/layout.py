"""The project's root, and which files are its own."""

import os
from collections.abc import Mapping

from bulldogger.host.paths import (
    OUR_FOLDER,
    PACKAGE_FOLDERS,
    STANDARD_FOLDER,
    is_installed,
    package_of,
)
from bulldogger.host.unpatched import exists, real
from bulldogger.project.elsewhere import ROOT_MARKERS, Copies, Siblings

# Set for the workers and children of a run, so that all agree on the root.
ROOT_VARIABLE = "BULLDOGGER_ROOT"

_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")


def find_root(start: str) -> str:
    folder = start
    while not any(exists(real.join(folder, marker)) for marker in ROOT_MARKERS):
        parent = real.dirname(folder)
        if parent == folder:
            return start
        folder = parent
    return folder


class Project:
    """Paths are strings: pathlib is slow to import, and pyfakefs replaces it."""

    def __init__(self, root: str, start: str) -> None:
        self.root = root
        self.start = start
        self.copies = Copies(root)
        self.siblings = Siblings(root)
        self._prefix = real.normcase(real.join(root, ""))
        self._owned: dict[str, bool] = {}
        self._installed = {"": False}
        self._relative: dict[str, str] = {}

    @classmethod
    def locate(cls, start: str, environ: Mapping[str, str]) -> "Project":
        """The project of a process that started in the folder `start`."""
        return cls(environ.get(ROOT_VARIABLE) or find_root(start), start)

    def absolute(self, path: str) -> str:
        """A path as the process was given it, made absolute against where it started."""
        return real.normpath(real.join(self.start, path))

    def relative(self, path: str) -> str:
        """How our files spell a path: from the root, with slashes, or absolute when not ours."""
        found = self._relative.get(path)
        if found is None:
            inside = self._inside(path)
            if inside is not None:
                found = inside.replace(os.sep, "/") or "."
            else:
                found = path if path.startswith("<") else self.absolute(path)
            self._relative[path] = found
        return found

    def owns(self, path: str) -> bool:
        """Whether the file is the project's, a copy of such a file, or a sibling's code."""
        owned = self._owned.get(path)
        if owned is None:
            inside = self._inside(path)
            owned = self._owned[path] = (
                inside is not None
                and not path.startswith(OUR_FOLDER)
                and not (path.startswith(STANDARD_FOLDER) and package_of(path) is None)
                and not self._is_installed(real.dirname(inside))
            )
        return owned

    def _inside(self, path: str) -> str | None:
        if path.startswith("<"):  # <string>, <frozen os>
            return None
        absolute = self.absolute(path)
        if is_installed(absolute):
            absolute = self.copies.original_of(absolute) or absolute
        elif not self._contains(absolute):
            absolute = real.realpath(absolute)
        if self._contains(absolute):
            return absolute[len(self._prefix) :]
        return None if is_installed(absolute) else self.siblings.spelling_of(absolute)

    def _contains(self, absolute: str) -> bool:
        return real.normcase(absolute + os.sep).startswith(self._prefix)

    def _is_installed(self, folder: str) -> bool:
        """`folder` is from the root."""
        if folder not in self._installed:
            markers = (real.join(self.root, folder, marker) for marker in _ENVIRONMENT_MARKERS)
            self._installed[folder] = (
                real.basename(folder) in PACKAGE_FOLDERS
                or self._is_installed(real.dirname(folder))
                or any(map(exists, markers))
            )
        return self._installed[folder]
