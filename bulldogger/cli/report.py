"""`bulldogger report`"""

import argparse
import os

from bulldogger.base.errors import UserError
from bulldogger.base.terminal import plain
from bulldogger.cli.reply import Reply
from bulldogger.commands.workspace import open_workspace
from bulldogger.diagnose.dossier import gather
from bulldogger.host.unpatched import read_file
from bulldogger.project.output import prepare_output, write_atomically
from bulldogger.report import html


def add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE", help="default: report.html in the output folder")
    parser.epilog = "example:\n  bulldogger report --out report.html"
    parser.set_defaults(handle=_report)


def _report(args: argparse.Namespace) -> Reply:
    workspace = open_workspace()
    path = os.path.abspath(args.out or os.path.join(workspace.output, "report.html"))
    if os.path.lexists(path) and not _is_report(path):
        raise UserError("not_ours", f"{path} exists, and is no report.", "Give --out another name.")
    dossier = gather(workspace.project, workspace.settings, workspace.output)
    if args.out:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    else:
        prepare_output(workspace.output)
    write_atomically(path, [html.page(dossier, os.path.basename(workspace.project.root))])
    run, audit = dossier.run, dossier.audit
    data = {
        "path": plain(path),
        "failures": len(run.section("failures")) if run else 0,
        "findings": len(audit.report["findings"]) if audit else 0,
    }
    warnings = [f"{each.path} is damaged: {each.reason}" for each in run.damaged] if run else []
    if dossier.is_empty:
        warnings.append("no run, audit or selection has left anything here to report")
    return Reply("ok", data, lambda style: plain(path), warnings)


def _is_report(path: str) -> bool:
    """An empty file, as `mktemp` makes, may be filled too."""
    start = read_file(path, 1000) if os.path.isfile(path) else None
    return start is not None and (not start or html.MARK in start[:1000])
