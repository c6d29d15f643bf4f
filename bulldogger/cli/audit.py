"""`audit static`, `audit runtime`, `audit report`, `audit rules` and `audit explain`."""

import argparse
import dataclasses
import json
import os
import sys
import time

from bulldogger.audit.report import AuditReport
from bulldogger.audit.rules import SEVERITIES, Rule
from bulldogger.base.errors import UserError
from bulldogger.base.terminal import Style
from bulldogger.cli.child import takes_command
from bulldogger.cli.reply import Reply, envelope, error_reply
from bulldogger.commands import audit
from bulldogger.commands.workspace import open_workspace
from bulldogger.report.audit import report_text, rule_text, rules_text, summary_text
from bulldogger.report.ci import on_github
from bulldogger.report.sarif import to_sarif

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
    _add_report_options(static)
    static.set_defaults(handle=_static)

    runtime = add(
        "runtime", "run a command, and catch what blocks its loops", "-- python -m pytest"
    )
    takes_command(runtime, "[options]")
    _add_report_options(runtime)
    runtime.set_defaults(handle=_runtime)

    report = add("report", "report on a run made with BULLDOGGER_AUDIT=1", "--format text")
    report.add_argument("run", nargs="?", metavar="RUN", help="its folder (default: the last run)")
    _add_report_options(report)
    report.set_defaults(handle=_report)

    add("rules", "list the rules", "").set_defaults(handle=_rules)

    explain = add("explain", "explain one rule, with its remedy", "BD1007")
    explain.add_argument("rule", metavar="RULE")
    explain.set_defaults(handle=_explain)


def _add_report_options(parser: argparse.ArgumentParser) -> None:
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
    started = time.monotonic()
    _settle_format(args)
    workspace = audit.workspace_around(args.paths)
    report = audit.audit_code(
        workspace,
        args.paths,
        baseline=args.baseline,
        use_cache=not args.no_cache,
        progress=_ProgressLine().show,
    )
    return _report_reply(report, args, workspace.project.root, started)


def _runtime(args: argparse.Namespace) -> Reply:
    started = time.monotonic()
    _settle_format(args)
    workspace = open_workspace()
    done = audit.audit_command(workspace, args.child, baseline=args.baseline, keep_stdout=args.json)
    if isinstance(done.report, UserError):
        reply = error_reply(done.report)
    else:
        reply = _report_reply(done.report, args, workspace.project.root, started)
    return dataclasses.replace(reply, exit_code=done.status or reply.exit_code)


def _report(args: argparse.Namespace) -> Reply:
    started = time.monotonic()
    _settle_format(args)
    workspace = open_workspace()
    report = audit.audit_run(workspace, args.run, baseline=args.baseline)
    return _report_reply(report, args, workspace.project.root, started)


class _ProgressLine:
    """One line on stderr, if that is a terminal, wiped when the work is done."""

    def __init__(self) -> None:
        self._shown_at = 0.0 if sys.stderr.isatty() else float("inf")

    def show(self, doing: str, done: int, total: int) -> None:
        now = time.monotonic()
        if now - self._shown_at > (_SECONDS_BETWEEN_UPDATES if total else -1):
            self._shown_at = now
            line = f"{doing} {done:,} of {total:,}" if total else doing
            print(f"\r{line:<40}\r", end="", file=sys.stderr, flush=True)


def _settle_format(args: argparse.Namespace) -> None:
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


def _report_reply(
    report: AuditReport, args: argparse.Namespace, root: str, started: float
) -> Reply:
    if on_github(os.environ):
        from bulldogger.report.remarks import publish_audit  # Slow to import.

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


def _described(rule: Rule) -> dict[str, object]:
    fields = dataclasses.asdict(rule)
    return {"rule_id": fields.pop("id"), **fields}


def _rules(args: argparse.Namespace) -> Reply:
    rules = audit.list_rules(open_workspace())
    data = {"rules": [_described(rule) for rule in rules]}
    hints = ["bulldogger audit explain BD1007"]
    return Reply("list", data, lambda style: rules_text(rules, style), hints=hints)


def _explain(args: argparse.Namespace) -> Reply:
    found = audit.explain_rule(open_workspace(), args.rule)
    data = {**_described(found.rule), "operations": found.operations}
    return Reply("info", data, lambda style: rule_text(found.rule, found.operations, style))
