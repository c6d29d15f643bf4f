"""`bulldogger select` and `bulldogger explain`"""

import argparse
import shlex

from bulldogger.base.terminal import Style, plain
from bulldogger.cli.reply import Kind, Reply
from bulldogger.commands.select import explain, select
from bulldogger.commands.workspace import open_workspace
from bulldogger.impact.nodes import Change

RUN_EVERYTHING = 10
NOTHING_TO_RUN = 20

_BASE_HELP = "also count what differs from this git revision"


def add_select(parser: argparse.ArgumentParser) -> None:
    changes = parser.add_mutually_exclusive_group()
    changes.add_argument("--base", metavar="REF", help=_BASE_HELP)
    changes.add_argument(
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


def _select(args: argparse.Namespace) -> Reply:
    answer = select(open_workspace(), base=args.base, pre_edit=args.pre_edit)
    name, selection = answer.selection_id, answer.selection
    data = {
        "selection_id": name,
        "run_all": selection.run_all is not None,
        "run_all_reason": selection.run_all,
        "selected": [{"id": test.id, "reasons": why} for test, why, _ in selection.selected],
        "targets": answer.targets,
        "changed": [*map(_changed, selection.changes)],
        "uncovered": [{"path": node.path, "function": node.name} for node in selection.uncovered],
        "summary": answer.summary,
    }
    code = RUN_EVERYTHING if selection.run_all else 0 if selection.selected else NOTHING_TO_RUN
    kind: Kind = "empty" if code == NOTHING_TO_RUN else "list"
    if args.targets:
        lines = "" if selection.run_all else "\n".join(map(plain, answer.targets))
        return Reply(kind, data, (lambda style: lines) if lines else None, exit_code=code)

    def text(style: Style) -> str:
        from bulldogger.report.selection import selection_text

        return selection_text(selection, name, style)

    hints = [shlex.join(["bulldogger", "explain", each.test.id]) for each in selection.selected[:1]]
    return Reply(kind, data, text, hints=hints, exit_code=code)


def _explain(args: argparse.Namespace) -> Reply:
    from bulldogger.report.selection import explanation_text

    answer = explain(open_workspace(), args.test, base=args.base, selection_id=args.selection)
    return Reply(
        "info", answer, lambda style: explanation_text(answer.tests, answer.changed, style)
    )


def _changed(change: Change) -> dict[str, str]:
    is_word = change.how in ("edited", "added", "removed", "unparsable", "planned")
    how = {"change": change.how} if is_word else {"change": "edited", "detail": change.how}
    return {**change.node._asdict(), **how}
