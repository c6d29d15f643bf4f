"""`bulldogger record` and `bulldogger export`, and `show` of a trace."""

import argparse
import os
import shlex
from typing import Any

from bulldogger.base.terminal import count, plain
from bulldogger.cli.child import takes_command
from bulldogger.cli.reply import Reply
from bulldogger.commands.record import record
from bulldogger.commands.workspace import open_workspace
from bulldogger.report.traces import call_tree
from bulldogger.trace.read.export import FORMATS, export
from bulldogger.trace.read.trace_file import TraceFile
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
    tree = fold(trace)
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
    options = {
        "--include": ("record_include", args.include and ",".join(args.include)),
        "--exclude": ("record_exclude", args.exclude and ",".join(args.exclude)),
        "--depth": ("record_depth", args.depth),
        "--max-mb": ("max_trace_mb", args.max_mb),
        "--full": ("record_full", "1" if args.full else None),
    }
    done = record(open_workspace(), args.child, options, keep_stdout=args.json)
    paths = [*map(plain, done.paths)]
    data = {"exit_code": done.exit_code, "path": next(iter(paths), None), "paths": paths}
    if not paths:
        return Reply("empty", data, None, done.warnings, (), done.exit_code)
    text = "\n".join(f"bulldogger trace: {path}" for path in paths)
    hints = [f"bulldogger show {shlex.quote(os.path.relpath(done.paths[0]))}"]
    return Reply("ok", data, lambda style: text, done.warnings, hints, done.exit_code)


def _export(args: argparse.Namespace) -> Reply:
    done = export(args.trace, args.out, args.format)
    data = {"path": plain(os.path.abspath(done.path)), "format": args.format, "events": done.events}
    text = f"Wrote {count(done.events, 'event')} to {plain(done.path)}"
    return Reply("ok", data, lambda style: text, done.warnings)
