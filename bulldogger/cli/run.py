"""`bulldogger run`"""

import argparse
import os
import sys

from bulldogger.base.terminal import count, plain
from bulldogger.cli.child import run_child, takes_command
from bulldogger.cli.reply import Reply
from bulldogger.commands.workspace import open_workspace
from bulldogger.evidence.files import evidence_paths


def add_run(parser: argparse.ArgumentParser) -> None:
    takes_command(parser, "[options]")
    parser.add_argument(
        "--audit", action="store_true", help="also observe what blocks the event loop"
    )
    parser.add_argument(
        "--select", action="store_true", help="skip the tests that no change can affect"
    )
    parser.add_argument(
        "--base", metavar="REF", help="with --select, also count what differs from this revision"
    )
    parser.epilog = (
        "examples:\n  bulldogger run -- python -m pytest -x tests\n"
        "  bulldogger run --select -- python -m unittest"
    )
    parser.set_defaults(handle=_run)


def _run(args: argparse.Namespace) -> Reply:
    workspace = open_workspace()
    switches = {"ENABLE": "1", "IMPACT": os.environ.get("BULLDOGGER_IMPACT") or "1"}
    if args.select or args.base:
        switches |= {"SELECT": "1"} | ({"SELECT_BASE": args.base} if args.base else {})
    if args.audit:
        switches["AUDIT"] = "1"
    done = run_child(args, workspace, switches)
    files = len(evidence_paths(done.run.path)) if done.run.exists() else 0
    warnings = []
    if workspace.settings.forbidden:
        warnings.append("BULLDOGGER_DISABLE is set, so nothing was recorded")
    elif not done.reached:
        warnings.append(
            "the command loaded no test runner that bulldogger hooks. Is bulldogger installed for "
            "its Python? `bulldogger doctor` checks"
        )
    if files and not args.json:
        print(
            f"bulldogger: {count(files, 'evidence file')}; see `bulldogger show`", file=sys.stderr
        )
    data = {
        "exit_code": done.status,
        "run_dir": plain(done.run.path) if done.run.exists() else None,
        "evidence_files": files,
    }
    hints = ["bulldogger show"] if files else []
    if args.audit or workspace.settings.audit:
        from bulldogger.audit.runtime.journal import BLOCKED, saw_blocking

        if saw_blocking(done.run.path):
            warnings.append(BLOCKED)
            hints.append("bulldogger audit report")
    return Reply("ok", data, None, warnings, hints, done.status)
