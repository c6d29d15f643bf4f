"""Tests that the source shows and no run has found yet, so that `select` can name them."""

import re
from collections.abc import Mapping

from bulldogger.impact import nodes
from bulldogger.impact.outline.build import Outline
from bulldogger.impact.record.invocation import is_under
from bulldogger.impact.record.merged_run import MergedRun
from bulldogger.impact.select.diff import Diff
from bulldogger.impact.store.database import Database, StoredTest

Unfound = set[tuple[str, str]]  # Path and qualified name.

WHOLE_FILE = ""  # It has not been read for tests yet.
UNLOADABLE = "!"  # The runner failed to import it.

_TEST_FILE = re.compile(r"(.*/)?(test[^/]*|[^/]*_test)\.py")


def _is_among(path: str, homes: set[str]) -> bool:
    """Whether it is named and placed like a test file. A library's `tests.py` is not."""
    folder, _, name = path.rpartition("/")
    if name != "tests.py":
        return _TEST_FILE.fullmatch(path) is not None
    return any(folder == each.rpartition("/")[0] or each.endswith("/" + name) for each in homes)


def tests_in(outline: Outline | None) -> set[str]:
    """Its test functions, and the test classes that only inherit theirs."""
    names = set(outline.tests if outline else ())
    return names - {name.rpartition(".")[0] for name in names}


def removed_tests(diff: Diff, tests: Mapping[str, StoredTest]) -> list[str]:
    """The keys of those whose file, class or function is gone."""
    files = {edit.path for edit in diff.edits if edit.is_removed}
    files |= {n.path for n, how in diff.inputs if n.kind == nodes.FILE and how == "removed"}
    names = {
        (edit.path, name)
        for edit in diff.edits
        if edit.old and edit.new
        for name in edit.old.bound() - edit.new.bound()
    }
    return [
        key
        for key, test in (tests.items() if files or names else ())
        if test.file in files
        or (test.file, test.name) in names
        or (test.file, test.name.partition(".")[0]) in names
    ]


def after(diff: Diff, store: Database, tests: Mapping[str, StoredTest]) -> Unfound:
    unfound = store.unfound() | {(p, WHOLE_FILE) for p in diff.added if _TEST_FILE.fullmatch(p)}
    homes = {test.file for test in tests.values()} if diff.edits else set()
    homes |= {path for path, _ in unfound}
    for edit in diff.edits:
        was, now = tests_in(edit.old), tests_in(edit.new)
        if edit.is_removed:
            unfound = {entry for entry in unfound if entry[0] != edit.path}
        elif edit.new and (edit.path in homes or (not was and _is_among(edit.path, homes))):
            unfound -= {(edit.path, name) for name in was - now}
            unfound |= {(edit.path, name) for name in now - was}
    return unfound


def after_run(
    store: Database, run: MergedRun, loaded: Mapping[str, Outline | None], covered: list[str]
) -> Unfound:
    """`loaded` has the files that no earlier run loaded."""
    unfound = store.unfound()
    homes = {test.file for test in store.tests().values()} if unfound else set()
    unfound = {e for e in unfound if e[1] != WHOLE_FILE or _is_among(e[0], homes)}
    for path, outline in loaded.items():
        if (path, WHOLE_FILE) in unfound:
            unfound.remove((path, WHOLE_FILE))
            unfound |= {(path, name) for name in tests_in(outline)}
    found = {(test.file, test.name) for test in run.found()}
    unfound -= {
        (file, each)
        for file, name in found
        for each in (UNLOADABLE, name.partition(".")[0])
        if each != name
    }
    # Of a test with parameters, `-k` may have hidden some.
    unfound -= found - {(test.file, test.name) for test in run.tests.values() if "[" in test.id}
    # What a whole run passed over is no test, whatever it looks like.
    unfound = {entry for entry in unfound if not any(is_under(entry[0], top) for top in covered)}
    return unfound | {(path, UNLOADABLE) for path in run.unloadable}
