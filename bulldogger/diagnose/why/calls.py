"""The calls that one test made before it failed, read from the trace of its rerun."""

import collections
import functools
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bulldogger.diagnose.ranking.facts import function_node
from bulldogger.impact.nodes import Node
from bulldogger.model.evidence import Evidence
from bulldogger.model.trace import CallEvent, RaiseEvent, ReturnEvent
from bulldogger.trace.read.trace_file import TraceFile

_ASKS_FOR_TEXT = re.compile(r"repr|\bstr\(|format|\bf[\"']|%")


@dataclass(slots=True, eq=False)
class TracedCall:
    start: CallEvent
    parent: "TracedCall | None"
    seq: int
    end: ReturnEvent | None = None
    children: list["TracedCall"] = field(default_factory=list)
    beneath: int = 0  # Calls at any depth.

    @property
    def function(self) -> Node:
        return function_node(self.start["path"], self.start["method"])

    @property
    def ended(self) -> int:
        return self.end["seq"] if self.end else sys.maxsize

    @property
    def result(self) -> str:
        return self.end.get("return", {}).get("value", "") if self.end else ""

    @property
    def arguments(self) -> dict[str, str]:
        return {name: entry.get("value", "") for name, entry in self.start["args"].items()}

    def lineage(self) -> Iterator["TracedCall"]:
        """Itself, and then the calls above it."""
        call: TracedCall | None = self
        while call is not None:
            yield call
            call = call.parent


@dataclass(frozen=True)
class History:
    """What one test did, up to its failure."""

    calls: Sequence[TracedCall]  # In order, up to the failure.
    failing: TracedCall | None  # Where the failure was raised, or where the test got to.
    moment: int  # The `seq` of that.
    at_import: frozenset[Node]  # The functions that ran outside the test.
    is_cut: bool = False  # The trace stopped at its size limit.
    is_closed: bool = True

    @functools.cached_property
    def by_function(self) -> dict[Node, list[TracedCall]]:
        found = collections.defaultdict(list)
        for call in self.calls:
            found[call.function].append(call)
        return dict(found)


def read_history(traces: Sequence[str], test_id: str | None, failure: Evidence | None) -> History:
    """Of the process that ran the test. Without calls of the test's own, all calls count."""
    found = [_read(TraceFile(path), test_id, failure) for path in traces]
    nothing = History((), None, 0, frozenset())
    return max(found, key=lambda each: (each.failing is not None, len(each.calls)), default=nothing)


def _read(trace: TraceFile, test_id: str | None, failure: Evidence | None) -> History:
    by_seq: dict[int, TracedCall] = {}
    raises: list[tuple[TracedCall, RaiseEvent]] = []
    is_cut = False
    for event, _ in trace.events():
        if event["event"] == "call":
            by_seq[event["seq"]] = TracedCall(event, by_seq.get(event["parent"] or 0), event["seq"])
        elif event["event"] == "truncated":
            is_cut = True
        elif (call := by_seq.get(event["call"])) is None:
            continue
        elif event["event"] == "return":
            call.end = event
        else:
            raises.append((call, event))
    own = [call for call in by_seq.values() if call.start["test"] == test_id]
    calls = own or list(by_seq.values())
    raises = [each for each in raises if not own or each[1]["test"] == test_id]
    failing, moment = _point_of_failure(calls, raises, failure)
    calls = [call for call in calls if call.seq < moment]
    for call in reversed(calls):
        if call.parent is not None:
            call.parent.beneath += 1 + call.beneath
    for call in calls:
        if call.parent is not None:
            call.parent.children.append(call)
    outside = {
        (call.start["path"], call.start["method"])
        for call in by_seq.values()
        if call.start["test"] is None and call.seq < moment
    }
    return History(
        calls,
        failing,
        moment,
        frozenset(function_node(*each) for each in outside),
        is_cut,
        trace.is_closed,
    )


def _point_of_failure(
    calls: Sequence[TracedCall],
    raises: Sequence[tuple[TracedCall, RaiseEvent]],
    failure: Evidence | None,
) -> tuple[TracedCall | None, int]:
    exception = failure and failure["exception"]
    if not (failure and exception):  # It passed; or it hung or died, somewhere.
        stopped = [each for each in raises if each[1]["exception"]["class"] == "KeyboardInterrupt"]
        if stopped:
            return stopped[0][0], stopped[0][1]["seq"]
        running = (each for each in reversed(calls) if not (each.end or "generator" in each.start))
        return next(running, None), sys.maxsize
    places = [(frame["path"], frame["line"]) for frame in failure["frames"] if frame["app"]]
    failing_lines = {line for _, line in places}

    def likeness(found: tuple[TracedCall, RaiseEvent]) -> tuple[int, ...]:
        call, event = found
        lines = len({each.start.get("from_line") for each in call.lineage()} & failing_lines)
        return lines, event["exception"]["message"] == exception["message"], event["seq"]

    alike = [
        (call, event)
        for call, event in raises
        if event["exception"]["class"] == exception["class"]
        and (event["path"], event["line"]) in places[:2]  # The first may be in a comprehension.
    ]
    if not alike:
        return None, sys.maxsize
    call, event = max(alike, key=likeness)
    return call, min(_explaining(calls, call, event, failure), default=event["seq"])


def _explaining(
    calls: Sequence[TracedCall], failing: TracedCall, raised: RaiseEvent, failure: Evidence
) -> Iterator[int]:
    """Before it raises, a runner calls `__repr__` to word its message. That is not the test."""
    statement = next((each["source"] or "" for each in failure["frames"] if each["app"]), "")
    if raised["exception"]["class"] != "AssertionError" or _ASKS_FOR_TEXT.search(statement):
        return
    for call in reversed(calls):
        if call.parent is failing and call.seq < raised["seq"]:
            if call.start.get("from_line") != raised["line"]:
                return
            if call.start["method"].endswith(".__repr__"):
                yield call.seq
