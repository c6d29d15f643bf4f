"""Rerun one failed test under the recorder, apart from the project's own runs."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import orjson

from bulldogger.base.errors import UserError
from bulldogger.diagnose.runs import load_run
from bulldogger.diagnose.why.command import command_of, run
from bulldogger.evidence.files import Stored
from bulldogger.model.documents import Json
from bulldogger.project.layout import ROOT_VARIABLE, Project
from bulldogger.project.output import RERUN_VARIABLE, last_run
from bulldogger.project.settings import PREFIX, VARIABLES
from bulldogger.trace.read.trace_file import traces_in
from bulldogger.trace.step.request import Experiment, Request, Target

Outcome = Literal["reproduced", "different", "passed", "skipped", "timed_out", "died"]

# They override pyproject.toml too: an id counts all of the project's calls.
_OF_THE_OUTER_RUN = ("PYTEST_CURRENT_TEST", "GITHUB_STEP_SUMMARY")
_SETTINGS = {
    "RECORD": "on",
    **dict.fromkeys(("RECORD_INCLUDE", "RECORD_EXCLUDE"), ","),
    **dict.fromkeys(("RECORD_DEPTH", "HANG_SECONDS", "IMPACT", "SELECT", "AUDIT", "PROBE"), "off"),
    "MAX_TRACE_MB": "100",
}


@dataclass(frozen=True)
class Rerun:
    outcome: Outcome
    failure: Json | None  # The rerun's own evidence.
    traces: Sequence[str]
    sources: Mapping[str, Sequence[int]]  # Each loaded file, and its lines that hold a secret.
    followed: Json | None


@contextlib.contextmanager
def rerun(
    failure: Stored,
    project: Project,
    seconds: float,
    target: Target | None = None,
    experiment: Experiment | None = None,
) -> Iterator[Rerun]:
    """Its traces last as long as the block."""
    command = command_of(failure, project)
    with tempfile.TemporaryDirectory(prefix="bulldogger-", ignore_cleanup_errors=True) as scratch:
        request = Request(os.urandom(16).hex(), os.path.join(scratch, "report"), target, experiment)
        environ = _environment(project, scratch, request.token)
        status = run(command, environ, orjson.dumps(request), seconds)
        report: Json = {}
        with contextlib.suppress(FileNotFoundError), open(request.report, "rb") as file:
            report = orjson.loads(file.read())
        folder = last_run(scratch) or scratch
        again = _failure_again(failure.document, load_run(folder).stored)
        outcome = _outcome(failure.document, again, report, status)
        sources = report.get("sources", {})
        yield Rerun(outcome, again, traces_in(folder), sources, report.get("followed"))


def _environment(project: Project, output: str, token: str) -> dict[str, str]:
    """The user's own, less what would tie the child to a run around this command."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in _OF_THE_OUTER_RUN and (name in VARIABLES or not name.startswith(PREFIX))
    }
    seed = inherited.get("PYTHONHASHSEED", "")
    return {
        **inherited,
        **{PREFIX + name: value for name, value in (_SETTINGS | {"OUTPUT_DIR": output}).items()},
        ROOT_VARIABLE: project.root,
        RERUN_VARIABLE: token,
        "PYTHONHASHSEED": seed if seed.isdecimal() else "0",
    }


def _failure_again(original: Json, stored: Sequence[Stored]) -> Json | None:
    """The nearest to the original. Some commands run a whole file, or several subtests."""
    test = original["test"]
    own = [
        each.document
        for each in stored
        if each.document["test"]["id"] == test["id"] or each.document["test"]["phase"] == "collect"
    ]

    def likeness(again: Json) -> tuple[bool, ...]:
        is_same_cause = again["fingerprint"] == original["fingerprint"]
        return is_same_cause, again["test"].get("subtest") == test.get("subtest")

    return max(own, key=likeness, default=None)


def _outcome(original: Json, again: Json | None, report: Json, status: int | None) -> Outcome:
    if again is not None:
        return "reproduced" if again["fingerprint"] == original["fingerprint"] else "different"
    if status is None:
        return "reproduced" if original["kind"] == "hang" else "timed_out"
    if not report and original.get("frames_unavailable_reason") == "process_died":
        return "reproduced"
    outcomes = dict(report.get("outcomes", ()))
    if outcomes.get(original["test"]["id"]) == "skipped":
        return "skipped"
    if outcomes.get(original["test"]["id"]) == "passed" or (outcomes and status == 0):
        return "passed"
    if outcomes:  # A fixture of the test has failed, under an id of its own.
        return "different"
    if report or status == 0:
        raise UserError(
            "test_not_run",
            f"The rerun ended with status {status}, and did not run the test.",
            f"It may have been renamed or removed. To see, run: {original.get('rerun')}",
        )
    return "died"
