"""`bulldogger probe` and `bulldogger compare`, and `show` of a probe file."""

import argparse
import os
import shlex

from bulldogger.base.terminal import plain
from bulldogger.cli.child import takes_command
from bulldogger.cli.reply import Reply
from bulldogger.commands.probe import probe
from bulldogger.commands.workspace import open_workspace
from bulldogger.report import probes
from bulldogger.trace.probe import probe_file
from bulldogger.trace.probe.compare import compare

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
    targets = [text.strip() for word in args.targets for text in word.split(",") if text.strip()]
    done = probe(open_workspace(), targets or args.targets, args.child, keep_stdout=args.json)
    if (document := done.document) is None:
        data = {"exit_code": done.exit_code, "path": None}
        return Reply("warning", data, None, done.warnings, (), done.exit_code)
    return Reply(
        "ok",
        {"exit_code": done.exit_code, "path": plain(done.path), **document},
        lambda style: f"{probes.table(document, style)}\n\nbulldogger probe: {plain(done.path)}",
        done.warnings,
        [f"bulldogger compare {shlex.quote(os.path.relpath(done.path))} OTHER_PROBE_FILE"],
        done.exit_code,
    )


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
