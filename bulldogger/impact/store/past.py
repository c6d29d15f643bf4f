"""Copies of the store as it was at earlier states, so that going back to one reruns nothing.

A store has one baseline, and a test's record holds for that alone. So before the baseline moves,
the whole store is put aside. If the project is later found to be exactly as in such a copy, as
after a switch of branches, that copy takes the store's place.
"""

import contextlib
from collections.abc import Iterator

from bulldogger.host import notices
from bulldogger.host.git import git
from bulldogger.host.unpatched import make_folder, names_in, now, real
from bulldogger.impact.select.diff import Diff, diff_from_baseline
from bulldogger.impact.select.present import Present
from bulldogger.impact.store import database
from bulldogger.impact.store.database import Database
from bulldogger.project.output import write_atomically

_FOLDER = "impact.sqlite.past"
# How many of each are kept: the last state on a commit that was left, and that before an edit.
_KEPT = {"commit": 6, "edit": 3}
_MOST_BYTES = 200_000_000
_RESTORED = (
    *("meta", "nodes", "inputs", "sources", "outlines", "tests", "needs", "serves", "chains"),
    *("changes", "unrun"),
)


@contextlib.contextmanager
def matching(diff: Diff, present: Present) -> Iterator[Database | None]:
    """The latest copy that the project does not differ from, given how it does from the store."""
    with contextlib.ExitStack() as opened:
        found = None
        for file in _copies(present.output) if diff else ():
            with contextlib.suppress(database.Unusable, OSError):
                with database.reading_file(file) as past:
                    is_same = _may_match(past, diff) and not diff_from_baseline(past, present)
                if is_same:
                    found = opened.enter_context(database.reading_file(file))
                    break
        yield found


def move_on(store: Database, present: Present) -> Diff:
    """Put the store aside if the project has changed, and take a matching copy if there is one.

    Returns how the project then differs from the store.
    """
    diff = diff_from_baseline(store, present)
    commit = (git(present.project.root, "rev-parse", "HEAD") or b"").decode().strip()
    if diff and store.meta("last_run") and not store.is_older:
        kind, content = "edit" if commit == store.meta("commit") else "commit", store.serialize()
        with matching(diff, present) as past:
            if past is not None:
                _restore(past, store)
                diff = diff_from_baseline(store, present)
        with notices.guard("keep a copy of the store"):
            _keep(content, kind, present.output)
    store.set_meta("commit", commit)
    return diff


def forget(output: str) -> None:
    for file in _copies(output):
        with contextlib.suppress(OSError):  # Another run may be doing the same.
            real.unlink(file)


def _may_match(past: Database, diff: Diff) -> bool:
    """A quick look at what is known to differ, which rules out most."""
    sources = past.sources()
    edited = [each.path for each in diff.edits if not each.is_removed and each.path in sources]
    return all(sources[path].digest == diff.sources[path].digest for path in edited)


def _restore(past: Database, store: Database) -> None:
    """The ledger stays, since it tells of all states."""
    for table in _RESTORED:
        rows = past.execute(f"SELECT * FROM {table}")
        store.execute(f"DELETE FROM {table}")
        marks = ", ".join("?" * len(rows.description))
        store.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
    store.forget()


def _keep(content: bytes, kind: str, output: str) -> None:
    if len(content) <= _MOST_BYTES // 2:
        make_folder(folder := real.join(output, _FOLDER))
        write_atomically(real.join(folder, f"{now():.6f}.{kind}"), [content])
    room, left = _MOST_BYTES, dict(_KEPT)
    for file in _copies(output):
        its_kind, size = file.rpartition(".")[2], real.stat(file).st_size
        if left[its_kind] and size <= room:
            left[its_kind] -= 1
            room -= size
        else:
            real.unlink(file)


def _copies(output: str) -> list[str]:
    """The latest first."""
    folder = real.join(output, _FOLDER)
    names = reversed(names_in(folder))
    return [real.join(folder, name) for name in names if name.rpartition(".")[2] in _KEPT]
