"""`bulldogger run`"""

import argparse
import os
import sys

from bulldogger.base.terminal import count, plain
from bulldogger.cli.child import takes_command
from bulldogger.cli.reply import Reply
from bulldogger.commands.run import run_tests
from bulldogger.commands.workspace import open_workspace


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
    options = {"select": args.select, "base": args.base, "audit": args.audit}
    ran = run_tests(open_workspace(), args.child, keep_stdout=args.json, **options)
    done, files = ran.record, ran.evidence_files
    if files and not args.json:
        print(
            f"bulldogger: {count(files, 'evidence file')}; see `bulldogger show`", file=sys.stderr
        )
    data = {
        "exit_code": done.status,
        "run_dir": plain(done.folder) if os.path.isdir(done.folder) else None,
        "evidence_files": files,
    }
    hints = ["bulldogger show"] * bool(files) + ["bulldogger audit report"] * ran.saw_blocking
    return Reply("ok", data, None, ran.warnings, hints, done.status)
