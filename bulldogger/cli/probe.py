"""`bulldogger probe` and `bulldogger compare`, and `show` of a probe file."""

import argparse
import dataclasses
import os
import shlex
import sys

from bulldogger.base.errors import UserError
from bulldogger.base.terminal import plain
from bulldogger.cli.child import takes_command
from bulldogger.cli.reply import Reply
from bulldogger.commands.run import run_command, unobserved
from bulldogger.commands.workspace import Workspace, open_workspace
from bulldogger.report import probes
from bulldogger.trace.probe import lookup, probe_file
from bulldogger.trace.probe.compare import compare
from bulldogger.trace.probe.targets import ProbeTarget

DIFFERENT = 1


def add_probe(parser: argparse.ArgumentParser) -> None:
    takes_command(parser, "[options] TARGET...")
    parser.add_argument(
        "targets", nargs="+", metavar="TARGET", help="module:function or module:Class.method"
    )
    parser.epilog = "example:\n  bulldogger probe shop.billing:Invoice.amount -- python -m pytest"
    parser.set_defaults(handle=_probe)


def add_compare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="A", help="a probe file")
    parser.add_argument("after", metavar="B", help="another; the exit status is 1 if they differ")
    parser.epilog = (
        "example:\n  bulldogger compare before.json tmp/bulldogger/latest/probe-001.json"
    )
    parser.set_defaults(handle=_compare)


def show_probe(path: str) -> Reply:
    document = probe_file.read(path)
    warnings = [*map(str, probe_file.problems_in(document)), *probe_file.warnings_in(document)]
    data = {"path": plain(os.path.abspath(path)), **document}
    return Reply("ok", data, lambda style: probes.table(document, style), warnings)


def _probe(args: argparse.Namespace) -> Reply:
    workspace = open_workspace()
    targets = [text.strip() for word in args.targets for text in word.split(",") if text.strip()]
    for target in targets or args.targets:
        _check(ProbeTarget.parse(target), workspace)
    done = run_command(workspace, args.child, {"PROBE": ",".join(targets)}, keep_stdout=args.json)
    path = os.path.join(done.folder, probe_file.RUN_PROBE)
    if not os.path.exists(path) or not done.reached:
        data = {"exit_code": done.status, "path": None}
        return Reply("warning", data, None, [unobserved(workspace)], (), done.status)
    document = probe_file.read(path)
    if problems := probe_file.problems_in(document):
        saved = f" The other targets are in {path}." if document["methods"] else ""
        raise UserError(
            problems[0].code,
            " ".join(problem.message for problem in problems),
            " ".join(problem.remediation for problem in problems) + saved,
        )
    shown = show_probe(path)
    return dataclasses.replace(
        shown,
        data={"exit_code": done.status, "path": plain(path), **document},
        text=lambda style: f"{probes.table(document, style)}\n\nbulldogger probe: {plain(path)}",
        hints=[f"bulldogger compare {shlex.quote(os.path.relpath(path))} OTHER_PROBE_FILE"],
        exit_code=done.status,
    )


def _check(target: ProbeTarget, workspace: Workspace) -> None:
    """Refuse before the run what can be. The command's Python may have modules that ours lacks."""
    try:
        lookup.check(target, workspace.project)
    except UserError as problem:
        if problem.code != lookup.UNKNOWN_MODULE:
            raise
        doubt = f"{target.module} was not found here; running the command in case it finds it"
        print(f"bulldogger: {plain(doubt)}", file=sys.stderr)


def _compare(args: argparse.Namespace) -> Reply:
    documents = {path: probe_file.read(path) for path in (args.before, args.after)}
    comparison = compare(documents[args.before], documents[args.after])
    return Reply(
        "check",
        comparison,
        lambda style: probes.differences(comparison, style),
        [
            f"{path}: {text}"
            for path, each in documents.items()
            for text in probe_file.warnings_in(each)
        ],
        exit_code=0 if comparison["identical"] else DIFFERENT,
    )
