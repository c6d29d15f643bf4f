"""`why`, `lines` and `eval`. Each reruns one failed test, and stops it after `seconds`."""

import ast
from dataclasses import dataclass

from bulldogger.base.errors import UserError
from bulldogger.commands.workspace import Workspace
from bulldogger.diagnose.ranking.causes import first_failure
from bulldogger.diagnose.runs import find_failure
from bulldogger.diagnose.why.answers import answered_in, keep
from bulldogger.diagnose.why.explain import explain
from bulldogger.diagnose.why.follow import PrintedCall, find_call, follow_lines, try_code
from bulldogger.model.answer import EvalAnswer, LinesAnswer, WhyAnswer
from bulldogger.trace.step.evaluation import FILE_NAME
from bulldogger.trace.step.request import Experiment


@dataclass(frozen=True)
class Explained:
    answer: WhyAnswer
    evidence: str  # The failure's file.
    is_kept: bool  # If not, `lines` and `eval` will not know its calls.


def why(workspace: Workspace, failure: str | None, seconds: float) -> Explained | None:
    """By default, the first failure of the largest cause. None if the last run has none."""
    _refuse_if_disabled(workspace)
    project, output = workspace.project, workspace.output
    found = find_failure(failure, output) if failure else first_failure(project, output)
    if found is None:
        return None
    answer = explain(found, project, workspace.settings, output, seconds)
    return Explained(answer["data"], found.path, is_kept=keep(found.path, answer))


def lines(workspace: Workspace, call: str, failure: str | None, seconds: float) -> LinesAnswer:
    printed = _printed_call(workspace, call, failure)
    return follow_lines(printed, workspace.project, workspace.output, seconds)


def evaluate(
    workspace: Workspace, call: str, failure: str | None, seconds: float, experiment: Experiment
) -> EvalAnswer:
    _check_code(experiment.code)
    printed = _printed_call(workspace, call, failure)
    return try_code(printed, workspace.project, workspace.output, seconds, experiment)


def _printed_call(workspace: Workspace, call: str, failure: str | None) -> PrintedCall:
    _refuse_if_disabled(workspace)
    output = workspace.output
    return find_call(call, [find_failure(failure, output).path] if failure else answered_in(output))


def _refuse_if_disabled(workspace: Workspace) -> None:
    if workspace.settings.forbidden:
        raise UserError(
            "disabled", "BULLDOGGER_DISABLE is set, so a rerun could not be observed.", "Unset it."
        )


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
