"""Audit the code or a run of it, and describe the rules.

The analysis and the runner are slow to import, so each command imports only those that it uses.
"""

import dataclasses
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bulldogger.audit.baseline import Baseline, read_baseline
from bulldogger.audit.config import AuditConfig, load_config
from bulldogger.audit.last import keep_audit
from bulldogger.audit.operations import OperationTable
from bulldogger.audit.report import AuditReport
from bulldogger.audit.rules import RULES, Rule, rule_named
from bulldogger.base.errors import UserError
from bulldogger.commands.garbage import never_collected
from bulldogger.commands.workspace import Workspace, open_workspace
from bulldogger.project.layout import find_root
from bulldogger.project.output import last_run
from bulldogger.project.settings import read_config


@dataclass(frozen=True)
class AuditedCommand:
    status: int  # The command's own, which counts even if no report could be made.
    report: AuditReport | UserError


@dataclass(frozen=True)
class ExplainedRule:
    rule: Rule
    operations: list[str]


def workspace_around(paths: Sequence[str]) -> Workspace:
    """That of the paths, unless they lie below the current folder and in no project."""
    here = os.getcwd()
    found = [os.path.realpath(path) for path in paths]
    folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in found]
    common = os.path.commonpath(folders or [here])
    inside = os.path.join(common, "any")  # `find_root` gives this back if it finds no project.
    is_below = common.startswith(os.path.join(here, ""))
    return open_workspace(here if is_below and find_root(inside) == inside else common)


def audit_code(
    workspace: Workspace,
    paths: Sequence[str] = (),
    *,
    baseline: str | None = None,
    use_cache: bool = True,
    progress: Callable[[str, int, int], None] = lambda doing, done, total: None,
) -> AuditReport:
    from bulldogger.audit.static.pipeline import audit

    config, known = _config(workspace), read_baseline(baseline)
    project, paths = workspace.project, [os.path.realpath(path) for path in paths]
    with never_collected():
        report = audit(project, workspace.settings, config, paths, known, use_cache, progress)
    keep_audit(workspace.output, report, None)
    return report


def audit_command(
    workspace: Workspace, command: Sequence[str], *, baseline: str | None, keep_stdout: bool
) -> AuditedCommand:
    from bulldogger.commands.run import run_command

    config, known = _config(workspace), read_baseline(baseline)  # First: a run may take hours.
    done = run_command(workspace, command, {"AUDIT": "1"}, keep_stdout=keep_stdout)
    try:
        return AuditedCommand(done.status, _report_on(done.folder, workspace, config, known))
    except UserError as error:
        remedy = f"{error.remediation} Then `bulldogger audit report` reports on this run."
        return AuditedCommand(done.status, UserError(error.code, error.message, remedy))


def audit_run(workspace: Workspace, run: str | None, *, baseline: str | None = None) -> AuditReport:
    """Report on the run in that folder, or on the last one."""
    from bulldogger.audit.runtime.session_writer import session_files

    config, known = _config(workspace), read_baseline(baseline)
    folder = run or last_run(workspace.output)
    if not (folder and os.path.isdir(folder) and session_files(folder)):
        raise UserError(
            "no_sessions",
            f"{run or 'The last run'} holds no audit session.",
            "Run a command with BULLDOGGER_AUDIT=1 first, or name such a run's folder.",
        )
    return _report_on(folder, workspace, config, known)


def list_rules(workspace: Workspace) -> list[Rule]:
    """Each has the severity that it has in this project, which may be `off`."""
    config = _config(workspace)
    return [_as_configured(rule, config) for rule in RULES.values()]


def explain_rule(workspace: Workspace, name: str) -> ExplainedRule:
    rule, config = rule_named(name, "audit explain"), _config(workspace)
    operations = OperationTable(config.table).patterns_of(rule.id)
    return ExplainedRule(_as_configured(rule, config), operations)


def _config(workspace: Workspace) -> AuditConfig:
    return load_config(read_config(workspace.project))


def _as_configured(rule: Rule, config: AuditConfig) -> Rule:
    severity = config.severities.get(rule.id, rule.severity)
    return dataclasses.replace(rule, severity="off" if rule.id in config.disabled else severity)


def _report_on(
    folder: str, workspace: Workspace, config: AuditConfig, baseline: Baseline | None
) -> AuditReport:
    from bulldogger.audit.runtime.correlate import correlate
    from bulldogger.audit.runtime.session_reader import read_sessions

    seen = read_sessions(folder)
    with never_collected():
        report = correlate(workspace.project, workspace.settings, config, seen, baseline)
    keep_audit(workspace.output, report, folder)
    return report
