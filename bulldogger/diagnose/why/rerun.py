"""Rerun one failed test under the recorder, apart from the project's own runs."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import orjson

from bulldogger.base.errors import UserError
from bulldogger.diagnose.runs import load_run
from bulldogger.diagnose.why.command import plan_for
from bulldogger.evidence.files import Stored
from bulldogger.execution.execute import execute
from bulldogger.execution.plan import Apart
from bulldogger.model.answer import CallAddress
from bulldogger.model.documents import Json
from bulldogger.model.evidence import Evidence
from bulldogger.project.layout import Project
from bulldogger.project.output import RERUN_VARIABLE
from bulldogger.trace.read.trace_file import traces_in
from bulldogger.trace.step.request import Experiment, Request

Outcome = Literal["reproduced", "different", "passed", "skipped", "timed_out", "died"]

# They override pyproject.toml too: an id counts all of the project's calls.
_SETTINGS = {
    "RECORD": "on",
    **dict.fromkeys(("RECORD_INCLUDE", "RECORD_EXCLUDE"), ","),
    **dict.fromkeys(("RECORD_DEPTH", "HANG_SECONDS", "IMPACT", "SELECT", "AUDIT", "PROBE"), "off"),
    "MAX_TRACE_MB": "100",
}


@dataclass(frozen=True)
class Rerun:
    outcome: Outcome
    failure: Evidence | None  # The rerun's own evidence.
    traces: Sequence[str]
    sources: Mapping[str, Sequence[int]]  # Each loaded file, and its lines that hold a secret.
    followed: Json | None


@contextlib.contextmanager
def rerun(
    failure: Stored,
    project: Project,
    seconds: float,
    target: CallAddress | None = None,
    experiment: Experiment | None = None,
) -> Iterator[Rerun]:
    """Its traces last as long as the block."""
    plan = plan_for(failure, project)
    with tempfile.TemporaryDirectory(prefix="bulldogger-", ignore_cleanup_errors=True) as scratch:
        request = Request(os.urandom(16).hex(), os.path.join(scratch, "report"), target, experiment)
        seed = os.environ.get("PYTHONHASHSEED", "")  # Each rerun must make the same calls.
        fixed = {"PYTHONHASHSEED": seed if seed.isdecimal() else "0", RERUN_VARIABLE: request.token}
        apart = Apart(scratch, seconds, orjson.dumps(request))
        variables = {**fixed, **plan.variables}
        done = execute(replace(plan, switches=_SETTINGS, variables=variables, apart=apart), project)
        status, folder = None if done.timed_out else done.status, done.folder
        report: Json = {}
        with contextlib.suppress(FileNotFoundError), open(request.report, "rb") as file:
            report = orjson.loads(file.read())
        again = _failure_again(failure.document, load_run(folder).stored)
        outcome = _outcome(failure.document, again, report, status)
        sources = report.get("sources", {})
        yield Rerun(outcome, again, traces_in(folder), sources, report.get("followed"))


def _failure_again(original: Evidence, stored: Sequence[Stored]) -> Evidence | None:
    """The nearest to the original. Some commands run a whole file, or several subtests."""
    test = original["test"]
    own = [
        each.document
        for each in stored
        if each.document["test"]["id"] == test["id"] or each.document["test"]["phase"] == "collect"
    ]

    def likeness(again: Evidence) -> tuple[bool, ...]:
        is_same_cause = again["fingerprint"] == original["fingerprint"]
        return is_same_cause, again["test"].get("subtest") == test.get("subtest")

    return max(own, key=likeness, default=None)


def _outcome(
    original: Evidence, again: Evidence | None, report: Json, status: int | None
) -> Outcome:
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
