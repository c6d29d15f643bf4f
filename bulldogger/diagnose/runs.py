"""A stored run, its failures grouped by cause, and one failure picked by the user's words."""

import difflib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bulldogger.base.errors import UserError
from bulldogger.evidence.files import (
    Damaged,
    Stored,
    evidence_paths,
    indexed_exit_code,
    read_evidence,
    section_of,
)
from bulldogger.project.output import INDEX, last_ending, last_run


@dataclass(frozen=True)
class Group:
    fingerprint: str
    failures: Sequence[Stored]


@dataclass(frozen=True)
class Run:
    folder: str
    finished: bool
    stored: Sequence[Stored]
    damaged: Sequence[Damaged]
    exit_code: int | None = None  # The runner's, if it was seen.
    is_superseded: bool = False  # A later run is still going, or was killed before it wrote.

    def section(self, name: str) -> list[Stored]:
        return [each for each in self.stored if section_of(each.document) == name]

    @property
    def verdict(self) -> str | None:
        """What must be said of how the run ended, unless it is known to have ended well."""
        if self.is_superseded:
            return "A later run is still going, or was killed."
        if not self.finished:
            return "The run is still going, or was killed."
        if self.exit_code is None:
            return None if self.section("failures") else "Its exit status was not seen."
        return f"The command exited with status {self.exit_code}." if self.exit_code else None

    def groups(self) -> list[Group]:
        """By fingerprint alone, largest first. `causes.diagnose` joins those with one cause."""
        by_cause: dict[str, list[Stored]] = {}
        for failure in self.section("failures"):
            by_cause.setdefault(failure.document["fingerprint"], []).append(failure)
        groups = [Group(fingerprint, failures) for fingerprint, failures in by_cause.items()]
        return sorted(groups, key=lambda group: -len(group.failures))


def load_run(folder: str) -> Run:
    """Read from the evidence files, since a run that was killed has no index."""
    if not os.path.isdir(folder):  # A green run makes no folder.
        return Run(folder, True, (), ())
    found = [read_evidence(path, number) for number, path in evidence_paths(folder)]
    return Run(
        folder,
        finished=os.path.exists(os.path.join(folder, INDEX)),
        exit_code=indexed_exit_code(folder),
        stored=[each for each in found if isinstance(each, Stored)],
        damaged=[each for each in found if isinstance(each, Damaged)],
    )


def load_last_run(output: str) -> Run | None:
    folder, ending = last_run(output), last_ending(output)
    if folder is None:
        return Run(ending.run, False, (), ()) if ending and not ending.is_over else None
    run = load_run(folder)
    if ending is None:
        return run
    if ending.run == folder:
        return replace(run, exit_code=ending.exit_code)
    return replace(run, is_superseded=not ending.is_over and run.finished)


def find_failure(wanted: str, output: str) -> Stored:
    """By its number in the last run, its test's id or a part of that, or its file's path."""
    folder = last_run(output)
    paths = evidence_paths(folder) if folder and os.path.isdir(folder) else []
    if wanted.lstrip("#").isdecimal() and len(wanted) < 20:
        named = [each for each in paths if each[0] == int(wanted.lstrip("#"))]
    else:
        named = [each for each in paths if os.path.basename(each[1]) == wanted]
    if named:
        return _readable(read_evidence(named[0][1], named[0][0]))
    if wanted.lower().endswith(".json") and os.path.isfile(wanted):
        number = os.path.basename(wanted).partition("-")[0]
        return _readable(
            read_evidence(os.path.abspath(wanted), int(number) if number.isdecimal() else 0)
        )
    if not paths or folder is None:
        raise UserError(
            "no_such_failure",
            f"There is no failure {wanted!r}: the last run left no evidence.",
            "Run the tests with `bulldogger run -- CMD`, or give the path of an evidence file.",
        )
    return _by_test_id(wanted, load_run(folder))


def _by_test_id(wanted: str, run: Run) -> Stored:
    by_id: dict[str, Stored] = {}
    for each in (*run.section("failures"), *run.stored):
        by_id.setdefault(each.document["test"]["id"] or "", each)
    if wanted in by_id:
        return by_id[wanted]
    partial = (
        [] if wanted.isdecimal() else [each for each in by_id if wanted.lower() in each.lower()]
    )
    ending = [each for each in partial if each.lower().endswith(wanted.lower())]
    if len(partial) == 1 or len(ending) == 1:
        return by_id[(ending or partial)[0]]
    if partial:
        raise UserError(
            "ambiguous_failure",
            f"{wanted!r} matches {len(partial)} tests, such as {', '.join(partial[:3])}.",
            "Give the whole id, or the failure's number from `bulldogger show`.",
        )
    nearest = difflib.get_close_matches(wanted, list(by_id)[:2000], n=1)
    raise UserError(
        "no_such_failure",
        f"The last run has no failure {wanted!r}.",
        f"Did you mean {nearest[0]}?" if nearest else "`bulldogger show` lists its failures.",
    )


def _readable(found: Stored | Damaged) -> Stored:
    if isinstance(found, Damaged):
        raise damaged_error(found.path, found.reason)
    return found


def damaged_error(path: str, reason: str) -> UserError:
    return UserError(
        "damaged_evidence", f"{path} is damaged: {reason}.", "Run the test again for new evidence."
    )
