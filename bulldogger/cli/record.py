"""`bulldogger record` and `bulldogger export`, and `show` of a trace."""

import argparse
import os
import shlex
from typing import Any

from bulldogger.base.errors import UserError
from bulldogger.base.terminal import Style, count, plain
from bulldogger.cli.child import takes_command
from bulldogger.cli.reply import Reply
from bulldogger.commands.run import run_command, unobserved
from bulldogger.commands.workspace import open_workspace
from bulldogger.project.settings import overridden
from bulldogger.report.traces import call_tree
from bulldogger.trace.read.export import FORMATS, export
from bulldogger.trace.read.trace_file import NOTHING_RECORDED, TraceFile, traces_in
from bulldogger.trace.read.tree import TreeNode, fold


def add_record(parser: argparse.ArgumentParser) -> None:
    takes_command(parser, "[options]")
    pattern: dict[str, Any] = {"action": "append", "metavar": "PATTERN"}
    parser.add_argument("--include", **pattern, help="record only this path, module or function")
    parser.add_argument("--exclude", **pattern, help="leave out this path, module or function")
    parser.add_argument("--depth", "--max-depth", metavar="N", help="record N levels of calls")
    parser.add_argument("--max-mb", metavar="N", help="stop each trace at N megabytes (1000)")
    parser.add_argument(
        "--full", action="store_true", help="never show a nested value in outline; much slower"
    )
    parser.epilog = "example:\n  bulldogger record --exclude tests -- python -m pytest -k total"
    parser.set_defaults(handle=_record)


def add_export(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", help="a trace-NNN.jsonl")
    parser.add_argument("--format", choices=FORMATS, required=True, type=str.lower)
    parser.add_argument(
        "--out", required=True, metavar="F", help="a new file, or an earlier export"
    )
    parser.epilog = (
        "example:\n"
        "  bulldogger export tmp/bulldogger/latest/trace-001.jsonl --format sqlite --out calls.db"
    )
    parser.set_defaults(handle=_export)


def show_trace(path: str) -> Reply:
    trace = TraceFile(path)
    try:
        tree = fold(trace)
        call_tree(tree, Style(colour=False))
    except (TypeError, AttributeError):
        raise trace.damaged("a field is of the wrong type") from None
    data = {
        "path": plain(os.path.abspath(path)),
        **trace.header,
        "calls": tree.calls,
        "raised_exits": tree.raised,
        "tree": [_as_data(top) for top in tree.tops],
    }
    hints = [f"bulldogger export {shlex.quote(path)} --format sqlite --out calls.db"]
    return Reply("ok", data, lambda style: call_tree(tree, style), trace.warnings, hints)


def _as_data(node: TreeNode) -> dict[str, Any]:
    return {
        "title": node.title,
        "call": node.call,
        "return": node.end,
        "children": [_as_data(child) for child in node.children],
        "folded": node.folded,
    }


def _record(args: argparse.Namespace) -> Reply:
    workspace = open_workspace()
    options = {
        "--include": ("record_include", args.include and ",".join(args.include)),
        "--exclude": ("record_exclude", args.exclude and ",".join(args.exclude)),
        "--depth": ("record_depth", args.depth),
        "--max-mb": ("max_trace_mb", args.max_mb),
        "--full": ("record_full", "1" if args.full else None),
    }
    overridden(workspace.settings, options)  # Refuses a malformed one.
    switches = {name.upper(): value for name, value in options.values() if value is not None}
    done = run_command(workspace, args.child, {"RECORD": "1", **switches}, keep_stdout=args.json)
    paths = traces_in(done.folder)
    data = {
        "exit_code": done.status,
        "path": next(map(plain, paths), None),
        "paths": [*map(plain, paths)],
    }
    if not paths:
        warning = NOTHING_RECORDED if done.reached else unobserved(workspace)
        return Reply("empty", data, None, [warning], (), done.status)
    return Reply(
        "ok",
        data,
        lambda style: "\n".join(f"bulldogger trace: {plain(path)}" for path in paths),
        [f"{os.path.basename(path)}: {text}" for path in paths for text in _ending(path)],
        [f"bulldogger show {shlex.quote(os.path.relpath(paths[0]))}"],
        done.status,
    )


def _ending(path: str) -> list[str]:
    try:
        return TraceFile(path).ending()
    except UserError as problem:  # Killed before it had written its first line.
        return [problem.message]


def _export(args: argparse.Namespace) -> Reply:
    done = export(args.trace, args.out, args.format)
    data = {"path": plain(os.path.abspath(done.path)), "format": args.format, "events": done.events}
    text = f"Wrote {count(done.events, 'event')} to {plain(done.path)}"
    return Reply("ok", data, lambda style: text, done.warnings)
