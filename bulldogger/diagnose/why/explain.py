"""Rerun a failed test, and say what led to its failure."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bulldogger.diagnose.ranking.causes import failed_like, finished
from bulldogger.diagnose.ranking.facts import Facts, with_facts
from bulldogger.diagnose.ranking.suspects import Suspect, rank
from bulldogger.diagnose.runs import load_run
from bulldogger.diagnose.why.answers import digests_of
from bulldogger.diagnose.why.calls import History, TracedCall, read_history
from bulldogger.diagnose.why.excerpt import excerpt, telling_calls
from bulldogger.diagnose.why.origin import ValueOrigin, find_origin
from bulldogger.diagnose.why.quotes import Quotes
from bulldogger.diagnose.why.refine import refine
from bulldogger.diagnose.why.rerun import Rerun, rerun
from bulldogger.evidence.files import Stored
from bulldogger.impact.nodes import Node
from bulldogger.model.answer import (
    SCHEMA_VERSION,
    AnswerFile,
    CallAddress,
    FailingStatement,
    ListedCall,
    ListedOrigin,
    ListedSuspect,
    RerunSummary,
    WhyAnswer,
)
from bulldogger.model.entry import Entry
from bulldogger.project.layout import Project
from bulldogger.project.settings import Settings

SUSPECTS_WITH_CALLS = 5

_LONGEST_ROUTE = 50
_WITHHELD: Entry = {"redacted": True, "reason": "value"}


def explain(
    failure: Stored, project: Project, settings: Settings, output: str, seconds: float
) -> AnswerFile:
    with rerun(failure, project, seconds) as again:
        history = read_history(again.traces, failure.document["test"]["id"], again.failure)
    # A trace that was not closed may hold secrets, so no value is quoted from it.
    origin = find_origin(history, again.failure) if again.failure and history.is_closed else None
    suspects = _suspects(failure, again, history, origin, project, output)
    suspected = telling_calls([each.node for each in suspects], history, origin)
    best = [suspected.get(each.node) for each in suspects[:SUSPECTS_WITH_CALLS]]
    shown = excerpt(history, origin, [call for call in best if call])
    quotes = Quotes(project, settings, again.sources)
    paths = {*again.sources, *(node.path for node in history.by_function)}
    data: WhyAnswer = {
        **summary_of(failure, again),
        "reproduced": again.outcome == "reproduced",
        "edited_since": _edited_since(failure, paths, project),
        "origin": _origin(origin, quotes) if origin else None,
        "calls": _calls(shown, history, quotes),
        "calls_total": len(history.calls),
        "failing_call": history.failing.start["id"] if history.failing else None,
        "trace_truncated": history.is_cut,
        "values_withheld": not history.is_closed,
        "suspects": [_suspect(each, suspected, shown) for each in suspects],
    }
    return {
        "schema_version": SCHEMA_VERSION,
        "data": data,
        "digests": digests_of(paths, project),
        "targets": {call.start["id"]: _address(call) for call in shown},
    }


def summary_of(failure: Stored, again: Rerun) -> RerunSummary:
    summary: RerunSummary = {
        "failure": {"number": failure.number, "test": failure.document["test"]},
        "outcome": again.outcome,
        "exception": None,
        "statement": None,
        "comparison": None,
    }
    if again.failure and (raised := again.failure["exception"]):
        summary["exception"] = {"class": raised["class"], "message": raised["message"]}
        summary["comparison"] = again.failure.get("comparison")
        if at := next((each for each in again.failure["frames"] if each["app"]), None):
            summary["statement"] = FailingStatement(
                path=at["path"], line=at["line"], label=at["label"], source=at["source"]
            )
    return summary


def _suspects(
    failure: Stored,
    again: Rerun,
    history: History,
    origin: ValueOrigin | None,
    project: Project,
    output: str,
) -> list[Suspect]:
    """Those of the failure's cause. Only a rerun that failed in the same way can refine them."""
    run = load_run(os.path.dirname(failure.path))

    def work(facts: Facts) -> list[Suspect]:
        own, *others = failed_like(failure, run.groups(), facts)
        if again.outcome != "reproduced":
            return finished(rank([own, *others], facts), facts)
        own = replace(own, ran={*own.ran, *history.by_function})
        ranked = [each for each in rank([own, *others], facts) if each.node in own.ran]
        return finished(refine(ranked, history, origin), facts)

    return with_facts(project, output, [*run.section("failures"), failure], work)


def _suspect(
    suspect: Suspect, suspected: Mapping[Node, TracedCall], shown: Sequence[TracedCall]
) -> ListedSuspect:
    call = suspected.get(suspect.node)
    return {
        "path": suspect.path,
        "function": suspect.function,
        "score": suspect.score,
        "reasons": list(suspect.reasons),
        "kind": suspect.kind,
        "line": call.start["line"] if call else suspect.line,
        "call": call.start["id"] if call in shown and call else None,
    }


def _origin(origin: ValueOrigin, quotes: Quotes) -> ListedOrigin:
    call, maker = origin.call, origin.maker
    line = (
        call.start.get("from_line") if origin.argument else call.end["line"] if call.end else None
    )
    line = line or maker.start["line"]
    return {
        "value": origin.value,
        "call": call.start["id"],
        "argument": origin.argument,
        "made_by": maker.start["id"],
        "path": maker.start["path"],
        "line": line,
        "source": quotes.line(maker.start["path"], line),
    }


def _calls(shown: Sequence[TracedCall], history: History, quotes: Quotes) -> list[ListedCall]:
    """`depth` counts the listed calls above one. What is not listed is counted."""
    listed: dict[TracedCall, ListedCall] = {}
    for call in shown:
        above = list(call.lineage())[1:]
        skipped = list(itertools.takewhile(lambda each: each not in listed, above))
        holder = listed[above[len(skipped)]] if len(skipped) < len(above) else None
        if holder is not None:
            holder["calls_omitted"] -= 1 + call.beneath
        start, end = call.start, call.end
        listed[call] = {
            "id": start["id"],
            "method": start["method"],
            "path": start["path"],
            "line": start["line"],
            "from_line": start.get("from_line"),
            "thread": start["thread"],
            "task": start.get("task"),
            "generator": "generator" in start,
            "args": start["args"],
            "return": end.get("return") if end else None,
            "raised": end.get("exception") if end else None,
            "return_line": end["line"] if end else None,
            "return_source": quotes.line(start["path"], end["line"]) if end else None,
            "depth": holder["depth"] + 1 if holder else 1,
            "callers_omitted": len(skipped),
            "calls_omitted": call.beneath,
        }
        if not history.is_closed:
            _withhold_values(listed[call])
    return list(listed.values())


def _withhold_values(call: ListedCall) -> None:
    """A trace that was never closed has not been passed over for secrets."""
    call["args"] = dict.fromkeys(call["args"], _WITHHELD)
    call["return"] = call["return"] and _WITHHELD
    call["raised"] = call["raised"] and {"class": call["raised"]["class"], "message": ""}


def _address(call: TracedCall) -> CallAddress:
    route = []
    for each in itertools.islice(call.lineage(), _LONGEST_ROUTE):
        if each.parent is None or "from_line" not in each.start:
            break
        route.append(f"{each.parent.start['id'].rpartition('#')[0]}:{each.start['from_line']}")
        if "generator" in each.parent.start:  # Anyone may have resumed it.
            break
    return {"id": call.start["id"], "test": call.start["test"], "route": route}


def _edited_since(failure: Stored, paths: Iterable[str], project: Project) -> list[str]:
    edited = []
    for path in sorted(paths):
        with contextlib.suppress(OSError):
            if os.path.getmtime(os.path.join(project.root, path)) > os.path.getmtime(failure.path):
                edited.append(path)
    return edited
