"""One process's session file, and the limits on what goes into it.

The file is opened for each append, so we hold no descriptor that a daemon could close and reuse,
or that a test could count.
"""

import os
import sys
from _thread import RLock
from collections import Counter, deque
from collections.abc import Callable
from os import getppid  # Bound early, past any mock.

import orjson

from bulldogger.base.version import VERSION
from bulldogger.host.unpatched import create, exists, now, real, timestamp, write_all
from bulldogger.model.documents import Json
from bulldogger.project.output import RunFolder
from bulldogger.project.settings import Settings

SCHEMA_VERSION = 1
BLOCKED = "the event loop was blocked; see `bulldogger audit report`"

_PREFIX, _SUFFIX = "audit-", ".jsonl"
_OPERATIONS_SHARE = 0.75  # Of a session's size. The rest is kept for stalls.
_KEPT_FOR_THE_END = 600  # Bytes.


class SessionWriter:
    def __init__(self, run: RunFolder, settings: Settings) -> None:
        self._run = run
        self._settings = settings
        self._size_limit = settings.audit_max_session_kb * 1024 - _KEPT_FOR_THE_END
        self.reset()

    def reset(self) -> None:
        """Start afresh, as a forked child must. It gets a file once it has something to say."""
        self._lock = RLock()
        self._writing = RLock()
        self._unwritten: deque[bytes] = deque()
        self._path: str | None = None
        self._began = real.monotonic()
        self._has_ended = False
        self._size = 0
        self._ids = 0
        self._operation_events = 0
        self._second = self._events_this_second = 0
        self._owed_to_sample = 0.0
        self._dropped: Counter[str] = Counter()
        self._dropped_on_file = 0

    def begin(self) -> None:
        with self._lock:
            if self._path is not None:
                return
            pid, settings = real.getpid(), self._settings
            # Pids are reused, and containers share them.
            self._path = self._run.register(f"{_PREFIX}{pid}-{round(now() * 1000):x}{_SUFFIX}")
            limits = {
                name.removeprefix("audit_"): value
                for name, value in vars(settings).items()
                if name.startswith("audit_")
            }
            start = {
                "schema_version": SCHEMA_VERSION,
                "tool": {"name": "bulldogger", "version": VERSION},
                "started_at": timestamp(),
                "pid": pid,
                "parent_pid": getppid(),
                "python": sys.version.partition(" ")[0],
                "limits": limits,
            }
            self.state("session_start", start)

    def state(self, event: str, fields: Json) -> None:
        """A record that no limit holds back. There are only a few in a session."""
        self.begin()
        self._append(self._encode(event, fields))

    def write(self, event: str, fields: Json) -> None:
        """A record that only the limits on size hold back."""
        self.begin()
        line = self._fitted(event, fields)
        if line is None:
            self.drop("record_size")
        elif self._size + len(line) > self._size_limit:
            self.drop("session_size")
        else:
            self._append(line)

    def flush(self, on_regaining_gil: Callable[[], None] = lambda: None) -> None:
        """Put the records on disk. Each system call lets other threads run."""
        if not self._unwritten or self._path is None:
            return
        with self._writing:
            on_regaining_gil()
            descriptor = create(self._path, os.O_APPEND)
            try:
                on_regaining_gil()
                lines = [self._unwritten.popleft() for _ in range(len(self._unwritten))]
                write_all(descriptor, b"".join(lines))
                on_regaining_gil()
            finally:
                real.close(descriptor)
        on_regaining_gil()

    def next_id(self) -> int:
        with self._lock:
            self._ids += 1
            return self._ids

    @property
    def has_room_for_operations(self) -> bool:
        return self._size < self._size_limit * _OPERATIONS_SHARE

    def admit_operation(self, *, is_first_at_site: bool) -> bool:
        """Whether to write an operation's two events. If not, they are counted as dropped."""
        with self._lock:
            reason = self._session_limit() or (None if is_first_at_site else self._pace_limit())
            if reason:
                self._dropped[reason] += 2
            else:
                self._operation_events += 2
                self._events_this_second += 2
            return reason is None

    def drop(self, reason: str) -> None:
        with self._lock:
            self._dropped[reason] += 1

    def note_drops(self) -> None:
        """So that a process that is killed has still said what it left out."""
        with self._lock:
            total = self._dropped.total()
            if total != self._dropped_on_file and self._size < self._size_limit:
                is_due = self.has_room_for_operations or total >= 2 * self._dropped_on_file
                if is_due:
                    self._dropped_on_file = total
                    self.state("events_dropped", {"dropped": self._dropped})

    def end(self, watchdog: str) -> None:
        with self._lock:
            self.state("session_end", {"watchdog": watchdog, "dropped": self._dropped})
            self._has_ended = True
        self.flush()

    def abandon(self) -> None:
        """After a fault of ours."""
        self.state("watchdog", {"state": "disabled", "reason": "fault"})
        self.end("disabled")

    def _session_limit(self) -> str | None:
        if self._operation_events + 2 > self._settings.audit_max_events:
            return "session_events"
        return None if self.has_room_for_operations else "session_size"

    def _pace_limit(self) -> str | None:
        self._owed_to_sample += self._settings.audit_sample_rate
        if self._owed_to_sample < 1:
            return "sampling"
        self._owed_to_sample -= 1
        second = int(real.monotonic() - self._began)
        if second != self._second:
            self._second, self._events_this_second = second, 0
        is_spent = self._events_this_second + 2 > self._settings.audit_events_per_second
        return "rate" if is_spent else None

    def _fitted(self, event: str, fields: Json) -> bytes | None:
        """The record within its size limit: first its stacks are cut, then its test's name."""
        limit = self._settings.audit_max_record_bytes
        line = self._encode(event, fields)
        for frames in (8, 3, 0):
            if len(line) > limit:
                fields = _with_stacks_cut(fields, frames)
                line = self._encode(event, fields)
        if len(line) > limit:
            line = self._encode(event, {**fields, "test": None, "truncated": True})
        return line if len(line) <= limit else None

    def _encode(self, event: str, fields: Json) -> bytes:
        record = {"event": event, "at_ms": milliseconds(real.monotonic() - self._began), **fields}
        return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)

    def _append(self, line: bytes) -> None:
        with self._lock:
            if not self._has_ended:
                self._size += len(line)
                self._unwritten.append(line)


def session_files(folder: str) -> list[str]:
    names = sorted(real.listdir(folder)) if exists(folder) else []
    return [real.join(folder, x) for x in names if x.startswith(_PREFIX) and x.endswith(_SUFFIX)]


def saw_blocking(folder: str) -> bool:
    """Whether a run's report is worth asking for. Cheaper than making it."""
    marks = (b'{"event":"stall_started"', b'{"event":"operation_started"')
    for path in session_files(folder):
        with open(path, "rb") as file:
            if any(line.startswith(marks) for line in file):
                return True
    return False


def milliseconds(seconds: float) -> float:
    return round(seconds * 1000, 3)


def _with_stacks_cut(fields: Json, frames: int) -> Json:
    cut = dict(fields)
    if (excess := len(fields.get("stack", ())) - frames) > 0:
        cut["stack"] = fields["stack"][:frames]
        cut["stack_omitted"] = fields.get("stack_omitted", 0) + excess
    if "other_causes" in fields:
        cut["other_causes"] = [_with_stacks_cut(each, frames) for each in fields["other_causes"]]
    return cut
