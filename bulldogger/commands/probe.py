"""Run a command, and count the calls of some functions in all its processes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from bulldogger.base.errors import UserError
from bulldogger.base.terminal import plain
from bulldogger.commands.run import run_command, unobserved
from bulldogger.commands.workspace import Workspace
from bulldogger.host import notices
from bulldogger.model.probe import ProbeFile
from bulldogger.trace.probe import lookup, probe_file
from bulldogger.trace.probe.targets import ProbeTarget


@dataclass(frozen=True)
class Probed:
    exit_code: int
    path: str
    document: ProbeFile | None  # None if no process of the command was observed.
    warnings: Sequence[str]


def probe(
    workspace: Workspace,
    targets: Sequence[str],
    command: Sequence[str],
    *,
    keep_stdout: bool = False,
) -> Probed:
    """A target that cannot be probed is an error: before the run where the source shows it."""
    for target in targets:
        _check(ProbeTarget.parse(target), workspace)
    done = run_command(workspace, command, {"PROBE": ",".join(targets)}, keep_stdout=keep_stdout)
    path = os.path.join(done.folder, probe_file.RUN_PROBE)
    if not os.path.exists(path) or not done.reached:
        return Probed(done.status, path, None, [unobserved(workspace)])
    document = probe_file.read(path)
    if problems := probe_file.problems_in(document):
        saved = f" The other targets are in {path}." if document["methods"] else ""
        raise UserError(
            problems[0].code,
            " ".join(problem.message for problem in problems),
            " ".join(problem.remediation for problem in problems) + saved,
        )
    return Probed(done.status, path, document, probe_file.warnings_in(document))


def _check(target: ProbeTarget, workspace: Workspace) -> None:
    """The command's Python may have modules that ours lacks."""
    try:
        lookup.check(target, workspace.project)
    except UserError as problem:
        if problem.code != lookup.UNKNOWN_MODULE:
            raise
        doubt = f"{target.module} was not found here; running the command in case it finds it"
        notices.say(f"bulldogger: {plain(doubt)}")
