"""`bulldogger show`"""

import argparse
import functools
import os
import shlex
from typing import Any

from bulldogger.base.terminal import plain
from bulldogger.cli.reply import Kind, Reply
from bulldogger.cli.show_calls import call_files, show_calls
from bulldogger.commands.show import ShownRun, names_a_run, show_run
from bulldogger.commands.workspace import open_workspace
from bulldogger.diagnose.ranking.causes import Diagnosis
from bulldogger.diagnose.runs import Run, find_failure
from bulldogger.evidence.files import Stored, index_entry
from bulldogger.report import failures
from bulldogger.report.detail import detail

_MOST_CALL_FILES = 4


def add_show(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "failure",
        nargs="?",
        metavar="FAILURE",
        help="a failure's number, its test's id or part of it, a run folder, or an evidence, "
        "probe or trace file",
    )
    parser.add_argument("--full", action="store_true", help="print all of a failure, past 6 KB")
    parser.epilog = (
        "examples:\n  bulldogger show\n  bulldogger show 1\n  bulldogger show test_total"
    )
    parser.set_defaults(handle=_show)


def _show(args: argparse.Namespace) -> Reply:
    workspace = open_workspace()
    if args.failure is None or names_a_run(args.failure):
        return _run_reply(show_run(workspace, args.failure), by_number=args.failure is None)
    calls = show_calls(args.failure)
    return calls or _failure_reply(find_failure(args.failure, workspace.output), args.full)


def _failure_reply(failure: Stored, is_full: bool) -> Reply:
    text = functools.partial(detail, failure, is_full=is_full)
    return Reply("ok", {"path": plain(failure.path), **failure.document}, text)


def _run_reply(shown: ShownRun | None, *, by_number: bool) -> Reply:
    if shown is None:
        return Reply(
            "empty",
            _data(Run("", True, (), ()), Diagnosis(())),
            lambda style: "No run has left evidence here.",
            hints=["bulldogger run -- python -m pytest", "bulldogger doctor"],
        )
    run, diagnosis = shown.run, shown.diagnosis
    first = next(iter([*(group.failures[0] for group in diagnosis.groups[:1]), *run.stored]), None)
    hints = [f"bulldogger show {first.number}"] if first and by_number else []
    if first and hints and diagnosis.groups and first.document.get("rerun_args"):
        hints.append(f"bulldogger why {first.number}")
    for path in call_files(run.folder)[:_MOST_CALL_FILES]:
        hints.append(f"bulldogger show {shlex.quote(path)}")
    kind: Kind = "list" if run.stored else "empty"
    text = functools.partial(failures.summary, run, diagnosis)
    return Reply(kind, _data(run, diagnosis), text, shown.warnings, hints)


def _data(run: Run, diagnosis: Diagnosis) -> dict[str, Any]:
    return {
        "run_dir": plain(run.folder) if os.path.isdir(run.folder) else None,
        "finished": run.finished and not run.is_superseded,
        "exit_code": None if run.is_superseded else run.exit_code,
        "groups": [
            {
                "fingerprint": group.fingerprint,
                "count": len(group.failures),
                "exception": index_entry(group.failures[0])["exception"],
                "failures": [_listed(failure) for failure in group.failures],
                "suspects": group.suspects,
            }
            for group in diagnosis.groups
        ],
        "suspects": diagnosis.suspects,
        "hangs": [_listed(each) for each in run.section("hangs")],
        "flaky": [_listed(each) for each in run.section("flaky")],
        "call_files": [*map(plain, call_files(run.folder))],
        "damaged": [{"path": plain(each.path), "reason": each.reason} for each in run.damaged],
    }


def _listed(failure: Stored) -> dict[str, Any]:
    return {"number": failure.number, "path": plain(failure.path), "test": failure.document["test"]}
