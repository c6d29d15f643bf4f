"""Which tests the present changes affect, why, and the graph behind that."""

import os
from dataclasses import dataclass

from bulldogger.base.errors import UserError
from bulldogger.commands.workspace import Workspace
from bulldogger.impact.select import selection
from bulldogger.impact.select.explain import Verdict, verdicts
from bulldogger.impact.select.present import Present
from bulldogger.impact.select.rules import load_rules
from bulldogger.impact.select.selection import Selection
from bulldogger.impact.store import database, log
from bulldogger.model.documents import Json


@dataclass(frozen=True)
class SelectAnswer:
    selection_id: str
    selection: Selection
    summary: log.SelectionSummary
    targets: list[str]


@dataclass(frozen=True)
class ExplainAnswer:
    selection_id: str | None
    tests: list[Verdict]
    changed: list[str]


def select(
    workspace: Workspace, *, base: str | None = None, pre_edit: str | None = None
) -> SelectAnswer:
    """The selection is also kept, for `explain`, and logged."""
    found = _selection(workspace, base, pre_edit)
    chosen, skipped = len(found.selected), len(found.skipped)
    saved = round(sum(test.duration for test in found.skipped), 3)
    summary = log.SelectionSummary(chosen, skipped, chosen + skipped, saved)
    source = "select" if pre_edit is None else "pre-edit"
    name = log.keep_selection(workspace.output, found, source, summary)
    return SelectAnswer(name, found, summary, found.targets())


def explain(
    workspace: Workspace, test: str, *, base: str | None = None, selection_id: str | None = None
) -> ExplainAnswer:
    """`test` is an id or a part of one. Without `selection_id`, for the present selection."""
    if selection_id is None:
        document = log.document_of(_selection(workspace, base))
    else:
        document = log.load_selection(workspace.output, selection_id)
    return ExplainAnswer(selection_id, verdicts(test, document), document["changed"])


def graph(workspace: Workspace, test: str | None = None) -> Json:
    from bulldogger.impact.store.graph import export  # `select` need not wait for it.

    try:
        with database.reading(workspace.output) as store:
            return export(store, _present(workspace), test)
    except database.Unusable as problem:
        remedy = "Record a run with `bulldogger run -- python -m pytest`."
        raise UserError("no_store", f"There is no graph: {problem}.", remedy) from None


def _selection(workspace: Workspace, base: str | None, pre_edit: str | None = None) -> Selection:
    rules = load_rules(workspace.project, workspace.settings)
    base = workspace.settings.select_base if base is None else base
    return selection.select(_present(workspace), rules, base=base, pre_edit=pre_edit)


def _present(workspace: Workspace) -> Present:
    return Present(workspace.project, workspace.output, os.environ)
