"""`lines` and `eval`: rerun a test to look inside one of the calls that were printed."""

import ast

from bulldogger.base.errors import UserError
from bulldogger.commands.why import refuse_if_disabled
from bulldogger.commands.workspace import Workspace
from bulldogger.diagnose.runs import find_failure
from bulldogger.diagnose.why.answers import PrintedCall, answered_in, digests_of, find_call, keep
from bulldogger.diagnose.why.explain import summary_of
from bulldogger.diagnose.why.rerun import Rerun, rerun
from bulldogger.model.answer import CallAddress, EvalAnswer, FollowedCall, LinesAnswer
from bulldogger.model.documents import Json
from bulldogger.model.entry import Entry
from bulldogger.trace.step.evaluation import FILE_NAME
from bulldogger.trace.step.request import Experiment

_ASK_AGAIN = "Run `bulldogger why` on this failure again, and take an id from that."


def lines(workspace: Workspace, wanted: str, failure: str | None, seconds: float) -> LinesAnswer:
    printed = _printed_call(workspace, wanted, failure)
    call, report = _follow(workspace, printed, seconds, None)
    targets = {**_callees(printed.address, report), **printed.answer["targets"]}
    keep(printed.evidence, {**printed.answer, "targets": targets})
    return {**call, "steps": report["steps"], "objects_unwatched": report["is_shallow"]}


def evaluate(
    workspace: Workspace, wanted: str, failure: str | None, seconds: float, experiment: Experiment
) -> EvalAnswer:
    _check_code(experiment.code)
    call, report = _follow(
        workspace, _printed_call(workspace, wanted, failure), seconds, experiment
    )
    visits = dict(report["visits"])
    if (evaluated := report.get("evaluated")) is None:
        raise _not_reached(experiment, visits)
    return {
        **call,
        "line": experiment.line,
        "visit": experiment.visit,
        "other_calls": report["other_calls"],
        "other_visits": visits[evaluated["line"]] - 1,
        "error": evaluated.get("raised"),
        "value": evaluated.get("value"),
        "printed": evaluated.get("printed"),
        "changed": evaluated["changed"],
    }


def _check_code(code: str) -> None:
    try:
        compile(code, FILE_NAME, "exec")
        problem = None if ast.parse(code).body else "it is empty"
    except (SyntaxError, ValueError) as error:
        problem = getattr(error, "msg", str(error))
    if problem:
        raise UserError(
            "bad_code",
            f"CODE cannot be run: {problem}.",
            "Give an expression or statements, in quotes. `return` and `await` cannot be used.",
        )


def _printed_call(workspace: Workspace, wanted: str, failure: str | None) -> PrintedCall:
    refuse_if_disabled(workspace)
    output = workspace.output
    return find_call(
        wanted, [find_failure(failure, output).path] if failure else answered_in(output)
    )


def _follow(
    workspace: Workspace, printed: PrintedCall, seconds: float, experiment: Experiment | None
) -> tuple[FollowedCall, Json]:
    """What both commands answer, and all that the child's `Follower` reported."""
    digests, address = printed.answer["digests"], printed.address
    now = digests_of(digests, workspace.project)
    if edited := [path for path, digest in digests.items() if now[path] != digest]:
        message = f"{', '.join(edited[:3])} has changed since `why` printed this id."
        raise UserError("code_changed", message, _ASK_AGAIN)
    failure = find_failure(printed.evidence, workspace.output)
    with rerun(failure, workspace.project, seconds, address, experiment) as again:
        report = _report_of(again, address)
    path, _, method = address["id"].rpartition("#")[0].rpartition(":")
    shown = (
        each["args"] for each in printed.answer["data"]["calls"] if each["id"] == address["id"]
    )
    call: FollowedCall = {
        **summary_of(failure, again),
        "call": address["id"],
        "method": method,
        "path": path,
        "args": report["args"],
        "args_differ": _differing(next(shown, {}), report["args"]),
        "return": report.get("return"),
        "raised": report.get("raised"),
        "return_line": report.get("return_line"),
    }
    return call, report


def _callees(caller: CallAddress, report: Json) -> dict[str, CallAddress]:
    """For the ids that `lines` prints."""
    name, test = caller["id"].rpartition("#")[0], caller["test"]
    above = [] if report["generator"] else caller["route"]  # Anyone may have resumed it.
    return {
        call["id"]: {
            "id": call["id"],
            "test": test,
            "route": [f"{name}:{call['from_line']}", *above],
        }
        for step in report["steps"]
        for call in step.get("calls", ())
    }


def _report_of(again: Rerun, address: CallAddress) -> Json:
    match again.followed:
        case {"status": "followed"} if again.followed:
            return again.followed
        case {"status": "strayed", "route": list(route)}:
            pairs = zip(address["route"], [*route, "nowhere"], strict=False)
            was, now = next(pair for pair in pairs if pair[0] != pair[1])
            problem = f"it came from {now}, not from {was}"
        case {"status": "not_called"}:
            problem = "it was not made, or only in another process"
        case _:
            how = "ran out of time" if again.outcome == "timed_out" else "ended abruptly"
            raise UserError(
                "rerun_unfinished",
                f"The rerun {how}, and could not report on the call.",
                "If the test is merely slow, raise --timeout.",
            )
    raise UserError(
        "other_path",
        f"The rerun took another path to {address['id']}: {problem}.",
        f"The test depends on chance, the clock or what earlier runs left. {_ASK_AGAIN}",
    )


def _not_reached(experiment: Experiment, visits: dict[int, int]) -> UserError:
    if times := visits.get(experiment.line):
        message = f"Line {experiment.line} has no visit {experiment.visit} in this call."
        return UserError("not_reached", message, f"Give a --visit from 1 to {times}.")
    return UserError(
        "not_reached",
        f"This call does not reach line {experiment.line}, so the code was not run.",
        f"It reaches lines {', '.join(map(str, list(visits)[:40]))}.",
    )


def _differing(before: dict[str, Entry], now: dict[str, Entry]) -> list[str]:
    """A value that was cut or hidden cannot be compared."""
    whole = [name for name in before if before[name].keys() == now[name].keys() == {"value"}]
    return [name for name in whole if before[name] != now[name]]
