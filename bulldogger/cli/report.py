"""`bulldogger report`"""

import argparse

from bulldogger.base.terminal import plain
from bulldogger.cli.reply import Reply
from bulldogger.commands.report import write_report
from bulldogger.commands.workspace import open_workspace


def add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE", help="default: report.html in the output folder")
    parser.epilog = "example:\n  bulldogger report --out report.html"
    parser.set_defaults(handle=_report)


def _report(args: argparse.Namespace) -> Reply:
    path, dossier = write_report(open_workspace(), args.out)
    run, audit = dossier.run, dossier.audit
    data = {
        "path": plain(path),
        "failures": len(run.section("failures")) if run else 0,
        "findings": len(audit["report"]["findings"]) if audit else 0,
    }
    warnings = [f"{each.path} is damaged: {each.reason}" for each in run.damaged] if run else []
    if dossier.is_empty:
        warnings.append("no run, audit or selection has left anything here to report")
    return Reply("ok", data, lambda style: plain(path), warnings)
