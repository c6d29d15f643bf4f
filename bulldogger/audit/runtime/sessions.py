"""Read the session files of a run, and add their events up by call site.

A file may stop anywhere, since its process may have been killed.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from bulldogger.audit.findings import Place
from bulldogger.audit.runtime.journal import SCHEMA_VERSION, session_files
from bulldogger.base.errors import UserError
from bulldogger.model.documents import Json

_STATES = ("active", "unsupported", "disabled", "absent")  # The first that any process had counts.
_LONGEST_TIMELINE = 5000


class Site(NamedTuple):
    place: Place
    operation: str | None  # None for a stall that nothing explains.
    called: str | None  # The library function that the project called, as `module:name`.
    is_ready: bool  # The call found that it need not wait.


@dataclass
class Tally:
    chain: list[Place]  # From the step's first frame in the project, to the site.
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
    sites: dict[Site, Tally] = field(default_factory=dict)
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
            for line in file:
                reader.take(line)
        reader.finish()
    return seen


class _Reader:
    """Each event goes to the method of its name."""

    def __init__(self, seen: Observations, path: str) -> None:
        self._seen = seen
        self._path = path
        self._operations: dict[int, tuple[Tally, float]] = {}  # Under way, and since when.
        self._stalls: dict[int, Json] = {}
        self._dropped: Counter[str] = Counter()
        self._last_ms = 0.0
        self._is_mid_run = False

    def take(self, line: bytes) -> None:
        try:
            record = orjson.loads(line) if line.strip() else {"event": ""}
            if handle := getattr(self, f"_on_{record['event']}", None):
                self._last_ms = float(record["at_ms"])
                handle(record)
        except (ValueError, LookupError, TypeError, AttributeError):
            self._seen.dropped["unreadable"] += 1

    def finish(self) -> None:
        """What never ended lasted at least until the last record."""
        for tally, began in self._operations.values():
            tally.add(1, self._last_ms - began, self._last_ms - began)
        for stall in list(self._stalls.values()):
            self.take(orjson.dumps({**stall, "event": "stall_completed"}))
        self._seen.processes += 1
        self._seen.unfinished += self._is_mid_run
        self._seen.dropped += self._dropped

    def _on_session_start(self, record: Json) -> None:
        if record["schema_version"] > SCHEMA_VERSION:
            message = f"{self._path} was written by a newer bulldogger."
            raise UserError("newer_schema", message, "Upgrade bulldogger.")

    def _on_watchdog(self, record: Json) -> None:
        seen = self._seen
        seen.states.add(record["state"])
        if record.get("reason") == "fault":
            seen.faults += 1
            return
        self._is_mid_run = True
        seen.loops[str(record["loop"])] = str(record["state"])
        seen.threshold_ms = record["threshold_ms"]
        if not record["counts_coroutines"]:
            seen.coroutines = None

    def _on_coroutines_ran(self, record: Json) -> None:
        if self._seen.coroutines is not None:
            self._seen.coroutines.update((record["path"], name) for name in record["functions"])

    def _on_operation_started(self, record: Json) -> None:
        self._operations[record["id"]] = (self._tally(record), self._last_ms)

    def _on_operation_completed(self, record: Json) -> None:
        duration = float(record["duration_ms"])
        if started := self._operations.pop(record["id"], None):
            started[0].add(1, duration, duration)

    _on_operation_aborted = _on_operation_completed

    def _on_operations_unlisted(self, record: Json) -> None:
        totals = int(record["count"]), float(record["total_ms"]), float(record["worst_ms"])
        self._tally(record).add(*totals)

    def _on_stall_started(self, record: Json) -> None:
        self._stalls[record["id"]] = record

    def _on_stall_completed(self, record: Json) -> None:
        self._stalls.pop(record["id"], None)
        seen = self._seen
        seen.stalls += 1
        seen.longest_stall_ms = max(seen.longest_stall_ms, float(record["duration_ms"]))
        if len(seen.timeline) < _LONGEST_TIMELINE:
            duration, (path, line, _, symbol) = float(record["duration_ms"]), _place(record["site"])
            start = max(self._last_ms - duration, 0.0)
            stall = Stall(seen.processes, start, duration, path, line, symbol, record["test"])
            seen.timeline.append(stall)
        for cause in (record, *record.get("other_causes", ())):
            tally = self._tally(cause)
            tally.stalls += 1
            if not cause["probed"]:  # A probe has timed it already, and more exactly.
                tally.add(1, float(cause["share_ms"]), float(cause["share_ms"]))

    def _on_events_dropped(self, record: Json) -> None:
        self._dropped = Counter({str(why): int(count) for why, count in record["dropped"].items()})

    def _on_session_end(self, record: Json) -> None:
        self._on_events_dropped(record)
        self._seen.states.add(record["watchdog"])
        self._is_mid_run = False

    def _tally(self, record: Json) -> Tally:
        place = _place(record["site"])
        site = Site(place, record["operation"], record["called"], record.get("ready", False))
        if site not in self._seen.sites:
            chain = [_place(frame) for frame in reversed(record["stack"]) if frame["app"]]
            self._seen.sites[site] = Tally(chain or [place], record["loop"])
        tally = self._seen.sites[site]
        tally.contexts[str(record["context"])] += 1
        if record["test"]:
            tally.tests.add(str(record["test"]))
        return tally


def _place(frame: Json) -> Place:
    return Place(str(frame["path"]), int(frame["line"]), int(frame["offset"]), frame["function"])
