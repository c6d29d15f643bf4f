"""The files that differ between a git revision and the working tree, also in submodules."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from bulldogger.base.errors import UserError
from bulldogger.host.git import git, paths_in
from bulldogger.host.unpatched import exists

_HOW = {"A": "added", "D": "removed"}
_SUBMODULE, _LINK = "160000", "120000"


class ChangedFile(NamedTuple):
    file: str  # Absolute.
    how: str
    repository: str
    blob: str | None = None  # Its content at the revision.
    is_of_another_kind: bool = True  # Its mode has changed, or it is a link.

    def former_content(self) -> bytes | None:
        return git(self.repository, "cat-file", "blob", self.blob) if self.blob else None


def changed_since(base: str, folder: str) -> Iterator[ChangedFile]:
    """In the whole repository that holds the folder."""
    commit = git(folder, "rev-parse", "--verify", "-q", "--end-of-options", f"{base}^{{commit}}")
    up = git(folder, "rev-parse", "--show-cdup")
    if commit is None or up is None:
        raise UserError(
            "unknown_revision",
            f"git knows no revision {base!r} here.",
            "Run it in a git checkout. In CI, fetch that revision first: a shallow clone lacks it.",
        )
    top = os.path.normpath(os.path.join(folder, up.decode().strip()))
    return _changed_in(top, commit.decode().strip())


def _changed_in(top: str, commit: str) -> Iterator[ChangedFile]:
    options = ("--raw", "--no-abbrev", "--no-renames", "--no-relative", "--ignore-submodules=none")
    changed = git(top, "diff", *options, "-z", commit, "--")
    if changed is None:  # A submodule that is new, or that lacks the commit: all is new to us.
        yield from _listed(top, "--cached")
    fields = paths_in(changed)
    for line, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, blob, _, letter = line[1:].split()
        file = os.path.normpath(os.path.join(top, path))
        if new_mode == _SUBMODULE and exists(os.path.join(file, ".git")):
            yield from _changed_in(file, blob)
        else:
            is_other = old_mode != new_mode or new_mode == _LINK
            known = None if letter == "A" else blob
            yield ChangedFile(file, _HOW.get(letter, "edited"), top, known, is_other)
    yield from _listed(top, "--others", "--exclude-standard")


def _listed(top: str, *options: str) -> Iterator[ChangedFile]:
    listing = git(top, "ls-files", *options, "-z")
    if listing is None:
        raise UserError("git_failed", "git could not list the changes.", "Check `git status`.")
    for path in paths_in(listing):
        yield ChangedFile(os.path.normpath(os.path.join(top, path)), "added", top)
