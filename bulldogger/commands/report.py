"""Write the HTML report."""

import os
from typing import NamedTuple

from bulldogger.base.errors import UserError
from bulldogger.commands.workspace import Workspace
from bulldogger.diagnose.dossier import Dossier, gather
from bulldogger.host.unpatched import read_file
from bulldogger.project.output import prepare_output, write_atomically
from bulldogger.report import html


class WrittenReport(NamedTuple):
    path: str
    dossier: Dossier


def write_report(workspace: Workspace, out: str | None = None) -> WrittenReport:
    path = os.path.abspath(out or os.path.join(workspace.output, "report.html"))
    if os.path.lexists(path) and not _is_report(path):
        raise UserError("not_ours", f"{path} exists, and is no report.", "Give --out another name.")
    dossier = gather(workspace.project, workspace.settings, workspace.output)
    if out:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    else:
        prepare_output(workspace.output)
    write_atomically(path, [html.page(dossier, os.path.basename(workspace.project.root))])
    return WrittenReport(path, dossier)


def _is_report(path: str) -> bool:
    """An empty file, as `mktemp` makes, may be filled too."""
    start = read_file(path, 1000) if os.path.isfile(path) else None
    return start is not None and (not start or html.MARK in start[:1000])
