"""Run the user's command, with some of our features observing it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bulldogger.base.errors import UserError
from bulldogger.commands.workspace import Workspace
from bulldogger.evidence.files import evidence_paths
from bulldogger.execution.execute import execute
from bulldogger.execution.plan import Plan, RunRecord
from bulldogger.report.ci import publish_if_on_github


@dataclass(frozen=True)
class TestsRan:
    record: RunRecord
    evidence_files: int
    warnings: Sequence[str]
    saw_blocking: bool


def run_command(
    workspace: Workspace, command: Sequence[str], switches: Mapping[str, str], *, keep_stdout: bool
) -> RunRecord:
    if not command:
        raise UserError(
            "usage", "No command to run.", "Put it after `--`, as in `-- python -m pytest`."
        )
    done = execute(Plan(command, switches, keep_stdout=keep_stdout), workspace.project)
    publish_if_on_github(done.folder, done.status, workspace.project.root, os.environ)
    return done


def run_tests(
    workspace: Workspace,
    command: Sequence[str],
    *,
    select: bool = False,
    base: str | None = None,
    audit: bool = False,
    keep_stdout: bool = False,
) -> TestsRan:
    switches = {"ENABLE": "1", "IMPACT": os.environ.get("BULLDOGGER_IMPACT") or "1"}
    wanted = {"SELECT": (select or base) and "1", "SELECT_BASE": base, "AUDIT": audit and "1"}
    switches |= {name: value for name, value in wanted.items() if value}
    done = run_command(workspace, command, switches, keep_stdout=keep_stdout)
    files = len(evidence_paths(done.folder)) if os.path.isdir(done.folder) else 0
    warnings = (
        []
        if done.reached or files
        else [unobserved(workspace, "loaded no test runner that bulldogger hooks")]
    )
    blocked = False
    if audit or workspace.settings.audit:
        from bulldogger.audit.runtime.session_writer import BLOCKED, saw_blocking

        blocked = saw_blocking(done.folder)
        warnings += [BLOCKED] * blocked
    return TestsRan(done, files, warnings, blocked)


def unobserved(
    workspace: Workspace, what: str = "started no Python that bulldogger is installed for"
) -> str:
    """Why no process of the command joined the run."""
    if workspace.settings.forbidden:
        return "BULLDOGGER_DISABLE is set, so nothing was recorded"
    return f"the command {what}, so nothing was recorded. `bulldogger doctor` checks"
