"""Rerun a test to look inside one of the calls that `why` or `lines` printed."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

from bulldogger.base.errors import UserError
from bulldogger.diagnose.runs import find_failure
from bulldogger.diagnose.why.answers import digests_of, keep, load_answer
from bulldogger.diagnose.why.explain import summary_of
from bulldogger.diagnose.why.rerun import Rerun, rerun
from bulldogger.model.answer import AnswerFile, CallAddress, EvalAnswer, FollowedCall, LinesAnswer
from bulldogger.model.documents import Json
from bulldogger.model.entry import Entry
from bulldogger.project.layout import Project
from bulldogger.trace.step.request import Experiment

_ASK_AGAIN = "Run `bulldogger why` on this failure again, and take an id from that."


@dataclass(frozen=True)
class PrintedCall:
    """A call, and the answer that named it."""

    evidence: str  # The failure's file.
    answer: AnswerFile
    address: CallAddress


def find_call(wanted: str, evidence_files: Iterable[str]) -> PrintedCall:
    """By its whole id, or an end of it such as `total#2`. The first answer that has it counts."""
    wanted = wanted.strip().replace("\\", "/").removeprefix("./")
    known: list[str] = []
    for evidence in evidence_files:
        if (answer := load_answer(evidence)) is None:
            continue
        ids = list(answer["targets"])
        forms = (wanted, f":{wanted}", f"/{wanted}", f".{wanted}")
        found = [each for each in ids if each == wanted or each.endswith(forms[1])]
        found = found or [each for each in ids if each.endswith(forms[2:])]
        found = found or [each for each in ids if f":{each}".rpartition("#")[0].endswith(forms[1:])]
        if len(found) == 1:
            return PrintedCall(evidence, answer, answer["targets"][found[0]])
        if found:
            choices = ", ".join(found[:4])
            raise UserError("ambiguous_call", f"{wanted!r} may be {choices}.", "Give the whole id.")
        known += ids
    nearest = difflib.get_close_matches(wanted, known, n=1, cutoff=0.3)
    raise UserError(
        "no_such_call",
        f"Neither `why` nor `lines` has printed a call {wanted!r}.",
        f"Did you mean {nearest[0]}? For a folded call, run `lines` on its caller."
        if nearest
        else "Run `bulldogger why`, and take an id from it.",
    )


def follow_lines(
    printed: PrintedCall, project: Project, output: str, seconds: float
) -> LinesAnswer:
    call, report = _follow(printed, project, output, seconds, None)
    targets = {**_callees(printed.address, report), **printed.answer["targets"]}
    keep(printed.evidence, {**printed.answer, "targets": targets})
    return {**call, "steps": report["steps"], "objects_unwatched": report["is_shallow"]}


def try_code(
    printed: PrintedCall, project: Project, output: str, seconds: float, experiment: Experiment
) -> EvalAnswer:
    call, report = _follow(printed, project, output, seconds, experiment)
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


def _follow(
    printed: PrintedCall,
    project: Project,
    output: str,
    seconds: float,
    experiment: Experiment | None,
) -> tuple[FollowedCall, Json]:
    """What both commands answer, and all that the child's `Follower` reported."""
    digests, address = printed.answer["digests"], printed.address
    now = digests_of(digests, project)
    if edited := [path for path, digest in digests.items() if now[path] != digest]:
        message = f"{', '.join(edited[:3])} has changed since `why` printed this id."
        raise UserError("code_changed", message, _ASK_AGAIN)
    failure = find_failure(printed.evidence, output)
    with rerun(failure, project, seconds, address, experiment) as again:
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
