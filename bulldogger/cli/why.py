"""`bulldogger why`, `lines` and `eval`"""

import argparse
import functools
import math
import shlex
import textwrap

from bulldogger.cli.reply import Reply
from bulldogger.commands.garbage import never_collected
from bulldogger.commands.lines import evaluate, lines
from bulldogger.commands.why import why
from bulldogger.commands.workspace import open_workspace
from bulldogger.model.answer import FollowedCall, WhyAnswer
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
    with never_collected():
        found = why(open_workspace(), args.failure, args.timeout)
    if found is None:
        hints = ["bulldogger run -- python -m pytest"]
        return Reply("empty", _NOTHING, lambda style: "The last run has no failure.", hints=hints)
    text = functools.partial(why_text, found.answer)
    if not found.is_kept:
        warning = "`lines` and `eval` need this evidence to be in a run folder that can be written"
        hints = [f"bulldogger show {shlex.quote(found.evidence)}"]
        return Reply("ok", found.answer, text, [warning], hints)
    return Reply("ok", found.answer, text, hints=[_after_why(found.answer, args.failure)])


def _after_why(data: WhyAnswer, given: str | None) -> str:
    calls = [each["call"] for each in data["suspects"]] + [data["failing_call"]]
    can_follow = data["outcome"] not in ("passed", "skipped") and not data["values_withheld"]
    if can_follow and (call := next(filter(None, calls), None)):
        return f"bulldogger lines {shlex.quote(call)}"
    return f"bulldogger show {shlex.quote(given) if given else data['failure']['number']}"


def _lines(args: argparse.Namespace) -> Reply:
    data = lines(open_workspace(), args.call, args.failure, args.timeout)
    hints = []
    if last := next((step for step in reversed(data["steps"]) if "visit" in step), None):
        options = f" --visit {last['visit']}" if last["visit"] > 1 else ""
        options += f" --failure {shlex.quote(args.failure)}" if args.failure else ""
        hints.append(
            f"bulldogger eval {shlex.quote(data['call'])} --line {last['line']}{options} CODE"
        )
    return Reply("ok", data, functools.partial(lines_text, data), _warnings(data), hints)


def _eval(args: argparse.Namespace) -> Reply:
    experiment = Experiment(textwrap.dedent(args.code).strip(), args.line, args.visit)
    data = evaluate(open_workspace(), args.call, args.failure, args.timeout, experiment)
    return Reply("ok", data, functools.partial(eval_text, data), _warnings(data))


def _warnings(data: FollowedCall) -> list[str]:
    names = ", ".join(data["args_differ"])
    return [f"this rerun passed other values than `why` showed for: {names}"] if names else []
