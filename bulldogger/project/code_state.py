"""Which code was tested: the git commit, and a digest of what is not committed."""

import contextlib
import hashlib
import os
import stat
from dataclasses import dataclass

from bulldogger.host.git import git
from bulldogger.host.unpatched import exists, read_file, real
from bulldogger.project.layout import Project

_STATUS = ("status", "--porcelain=v2", "--branch", "-z", "-uall", "--no-renames")
_PATH_FIELD = {b"1": 8, b"u": 10, b"?": 1}  # Where each kind of status line has its path.
_MOST_BYTES = 50_000_000  # Past this much content, files count by their size and time.


@dataclass(frozen=True)
class CodeState:
    commit: str | None  # None before the first commit.
    changes: str | None  # None when there are none.


def code_state(project: Project) -> CodeState | None:
    """None without git, or outside a repository."""
    top = project.root
    while not exists(real.join(top, ".git")):
        if real.dirname(top) == top:
            return None
        top = real.dirname(top)
    status = git(top, *_STATUS, "--", f":(literal){project.root}")
    if status is None:
        return None
    commit = None
    changed = []
    for line in status.split(b"\0"):
        if line.startswith(b"# branch.oid ") and not line.endswith(b")"):
            commit = line.split()[-1].decode()
        elif line[:1] in _PATH_FIELD and b"__pycache__/" not in line:
            changed.append(line.split(b" ", _PATH_FIELD[line[:1]])[-1])
    return CodeState(commit, _digest(top, sorted(changed)) if changed else None)


def _digest(top: str, paths: list[bytes]) -> str:
    digest = hashlib.sha256()
    allowance = _MOST_BYTES
    for path in paths:
        digest.update(path + b"\0")
        file = real.join(top, os.fsdecode(path))
        with contextlib.suppress(OSError):  # Deleted, or a submodule.
            status = real.lstat(file)
            if status.st_size <= allowance and stat.S_ISREG(status.st_mode):
                allowance -= status.st_size + 10_000  # Opening a file costs as much as that.
                digest.update(read_file(file))
            else:
                digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
    return digest.hexdigest()[:16]
