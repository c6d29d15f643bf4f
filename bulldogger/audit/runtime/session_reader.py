"""Read the session files of a run, and add their events up by call site.

A file may stop anywhere, since its process may have been killed.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NotRequired, TypedDict

import orjson

from bulldogger.audit.findings import CallPlace
from bulldogger.audit.runtime.session_writer import SCHEMA_VERSION, session_files
from bulldogger.base.errors import UserError
from bulldogger.model.documents import Unreadable, checked

_STATES = ("active", "unsupported", "disabled", "absent")  # The first that any process had counts.
_LONGEST_TIMELINE = 5000


class ObservedSite(NamedTuple):
    place: CallPlace
    operation: str | None  # None for a stall that nothing explains.
    called: str | None  # The library function that the project called, as `module:name`.
    is_ready: bool  # The call found that it need not wait.


@dataclass
class SiteTotals:
    chain: list[CallPlace]  # From the step's first frame in the project, to the site.
    loop: str
    count: int = 0
    total_ms: float = 0.0
    worst_ms: float = 0.0
    stalls: int = 0
    contexts: Counter[str] = field(default_factory=Counter)
    tests: set[str] = field(default_factory=set)

    def add(self, count: int, total_ms: float, worst_ms: float) -> None:
        self.count += count
        self.total_ms += total_ms
        self.worst_ms = max(self.worst_ms, worst_ms)


@dataclass(frozen=True)
class Stall:
    process: int  # Its position among the run's processes.
    start_ms: float  # Since that process began.
    duration_ms: float
    path: str
    line: int
    symbol: str
    test: str | None


@dataclass
class Observations:
    sites: dict[ObservedSite, SiteTotals] = field(default_factory=dict)
    processes: int = 0
    unfinished: int = 0  # Processes that ran a loop and wrote no `session_end`.
    faults: int = 0
    states: set[str] = field(default_factory=set)
    loops: dict[str, str] = field(default_factory=dict)  # The watchdog's state, by kind of loop.
    threshold_ms: int | None = None
    stalls: int = 0
    longest_stall_ms: float = 0.0
    timeline: list[Stall] = field(default_factory=list)  # The first of them.
    coroutines: set[tuple[str, str]] | None = field(default_factory=set)  # None if not counted.
    dropped: Counter[str] = field(default_factory=Counter)

    @property
    def watchdog(self) -> str:
        return next((state for state in _STATES if state in self.states), "absent")


def read_sessions(folder: str) -> Observations:
    seen = Observations()
    for path in session_files(folder):
        reader = _Reader(seen, path)
        with open(path, "rb") as file:
            for line in filter(bytes.strip, file):
                reader.take(line)
        reader.finish()
    return seen


# The events, as far as we read them. The schema in docs/schemas has all their fields.


class _SessionEvent(TypedDict):
    event: str
    at_ms: float


class _StackFrame(TypedDict):
    path: str
    line: int
    offset: int
    function: str
    app: bool


class _Attributed(TypedDict):
    """What `Attribution.fields` gives."""

    operation: str | None
    called: str | None
    context: str
    test: str | None
    loop: str
    site: _StackFrame
    stack: list[Any]  # Of `_StackFrame`. It is read, and so checked, only once for each site.
    ready: NotRequired[bool]


class _SessionStart(TypedDict):
    schema_version: int


class _WatchdogState(TypedDict):
    """A fault is told by its `reason`, and has none of the fields after that."""

    state: str
    reason: NotRequired[str]
    loop: NotRequired[str]
    threshold_ms: NotRequired[int | None]
    counts_coroutines: NotRequired[bool]


class _CoroutinesRan(TypedDict):
    path: str
    functions: list[str]


class _OperationStart(_Attributed):
    id: int


class _OperationEnd(TypedDict):
    id: int
    duration_ms: float


class _OperationTotals(_Attributed):
    count: int
    total_ms: float
    worst_ms: float


class _StallCause(_Attributed):
    share_ms: float
    probed: bool


class _StallEvent(_StallCause):
    id: int
    duration_ms: float
    other_causes: NotRequired[list[_StallCause]]


class _Drops(TypedDict):
    dropped: dict[str, int]


class _SessionEnd(_Drops):
    watchdog: str


class _Reader:
    def __init__(self, seen: Observations, path: str) -> None:
        self._seen = seen
        self._path = path
        self._operations: dict[int, tuple[SiteTotals, float]] = {}  # Under way, and since when.
        self._stalls: dict[int, _StallEvent] = {}
        self._dropped: Counter[str] = Counter()
        self._last_ms = 0.0
        self._is_mid_run = False
        self._handlers: dict[str, tuple[type, Callable[[Any], None]]] = {
            "session_start": (_SessionStart, self._on_session_start),
            "watchdog": (_WatchdogState, self._on_watchdog),
            "coroutines_ran": (_CoroutinesRan, self._on_coroutines_ran),
            "operation_started": (_OperationStart, self._on_operation_started),
            "operation_completed": (_OperationEnd, self._on_operation_ended),
            "operation_aborted": (_OperationEnd, self._on_operation_ended),
            "operations_unlisted": (_OperationTotals, self._on_operations_unlisted),
            "stall_started": (_StallEvent, self._on_stall_started),
            "stall_completed": (_StallEvent, self._on_stall_completed),
            "events_dropped": (_Drops, self._on_events_dropped),
            "session_end": (_SessionEnd, self._on_session_end),
        }

    def take(self, line: bytes) -> None:
        """An event that we do not know is passed over, since a later release may add some."""
        try:
            record = checked(orjson.loads(line), _SessionEvent, "an event")
            if record["event"] in self._handlers:
                shape, handle = self._handlers[record["event"]]
                self._last_ms = record["at_ms"]
                handle(checked(record, shape, "an event"))
        except (orjson.JSONDecodeError, Unreadable):
            self._seen.dropped["unreadable"] += 1

    def finish(self) -> None:
        """What never ended lasted at least until the last record."""
        for totals, began in self._operations.values():
            totals.add(1, self._last_ms - began, self._last_ms - began)
        for stall in list(self._stalls.values()):
            self.take(orjson.dumps({**stall, "event": "stall_completed"}))
        self._seen.processes += 1
        self._seen.unfinished += self._is_mid_run
        self._seen.dropped += self._dropped

    def _on_session_start(self, record: _SessionStart) -> None:
        if record["schema_version"] > SCHEMA_VERSION:
            message = f"{self._path} was written by a newer bulldogger."
            raise UserError("newer_schema", message, "Upgrade bulldogger.")

    def _on_watchdog(self, record: _WatchdogState) -> None:
        seen = self._seen
        seen.states.add(record["state"])
        if record.get("reason") == "fault":
            seen.faults += 1
            return
        self._is_mid_run = True
        seen.loops[record.get("loop", "other")] = record["state"]
        seen.threshold_ms = record.get("threshold_ms")
        if not record.get("counts_coroutines"):
            seen.coroutines = None

    def _on_coroutines_ran(self, record: _CoroutinesRan) -> None:
        if self._seen.coroutines is not None:
            self._seen.coroutines.update((record["path"], name) for name in record["functions"])

    def _on_operation_started(self, record: _OperationStart) -> None:
        self._operations[record["id"]] = (self._totals_of(record), self._last_ms)

    def _on_operation_ended(self, record: _OperationEnd) -> None:
        duration = record["duration_ms"]
        if started := self._operations.pop(record["id"], None):
            started[0].add(1, duration, duration)

    def _on_operations_unlisted(self, record: _OperationTotals) -> None:
        self._totals_of(record).add(record["count"], record["total_ms"], record["worst_ms"])

    def _on_stall_started(self, record: _StallEvent) -> None:
        self._stalls[record["id"]] = record

    def _on_stall_completed(self, record: _StallEvent) -> None:
        self._stalls.pop(record["id"], None)
        seen = self._seen
        seen.stalls += 1
        duration = record["duration_ms"]
        seen.longest_stall_ms = max(seen.longest_stall_ms, duration)
        if len(seen.timeline) < _LONGEST_TIMELINE:
            path, line, _, symbol = _place(record["site"])
            start = max(self._last_ms - duration, 0.0)
            stall = Stall(seen.processes, start, duration, path, line, symbol, record["test"])
            seen.timeline.append(stall)
        for cause in (record, *record.get("other_causes", ())):
            totals = self._totals_of(cause)
            totals.stalls += 1
            if not cause["probed"]:  # A probe has timed it already, and more exactly.
                totals.add(1, cause["share_ms"], cause["share_ms"])

    def _on_events_dropped(self, record: _Drops) -> None:
        self._dropped = Counter(record["dropped"])

    def _on_session_end(self, record: _SessionEnd) -> None:
        self._on_events_dropped(record)
        self._seen.states.add(record["watchdog"])
        self._is_mid_run = False

    def _totals_of(self, record: _Attributed) -> SiteTotals:
        place = _place(record["site"])
        site = ObservedSite(
            place, record["operation"], record["called"], record.get("ready", False)
        )
        if site not in self._seen.sites:
            stack = checked(record["stack"], list[_StackFrame], "a stack")
            chain = [_place(frame) for frame in reversed(stack) if frame["app"]]
            self._seen.sites[site] = SiteTotals(chain or [place], record["loop"])
        totals = self._seen.sites[site]
        totals.contexts[record["context"]] += 1
        if record["test"]:
            totals.tests.add(record["test"])
        return totals


def _place(frame: _StackFrame) -> CallPlace:
    return CallPlace(frame["path"], frame["line"], frame["offset"], frame["function"])
