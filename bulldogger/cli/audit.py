"""`audit static`, `audit runtime`, `audit report`, `audit rules` and `audit explain`."""

import argparse
import dataclasses
import json
import os
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from bulldogger.audit.rules import RULES, SEVERITIES, Rule, rule_named
from bulldogger.base.errors import UserError
from bulldogger.base.terminal import Style
from bulldogger.cli.child import takes_command
from bulldogger.cli.reply import Reply, envelope, error_reply
from bulldogger.commands.workspace import Workspace, open_workspace
from bulldogger.project.layout import find_root
from bulldogger.project.output import last_run
from bulldogger.project.settings import read_config
from bulldogger.report.ci import on_github

if TYPE_CHECKING:  # The handlers import what they need, so that `--help` stays quick.
    from bulldogger.audit.config import AuditConfig
    from bulldogger.audit.report import Report

_FORMATS_BY_ENDING = {".sarif": "sarif", ".sarif.json": "sarif", ".txt": "text"}
_SECONDS_BETWEEN_UPDATES = 0.1


def add_audit(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  bulldogger audit static\n  bulldogger audit explain BD1007"
    commands = parser.add_subparsers(dest="audit_command", metavar="COMMAND", required=True)

    def add(name: str, summary: str, example: str) -> argparse.ArgumentParser:
        epilog = f"example:\n  bulldogger audit {name} {example}".rstrip()
        return commands.add_parser(name, help=summary, description=summary, epilog=epilog)

    static = add("static", "find blocking calls by reading the code", "src --min-severity high")
    static.add_argument("paths", nargs="*", metavar="PATH", help="default: the whole project")
    static.add_argument("--no-cache", action="store_true", help="neither read nor write the cache")
    add_report_options(static)
    static.set_defaults(handle=_static)

    runtime = add(
        "runtime", "run a command, and catch what blocks its loops", "-- python -m pytest"
    )
    takes_command(runtime, "[options]")
    add_report_options(runtime)
    runtime.set_defaults(handle=_runtime)

    report = add("report", "report on a run made with BULLDOGGER_AUDIT=1", "--format text")
    report.add_argument("run", nargs="?", metavar="RUN", help="its folder (default: the last run)")
    add_report_options(report)
    report.set_defaults(handle=_report)

    add("rules", "list the rules", "").set_defaults(handle=_rules)

    explain = add("explain", "explain one rule, with its remedy", "BD1007")
    explain.add_argument("rule", metavar="RULE")
    explain.set_defaults(handle=_explain)


def add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=("text", "json", "sarif"),
        help="default: text on a terminal, else json; with --out, by the file's name",
    )
    parser.add_argument("--out", metavar="FILE", help="write the report there")
    parser.add_argument(
        "--min-severity",
        type=str.lower,
        choices=SEVERITIES,
        default="low",
        help="the least severity that makes the exit status 1 (default: low)",
    )
    parser.add_argument(
        "--baseline", metavar="FILE", help="an earlier JSON report: fail only on new findings"
    )


def _static(args: argparse.Namespace) -> Reply:
    from bulldogger.audit.baseline import read_baseline
    from bulldogger.audit.static.pipeline import audit

    started = time.monotonic()
    settle_format(args)
    workspace = open_workspace(_start(args.paths))
    report = audit(
        workspace.project,
        workspace.settings,
        _config(workspace),
        [os.path.realpath(path) for path in args.paths],
        baseline=read_baseline(args.baseline) if args.baseline else None,
        use_cache=not args.no_cache,
        progress=_Progress().show,
    )
    return report_reply(report, args, workspace, started)


def _runtime(args: argparse.Namespace) -> Reply:
    settle_format(args)
    workspace = open_workspace()
    report_on = _runtime_reporter(args, workspace)
    from bulldogger.commands.run import run_command  # Slow, and `audit static` does without.

    done = run_command(workspace, args.child, {"AUDIT": "1"}, keep_stdout=args.json)
    try:
        reply = report_on(done.folder)
    except UserError as error:
        remedy = f"{error.remediation} Then `bulldogger audit report` reports on this run."
        reply = error_reply(UserError(error.code, error.message, remedy))
    return dataclasses.replace(reply, exit_code=done.status or reply.exit_code)


def _report(args: argparse.Namespace) -> Reply:
    from bulldogger.audit.runtime.journal import session_files

    settle_format(args)
    workspace = open_workspace()
    report_on = _runtime_reporter(args, workspace)
    folder = args.run or last_run(workspace.output)
    if not (folder and os.path.isdir(folder) and session_files(folder)):
        raise UserError(
            "no_sessions",
            f"{args.run or 'The last run'} holds no audit session.",
            "Run a command with BULLDOGGER_AUDIT=1 first, or name such a run's folder.",
        )
    return report_on(folder)


def _runtime_reporter(args: argparse.Namespace, workspace: Workspace) -> Callable[[str], Reply]:
    """Checks the options at once, since the command to be run may take hours."""
    from bulldogger.audit.baseline import read_baseline

    started = time.monotonic()
    project, config = workspace.project, _config(workspace)
    baseline = read_baseline(args.baseline) if args.baseline else None

    def report_on(folder: str) -> Reply:
        from bulldogger.audit.runtime.correlate import correlate
        from bulldogger.audit.runtime.sessions import read_sessions

        report = correlate(project, workspace.settings, config, read_sessions(folder), baseline)
        return report_reply(report, args, workspace, started, folder)

    return report_on


def _start(paths: list[str]) -> str:
    """Where to look for the project: at the paths, unless they lie in no project but here."""
    here = os.getcwd()
    found = [os.path.realpath(path) for path in paths]
    folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in found]
    common = os.path.commonpath(folders or [here])
    inside = os.path.join(common, "any")  # `find_root` gives this back if it finds no project.
    is_below = common.startswith(os.path.join(here, ""))
    return here if is_below and find_root(inside) == inside else common


class _Progress:
    """One line on stderr, if that is a terminal, wiped when the work is done."""

    def __init__(self) -> None:
        self._shown_at = 0.0 if sys.stderr.isatty() else float("inf")

    def show(self, doing: str, done: int = 0, total: int = 0) -> None:
        now = time.monotonic()
        if now - self._shown_at > (_SECONDS_BETWEEN_UPDATES if total else -1):
            self._shown_at = now
            line = f"{doing} {done:,} of {total:,}" if total else doing
            print(f"\r{line:<40}\r", end="", file=sys.stderr, flush=True)


def settle_format(args: argparse.Namespace) -> None:
    """Fill in `args.format`, and `args.json` where stdout is to hold the envelope."""
    if args.out:
        named = (x for end, x in _FORMATS_BY_ENDING.items() if args.out.lower().endswith(end))
        args.format = args.format or next(named, "json")
        args.json = args.json or not sys.stdout.isatty()
        if args.out.lower().endswith(".py"):
            raise UserError("usage", f"--out would overwrite {args.out}.", "Name a report file.")
        return
    if args.json and args.format not in (None, "json"):
        remedy = "Drop one of them, or add --out FILE."
        raise UserError("usage", f"--json and --format {args.format} both want stdout.", remedy)
    args.format = args.format or ("text" if sys.stdout.isatty() and not args.json else "json")
    args.json = args.format == "json"


def report_reply(
    report: "Report",
    args: argparse.Namespace,
    workspace: Workspace,
    started: float,
    run: str | None = None,
) -> Reply:
    from bulldogger.audit.last import keep_audit
    from bulldogger.report.audit import report_text, summary_text
    from bulldogger.report.sarif import to_sarif

    root = workspace.project.root
    keep_audit(workspace.output, report, run)
    if on_github(os.environ):
        from bulldogger.report.remarks import publish_audit

        publish_audit(report, args.min_severity, root, os.environ)
    failing = report.failing(args.min_severity)
    warnings = [f"{len(report.errors)} of the files could not be analysed."] * bool(report.errors)
    reply = Reply(
        "check",
        report,
        lambda style: report_text(report, args.min_severity, style),
        warnings=warnings + (report.runtime.gaps if report.runtime else []),
        hints=[f"bulldogger audit explain {finding.rule_id}" for finding in failing[:1]],
        exit_code=1 if failing else 0,
    )

    def sarif() -> str:
        # Pure ASCII, so that it stays valid whatever the encoding of stdout.
        return json.dumps(to_sarif(report, root), indent=2)

    if not args.out:
        if args.format == "sarif":
            return dataclasses.replace(reply, text=lambda style: sarif(), hints=())
        return reply
    if args.format == "json":
        content = envelope(reply, time.monotonic() - started)
    else:
        is_text = args.format == "text"
        text = report_text(report, args.min_severity, Style(colour=False)) if is_text else sarif()
        content = f"{text}\n".encode()
    os.makedirs(os.path.dirname(args.out) or ".", exist_ok=True)
    with open(args.out, "wb") as file:
        file.write(content)
    return dataclasses.replace(
        reply, text=lambda style: summary_text(report, args.min_severity, style)
    )


def _config(workspace: Workspace) -> "AuditConfig":
    from bulldogger.audit.config import load_config

    return load_config(read_config(workspace.project))


def _severity(rule: Rule, config: "AuditConfig") -> str:
    return "off" if rule.id in config.disabled else config.severities.get(rule.id, rule.severity)


def _described(rule: Rule, severity: str) -> dict[str, object]:
    fields = dataclasses.asdict(rule)
    return {"rule_id": fields.pop("id"), **fields, "severity": severity}


def _rules(args: argparse.Namespace) -> Reply:
    from bulldogger.report.audit import rules_text

    config = _config(open_workspace())
    rules = [(rule, _severity(rule, config)) for rule in RULES.values()]
    data = {"rules": [_described(*each) for each in rules]}
    hints = ["bulldogger audit explain BD1007"]
    return Reply("list", data, lambda style: rules_text(rules, style), hints=hints)


def _explain(args: argparse.Namespace) -> Reply:
    from bulldogger.audit.operations import OperationTable
    from bulldogger.report.audit import rule_text

    rule = rule_named(args.rule, "audit explain")
    config = _config(open_workspace())
    severity = _severity(rule, config)
    operations = OperationTable(config.table).patterns_of(rule.id)
    data = {**_described(rule, severity), "operations": operations}
    return Reply("info", data, lambda style: rule_text(rule, severity, operations, style))
