"""`bulldogger select` and `bulldogger explain`"""

import argparse
import os
import shlex

from bulldogger.base.terminal import Style, plain
from bulldogger.cli.reply import Kind, Reply
from bulldogger.commands.workspace import Workspace, open_workspace
from bulldogger.impact.select.explain import explain
from bulldogger.impact.select.present import Present
from bulldogger.impact.select.rules import load_rules
from bulldogger.impact.select.selection import Selection, select, targets
from bulldogger.impact.store import log

RUN_EVERYTHING = 10
NOTHING_TO_RUN = 20

_BASE_HELP = "also count what differs from this git revision"


def add_select(parser: argparse.ArgumentParser) -> None:
    supposed = parser.add_mutually_exclusive_group()
    supposed.add_argument("--base", metavar="REF", help=_BASE_HELP)
    supposed.add_argument(
        "--pre-edit",
        metavar="PATH[:FUNCTION]",
        help="the reach of an edit that is not made yet; implies --json",
    )
    parser.add_argument("--agent", action="store_true", help="the same as --json")
    parser.add_argument(
        "--targets", action="store_true", help="print only the runner's arguments, one a line"
    )
    parser.epilog = (
        "exit status: 0 run the tests listed, 10 run everything, 20 nothing to run\n\n"
        "examples:\n  bulldogger select\n  bulldogger select --base origin/main --json\n"
        "  bulldogger select --pre-edit shop/billing.py:Invoice.amount"
    )
    parser.set_defaults(handle=_select)


def add_explain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("test", metavar="TEST", help="a test's id, or part of it")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--selection", metavar="ID", help="a stored selection, not the present one")
    which.add_argument("--base", metavar="REF", help=_BASE_HELP)
    parser.epilog = (
        "examples:\n  bulldogger explain tests/test_billing.py::test_total\n"
        "  bulldogger explain test_total --selection 3f9a1c02b7de"
    )
    parser.set_defaults(handle=_explain)


def _selection(workspace: Workspace, base: str | None, pre_edit: str | None = None) -> Selection:
    present = Present(workspace.project, workspace.output, os.environ)
    rules = load_rules(workspace.project, workspace.settings)
    base = workspace.settings.select_base if base is None else base
    return select(present, workspace.output, rules, base=base, pre_edit=pre_edit)


def _select(args: argparse.Namespace) -> Reply:
    workspace = open_workspace()
    selection = _selection(workspace, args.base, args.pre_edit)
    name = log.keep_selection(workspace.output, selection)
    chosen, skipped = len(selection.selected), len(selection.skipped)
    saved = sum(test.duration for test in selection.skipped)
    source = "select" if args.pre_edit is None else "pre-edit"
    counts = (chosen, chosen + skipped)
    log.log_selection(workspace.output, name, source, selection.run_all, counts, saved)
    data = {
        "selection_id": name,
        "run_all": selection.run_all is not None,
        "run_all_reason": selection.run_all,
        "selected": [{"id": test.id, "reasons": why} for test, why, _ in selection.selected],
        "targets": targets(selection),
        "changed": [{**node._asdict(), "change": how} for node, how in selection.changes],
        "uncovered": [{"path": node.path, "function": node.name} for node in selection.uncovered],
        "summary": {
            "selected": chosen,
            "skipped": skipped,
            "total": chosen + skipped,
            "estimated_time_saved_s": round(saved, 3),
        },
    }
    code = RUN_EVERYTHING if selection.run_all else 0 if chosen else NOTHING_TO_RUN
    kind: Kind = "empty" if code == NOTHING_TO_RUN else "list"
    if args.targets:
        lines = "" if selection.run_all else "\n".join(map(plain, targets(selection)))
        return Reply(kind, data, (lambda style: lines) if lines else None, exit_code=code)

    def text(style: Style) -> str:
        from bulldogger.report.selection import selection_text

        return selection_text(selection, name, style)

    hints = [shlex.join(["bulldogger", "explain", each.test.id]) for each in selection.selected[:1]]
    return Reply(kind, data, text, hints=hints, exit_code=code)


def _explain(args: argparse.Namespace) -> Reply:
    from bulldogger.report.selection import explanation_text

    workspace = open_workspace()
    if args.selection is None:
        document = log.document_of(_selection(workspace, args.base))
    else:
        document = log.load_selection(workspace.output, args.selection)
    tests = explain(args.test, document)
    data = {"selection_id": args.selection, "tests": tests, "changed": document["changed"]}
    return Reply("info", data, lambda style: explanation_text(tests, document["changed"], style))
