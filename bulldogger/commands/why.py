"""Rerun one failed test, and keep the answer for `lines` and `eval`."""

from dataclasses import dataclass

from bulldogger.base.errors import UserError
from bulldogger.commands.workspace import Workspace
from bulldogger.diagnose.ranking.causes import first_failure
from bulldogger.diagnose.runs import find_failure
from bulldogger.diagnose.why.answers import keep
from bulldogger.diagnose.why.explain import explain
from bulldogger.model.answer import WhyAnswer


@dataclass(frozen=True)
class Explained:
    answer: WhyAnswer
    evidence: str  # The failure's file.
    is_kept: bool  # If not, `lines` and `eval` will not know its calls.


def why(workspace: Workspace, failure: str | None, seconds: float) -> Explained | None:
    """By default, the first failure of the largest cause. None if the last run has none."""
    refuse_if_disabled(workspace)
    project, output = workspace.project, workspace.output
    found = find_failure(failure, output) if failure else first_failure(project, output)
    if found is None:
        return None
    answer = explain(found, project, workspace.settings, output, seconds)
    return Explained(answer["data"], found.path, is_kept=keep(found.path, answer))


def refuse_if_disabled(workspace: Workspace) -> None:
    if workspace.settings.forbidden:
        raise UserError(
            "disabled", "BULLDOGGER_DISABLE is set, so a rerun could not be observed.", "Unset it."
        )
