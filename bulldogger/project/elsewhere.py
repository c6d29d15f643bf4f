"""The project's code where it is loaded from outside its own folders.

tox installs a copy of it among the packages. In a monorepo, part of it lies beside the root.
Either would pass for a library, so that an edit to it selected everything and was never a suspect.
"""

import contextlib
import functools
import os

from bulldogger.host.paths import (
    OUR_FOLDER,
    PACKAGE_FOLDERS,
    file_of_url,
    package_folders,
    package_of,
)
from bulldogger.host.unpatched import exists, names_in, read_file, real

ROOT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", ".git")


class Copies:
    """An installed file is a copy if the project has one at the same place, with the same bytes."""

    def __init__(self, root: str) -> None:
        self._root = root

    def original_of(self, file: str) -> str | None:
        if found := package_of(file):
            inside = file[len(found[0]) + 1 :]
            for folder in self._folders_by_top.get(found[1], ()):
                with contextlib.suppress(OSError, ValueError):
                    if read_file(original := real.join(folder, inside)) == read_file(file):
                        return original
        return None

    def has_original(self, top: str) -> bool:
        return top in self._folders_by_top

    @functools.cached_property
    def _folders_by_top(self) -> dict[str, list[str]]:
        """Packages are kept in the root, in a folder such as `src`, or in `src` under that."""
        inner = [real.join(self._root, name) for name in names_in(self._root) if "." not in name]
        inner = [folder for folder in inner if not exists(real.join(folder, "__init__.py"))]
        found: dict[str, list[str]] = {}
        for folder in [self._root, *inner, *(real.join(each, "src") for each in inner)]:
            for name in () if folder.endswith(PACKAGE_FOLDERS) else names_in(folder):
                found.setdefault(name.removesuffix(".py"), []).append(folder)
        return found


class Siblings:
    """The code in the repository or workspace around the root, and in editable installs."""

    def __init__(self, root: str) -> None:
        self._root = root

    def spelling_of(self, file: str) -> str | None:
        """From the root, as in `../core/tax.py`."""
        if file.endswith(".py") and file.startswith(self._prefixes):
            with contextlib.suppress(ValueError):  # On another drive.
                return os.path.relpath(file, self._root)
        return None

    @functools.cached_property
    def editable(self) -> list[str]:
        found = []
        for folder in package_folders():
            for name in (each for each in names_in(folder) if each.endswith(".dist-info")):
                with contextlib.suppress(OSError, ValueError):
                    text = read_file(real.join(folder, name, "direct_url.json")).decode()
                    if '"editable":true' in text.replace(" ", ""):
                        url = text[text.index('"file:') + 1 :].partition('"')[0]
                        found.append(real.join(real.normpath(file_of_url(url)), ""))
        inside = real.join(self._root, "")
        return [f for f in found if not (f.startswith(inside) or OUR_FOLDER.startswith(f))]

    @functools.cached_property
    def _prefixes(self) -> tuple[str, ...]:
        folder, around = self._root, []
        while not exists(real.join(folder, ".git")) and real.dirname(folder) != folder:
            folder = real.dirname(folder)
            if any(exists(real.join(folder, marker)) for marker in ROOT_MARKERS):
                around = [real.join(folder, "")]
        return (*around, *self.editable)
