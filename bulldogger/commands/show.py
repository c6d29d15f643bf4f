"""What `bulldogger show` finds for what it was given."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from bulldogger.commands.workspace import Workspace
from bulldogger.diagnose.ranking.causes import Diagnosis, diagnose
from bulldogger.diagnose.runs import Run, load_last_run, load_run

_MOST_DAMAGED = 10


@dataclass(frozen=True)
class ShownRun:
    run: Run
    diagnosis: Diagnosis
    warnings: Sequence[str]


def names_a_run(word: str) -> bool:
    folder = os.path.realpath(word)
    return os.path.isdir(folder) and os.path.basename(folder).startswith("run-")


def show_run(workspace: Workspace, folder: str | None = None) -> ShownRun | None:
    """The run in that folder, or else the last one, with its failures grouped by cause."""
    run = load_run(os.path.realpath(folder)) if folder else load_last_run(workspace.output)
    if run is None:
        return None
    warnings = [f"{each.path} is damaged: {each.reason}" for each in run.damaged[:_MOST_DAMAGED]]
    if len(run.damaged) > _MOST_DAMAGED:
        warnings.append(f"{len(run.damaged) - _MOST_DAMAGED} more files are damaged")
    if not run.finished:
        warnings.append("this run is still going, or was killed: later tests are missing")
    if run.is_superseded:
        warnings.append("a later run is still going, or was killed: this is the one before it")
    return ShownRun(run, diagnose(run, workspace.project, workspace.output), warnings)
