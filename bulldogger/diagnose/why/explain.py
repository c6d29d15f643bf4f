"""Rerun a failed test, and say what led to its failure."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace

from bulldogger.diagnose.ranking.causes import failed_like, finished
from bulldogger.diagnose.ranking.facts import Facts, with_facts
from bulldogger.diagnose.ranking.suspects import Suspect, rank
from bulldogger.diagnose.runs import load_run
from bulldogger.diagnose.why.answers import Answer, digests_of
from bulldogger.diagnose.why.calls import History, TracedCall, read_history
from bulldogger.diagnose.why.excerpt import excerpt, telling_calls
from bulldogger.diagnose.why.origin import ValueOrigin, find_origin
from bulldogger.diagnose.why.quotes import Quotes
from bulldogger.diagnose.why.refine import refine
from bulldogger.diagnose.why.rerun import Rerun, rerun
from bulldogger.evidence.files import Stored
from bulldogger.impact.nodes import Node
from bulldogger.model.documents import Json
from bulldogger.project.layout import Project
from bulldogger.project.settings import Settings
from bulldogger.trace.step.request import Target

SUSPECTS_WITH_CALLS = 5

_LONGEST_ROUTE = 50
_WITHHELD = {"redacted": True, "reason": "value"}


def why(
    failure: Stored, project: Project, settings: Settings, output: str, seconds: float
) -> Answer:
    with rerun(failure, project, seconds) as again:
        history = read_history(again.traces, failure.document["test"]["id"], again.failure)
    can_quote_values = again.failure is not None and history.is_closed
    origin = find_origin(history, again.failure or {}) if can_quote_values else None
    suspects = _suspects(failure, again, history, origin, project, output)
    suspected = telling_calls([each.node for each in suspects], history, origin)
    best = [suspected.get(each.node) for each in suspects[:SUSPECTS_WITH_CALLS]]
    shown = excerpt(history, origin, [call for call in best if call])
    quotes = Quotes(project, settings, again.sources)
    paths = {*again.sources, *(node.path for node in history.by_function)}
    data = {
        "failure": {"number": failure.number, "test": failure.document["test"]},
        "reproduced": again.outcome == "reproduced",
        "outcome": again.outcome,
        "edited_since": _edited_since(failure, paths, project),
        **summary_of(again.failure),
        "origin": origin and _origin(origin, quotes),
        "calls": _calls(shown, history, quotes),
        "calls_total": len(history.calls),
        "failing_call": history.failing and history.failing.start["id"],
        "trace_truncated": history.is_cut,
        "values_withheld": not history.is_closed,
        "suspects": [_suspect(each, suspected, shown) for each in suspects],
    }
    targets = {call.start["id"]: asdict(_target(call)) for call in shown}
    return Answer(failure.path, data, digests_of(paths, project), targets)


def summary_of(failure: Json | None) -> Json:
    """How a rerun failed, if it did."""
    if failure is None:
        return {"exception": None, "statement": None, "comparison": None}
    frame = next((each for each in failure["frames"] if each["app"]), None)
    return {
        "exception": {name: failure["exception"][name] for name in ("class", "message")},
        "statement": frame and {name: frame[name] for name in ("path", "line", "label", "source")},
        "comparison": failure.get("comparison"),
    }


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
) -> Json:
    call = suspected.get(suspect.node)
    return {
        **asdict(suspect),
        "line": call.start["line"] if call else suspect.line,
        "call": call.start["id"] if call in shown and call else None,
    }


def _origin(origin: ValueOrigin, quotes: Quotes) -> Json:
    call, maker = origin.call, origin.maker
    line = call.start.get("from_line") if origin.argument else call.end and call.end["line"]
    return {
        "value": origin.value,
        "call": call.start["id"],
        "argument": origin.argument,
        "made_by": maker.start["id"],
        "path": maker.start["path"],
        "line": line or maker.start["line"],
        "source": quotes.line(maker.start["path"], line or maker.start["line"]),
    }


def _calls(shown: Sequence[TracedCall], history: History, quotes: Quotes) -> list[Json]:
    """`depth` counts the listed calls above one. What is not listed is counted."""
    listed: dict[TracedCall, Json] = {}
    for call in shown:
        above = list(call.lineage())[1:]
        skipped = list(itertools.takewhile(lambda each: each not in listed, above))
        holder = listed[above[len(skipped)]] if len(skipped) < len(above) else None
        if holder is not None:
            holder["calls_omitted"] -= 1 + call.beneath
        listed[call] = {
            **_call(call, quotes, is_safe=history.is_closed),
            "depth": holder["depth"] + 1 if holder else 1,
            "callers_omitted": len(skipped),
            "calls_omitted": call.beneath,
        }
    return list(listed.values())


def _call(call: TracedCall, quotes: Quotes, *, is_safe: bool) -> Json:
    """A trace that was never closed has not been passed over for secrets."""
    start, end = call.start, call.end or {}
    found = {
        **{name: start[name] for name in ("id", "method", "path", "line")},
        **{name: start.get(name) for name in ("from_line", "thread", "task")},
        "generator": "generator" in start,
        "args": start["args"],
        "return": end.get("return"),
        "raised": end.get("exception"),
        "return_line": end.get("line"),
        "return_source": quotes.line(start["path"], end["line"]) if end else None,
    }
    if not is_safe:
        found["args"] = dict.fromkeys(start["args"], _WITHHELD)
        found["return"] = found["return"] and _WITHHELD
        found["raised"] = found["raised"] and {**found["raised"], "message": ""}
    return found


def _target(call: TracedCall) -> Target:
    route = []
    for each in itertools.islice(call.lineage(), _LONGEST_ROUTE):
        if each.parent is None or "from_line" not in each.start:
            break
        route.append(f"{each.parent.start['id'].rpartition('#')[0]}:{each.start['from_line']}")
        if "generator" in each.parent.start:  # Anyone may have resumed it.
            break
    return Target(call.start["id"], call.start["test"], route)


def _edited_since(failure: Stored, paths: Iterable[str], project: Project) -> list[str]:
    edited = []
    for path in sorted(paths):
        with contextlib.suppress(OSError):
            if os.path.getmtime(os.path.join(project.root, path)) > os.path.getmtime(failure.path):
                edited.append(path)
    return edited
