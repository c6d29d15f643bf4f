"""Run a command, and write the calls of each of its processes to a trace."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bulldogger.base.errors import UserError
from bulldogger.commands.run import run_command, unobserved
from bulldogger.commands.workspace import Workspace
from bulldogger.project.settings import overridden
from bulldogger.trace.read.trace_file import NOTHING_RECORDED, TraceFile, traces_in


@dataclass(frozen=True)
class Recorded:
    exit_code: int
    paths: Sequence[str]
    warnings: Sequence[str]


def record(
    workspace: Workspace,
    command: Sequence[str],
    options: Mapping[str, tuple[str, str | None]],
    *,
    keep_stdout: bool = False,
) -> Recorded:
    """`options` reads `{"--depth": ("record_depth", "3")}`. A value of None follows the setting."""
    overridden(workspace.settings, options)  # Refuses a malformed one.
    switches = {name.upper(): value for name, value in options.values() if value is not None}
    done = run_command(workspace, command, {"RECORD": "1", **switches}, keep_stdout=keep_stdout)
    if not (paths := traces_in(done.folder)):
        return Recorded(
            done.status, [], [NOTHING_RECORDED if done.reached else unobserved(workspace)]
        )
    warnings = [f"{os.path.basename(path)}: {text}" for path in paths for text in _ending(path)]
    return Recorded(done.status, paths, warnings)


def _ending(path: str) -> list[str]:
    try:
        return TraceFile(path).ending()
    except UserError as problem:  # Killed before it had written its first line.
        return [problem.message]
