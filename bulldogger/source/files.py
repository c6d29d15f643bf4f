"""Which Python files the project has."""

import os
import re
from collections.abc import Iterable, Iterator

from bulldogger.host.git import git, paths_in
from bulldogger.host.paths import PACKAGE_FOLDERS
from bulldogger.project.layout import Project

_NEVER_SOURCE = {"__pycache__", "node_modules"}
_GLOB_PARTS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def python_files(project: Project) -> list[str]:
    """Sorted paths from the root, less environments and, where there is git, what it ignores."""
    listed = _listed_by_git(project.root)
    if not listed:  # No git, or the root is itself ignored by a repository further up.
        return files_under(project, project.root)
    owned = {
        folder: project.owns(os.path.join(project.root, folder, "__init__.py"))
        for folder in {path.rpartition("/")[0] for path in listed}
    }
    return sorted(path for path in listed if owned[path.rpartition("/")[0]])


def files_under(project: Project, folder: str) -> list[str]:
    """The Python files under a folder, whatever git says, less hidden folders and environments."""
    return sorted(_walk(folder, project.relative(folder)))


def _walk(top: str, spelled: str) -> Iterator[str]:
    for folder, folders, files in os.walk(top):
        if folder != top and ("pyvenv.cfg" in files or "conda-meta" in folders):
            folders.clear()
            continue
        folders[:] = [name for name in folders if _may_hold_source(name)]
        prefix = f"{spelled}{folder[len(top) :]}/".replace(os.sep, "/").removeprefix("./")
        yield from (prefix + name for name in files if name.endswith(".py"))


def _may_hold_source(folder: str) -> bool:
    installed = folder in PACKAGE_FOLDERS
    return not (installed or folder.startswith(".") or folder in _NEVER_SOURCE)


def _listed_by_git(root: str) -> set[str]:
    present = _ls_files(root, "--cached", "--others", "--exclude-standard")
    return present - _ls_files(root, "--deleted") if present else present


def _ls_files(root: str, *options: str) -> set[str]:
    return set(paths_in(git(root, "ls-files", "-z", *options, "--", "*.py")))


class Globs:
    """Patterns as in .gitignore: `*`, `?` and `**`, and a folder stands for all that it holds.

    A pattern with a slash before its end starts at the root; any other matches at every depth.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self._expression = re.compile("|".join(map(_translate, patterns)) or "(?!)", re.DOTALL)

    def match(self, path: str) -> bool:
        return self._expression.match(path) is not None


def _translate(pattern: str) -> str:
    pattern = pattern.replace("\\", "/").rstrip("/")
    anywhere = "" if "/" in pattern else _GLOB_PARTS["**/"]
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", pattern.removeprefix("./").lstrip("/"))
    body = "".join(_GLOB_PARTS.get(part) or re.escape(part) for part in parts)
    return rf"{anywhere}{body}(?:/|\Z)"
