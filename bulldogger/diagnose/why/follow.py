"""Rerun a test to look inside one of the calls that `why` or `lines` printed."""

import ast
import difflib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

from bulldogger.base.errors import UserError
from bulldogger.diagnose.runs import find_failure
from bulldogger.diagnose.why.answers import Answer, digests_of, keep
from bulldogger.diagnose.why.explain import summary_of
from bulldogger.diagnose.why.rerun import Rerun, rerun
from bulldogger.model.documents import Json
from bulldogger.project.layout import Project
from bulldogger.trace.step.evaluation import FILE_NAME
from bulldogger.trace.step.request import Experiment, Target


@dataclass(frozen=True)
class PrintedCall:
    """A call, and the answer that named it."""

    answer: Answer
    id: str

    @property
    def args(self) -> Json:
        """As `why` showed them, if it did."""
        calls: list[Json] = self.answer.data["calls"]
        return next((each["args"] for each in calls if each["id"] == self.id), {})

    @property
    def remedy(self) -> str:
        return "Run `bulldogger why` on this failure again, and take an id from that."


def find_call(wanted: str, answers: Iterable[Answer]) -> PrintedCall:
    """By its whole id, or an end of it such as `total#2`. The newest answer that has it counts."""
    wanted = wanted.strip().replace("\\", "/").removeprefix("./")
    known: list[str] = []
    for answer in answers:
        ids = list(answer.targets)
        forms = (wanted, f":{wanted}", f"/{wanted}", f".{wanted}")
        found = [each for each in ids if each == wanted or each.endswith(forms[1])]
        found = found or [each for each in ids if each.endswith(forms[2:])]
        found = found or [each for each in ids if f":{each}".rpartition("#")[0].endswith(forms[1:])]
        if len(found) == 1:
            return PrintedCall(answer, found[0])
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


def check_code(code: str) -> None:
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


def follow(
    printed: PrintedCall,
    project: Project,
    output: str,
    seconds: float,
    experiment: Experiment | None,
) -> Json:
    answer = printed.answer
    now = digests_of(answer.digests, project)
    if edited := [path for path, digest in answer.digests.items() if now[path] != digest]:
        raise UserError(
            "code_changed",
            f"{', '.join(edited[:3])} has changed since `why` printed this id.",
            printed.remedy,
        )
    failure, target = find_failure(answer.evidence, output), Target(**answer.targets[printed.id])
    with rerun(failure, project, seconds, target, experiment) as again:
        followed = _checked(again, printed, target)
    if experiment is not None and "evaluated" not in followed:
        raise _not_reached(experiment, dict(followed["visits"]))
    if experiment is None:
        keep(replace(answer, targets={**_callees(target, followed), **answer.targets}))
    path, _, method = printed.id.rpartition("#")[0].rpartition(":")
    return {
        "failure": answer.data["failure"],
        "call": printed.id,
        "method": method,
        "path": path,
        **{name: followed.get(name) for name in ("args", "return", "raised", "return_line")},
        "args_differ": _differing(printed.args, followed["args"]),
        "outcome": again.outcome,
        **summary_of(again.failure),
        **(_experiment(experiment, followed) if experiment else _steps(followed)),
    }


def _callees(caller: Target, followed: Json) -> dict[str, Json]:
    """The targets for the ids that `lines` prints."""
    name = caller.id.rpartition("#")[0]
    above = () if followed["generator"] else caller.route  # Anyone may have resumed it.
    return {
        call["id"]: asdict(Target(call["id"], caller.test, [f"{name}:{call['from_line']}", *above]))
        for step in followed["steps"]
        for call in step.get("calls", ())
    }


def _steps(followed: Json) -> Json:
    return {"steps": followed["steps"], "objects_unwatched": followed["is_shallow"]}


def _experiment(experiment: Experiment, followed: Json) -> Json:
    evaluated = followed["evaluated"]
    return {
        "line": experiment.line,
        "visit": experiment.visit,
        "other_calls": followed["other_calls"],
        "other_visits": dict(followed["visits"])[evaluated["line"]] - 1,
        "error": evaluated.get("raised"),
        **{name: evaluated.get(name) for name in ("value", "printed", "changed")},
    }


def _checked(again: Rerun, printed: PrintedCall, target: Target) -> Json:
    match again.followed:
        case {"status": "followed"} if again.followed:
            return again.followed
        case {"status": "strayed", "route": list(route)}:
            pairs = zip(target.route, [*route, "nowhere"], strict=False)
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
        f"The rerun took another path to {printed.id}: {problem}.",
        f"The test depends on chance, the clock or what earlier runs left. {printed.remedy}",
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


def _differing(before: Json, now: Json) -> list[str]:
    """A value that was cut or hidden cannot be compared."""
    whole = [name for name in before if before[name].keys() == now[name].keys() == {"value"}]
    return [name for name in whole if before[name] != now[name]]
