"""`bulldogger why`, `lines` and `eval`"""

import argparse
import functools
import math
import shlex
import textwrap
from collections.abc import Iterable

from bulldogger.base.errors import UserError
from bulldogger.cli.reply import Reply
from bulldogger.commands.workspace import Workspace, open_workspace
from bulldogger.diagnose.ranking.causes import first_failure
from bulldogger.diagnose.runs import find_failure
from bulldogger.diagnose.why import answers
from bulldogger.diagnose.why.explain import why
from bulldogger.diagnose.why.follow import check_code, find_call, follow
from bulldogger.model.documents import Json
from bulldogger.report.lines import eval_text, lines_text
from bulldogger.report.why import why_text
from bulldogger.trace.step.request import Experiment

_FAILURE = "a failure's number, its test's id or part of it, or its evidence file"
_LONGEST_TIMEOUT = 86_400
_NOTHING: Json = {"reproduced": False, "outcome": None, "calls": [], "suspects": []}


def add_why(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "failure",
        nargs="?",
        metavar="FAILURE",
        help=f"{_FAILURE}; by default, of the largest group",
    )
    _add_timeout(parser)
    parser.epilog = "examples:\n  bulldogger why\n  bulldogger why test_coupon"
    parser.set_defaults(handle=_why)


def add_lines(parser: argparse.ArgumentParser) -> None:
    _add_call(parser)
    parser.epilog = "example:\n  bulldogger lines 'shop.py:discounted#1'"
    parser.set_defaults(handle=_lines)


def add_eval(parser: argparse.ArgumentParser) -> None:
    _add_call(parser)
    parser.add_argument("code", metavar="CODE", help="an expression, or statements")
    parser.add_argument(
        "--line", type=_positive, required=True, metavar="N", help="run CODE just before this line"
    )
    parser.add_argument(
        "--visit", type=_positive, default=1, metavar="K", help="at its K-th visit; by default 1"
    )
    parser.epilog = "example:\n  bulldogger eval 'discounted#1' --line 26 'percent = percent / 100'"
    parser.set_defaults(handle=_eval)


def _add_call(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("call", metavar="CALL", help="an id that `why` or `lines` printed")
    parser.add_argument(
        "--failure", metavar="FAILURE", help=f"{_FAILURE}; by default, the last that printed CALL"
    )
    _add_timeout(parser)


def _add_timeout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=_seconds,
        default=60.0,
        metavar="SECONDS",
        help="stop the rerun after this long; by default 60",
    )


def _positive(word: str) -> int:
    if not (word.isdecimal() and len(word) < 10 and int(word) > 0):
        raise argparse.ArgumentTypeError(f"{word!r} is not a whole number from 1")
    return int(word)


def _seconds(word: str) -> float:
    seconds = float(word) if word.replace(".", "", 1).isdecimal() else math.nan
    if not 0 < seconds <= _LONGEST_TIMEOUT:
        raise argparse.ArgumentTypeError(f"{word!r} is not a number of seconds, such as 30")
    return seconds


def _why(args: argparse.Namespace) -> Reply:
    workspace = _open_for_rerun()
    project, output = workspace.project, workspace.output
    failure = find_failure(args.failure, output) if args.failure else first_failure(project, output)
    if failure is None:
        hints = ["bulldogger run -- python -m pytest"]
        return Reply("empty", _NOTHING, lambda style: "The last run has no failure.", hints=hints)
    answer = why(failure, project, workspace.settings, output, args.timeout)
    text = functools.partial(why_text, answer.data)
    if not answers.keep(answer):
        warning = "`lines` and `eval` need this evidence to be in a run folder that can be written"
        return Reply(
            "ok", answer.data, text, [warning], [f"bulldogger show {shlex.quote(failure.path)}"]
        )
    return Reply("ok", answer.data, text, hints=[_after_why(answer.data, args.failure)])


def _after_why(data: Json, given: str | None) -> str:
    calls = [each["call"] for each in data["suspects"]] + [data["failing_call"]]
    can_follow = data["outcome"] not in ("passed", "skipped") and not data["values_withheld"]
    if can_follow and (call := next(filter(None, calls), None)):
        return f"bulldogger lines {shlex.quote(call)}"
    return f"bulldogger show {shlex.quote(given) if given else data['failure']['number']}"


def _lines(args: argparse.Namespace) -> Reply:
    data = _follow(args, None)
    hints = []
    if last := next((step for step in reversed(data["steps"]) if "visit" in step), None):
        options = f" --visit {last['visit']}" if last["visit"] > 1 else ""
        options += f" --failure {shlex.quote(args.failure)}" if args.failure else ""
        hints.append(
            f"bulldogger eval {shlex.quote(data['call'])} --line {last['line']}{options} CODE"
        )
    return Reply("ok", data, functools.partial(lines_text, data), _warnings(data), hints)


def _eval(args: argparse.Namespace) -> Reply:
    code = textwrap.dedent(args.code).strip()
    check_code(code)
    data = _follow(args, Experiment(code, args.line, args.visit))
    return Reply("ok", data, functools.partial(eval_text, data), _warnings(data))


def _follow(args: argparse.Namespace, experiment: Experiment | None) -> Json:
    workspace = _open_for_rerun()
    kept: Iterable[answers.Answer] = answers.answers_in(workspace.output)
    if args.failure:
        failure = find_failure(args.failure, workspace.output)
        kept = filter(None, [answers.load_answer(failure.path)])
    printed = find_call(args.call, kept)
    return follow(printed, workspace.project, workspace.output, args.timeout, experiment)


def _warnings(data: Json) -> list[str]:
    names = ", ".join(data["args_differ"])
    return [f"this rerun passed other values than `why` showed for: {names}"] if names else []


def _open_for_rerun() -> Workspace:
    workspace = open_workspace()
    if workspace.settings.forbidden:
        raise UserError(
            "disabled", "BULLDOGGER_DISABLE is set, so a rerun could not be observed.", "Unset it."
        )
    return workspace
