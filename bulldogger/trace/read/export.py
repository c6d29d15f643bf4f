"""A trace as a SQLite database, or in the JSON format that Perfetto opens."""

import contextlib
import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import orjson

from bulldogger.base.errors import UserError
from bulldogger.model.documents import Json
from bulldogger.model.trace import ReturnEvent, TraceEvent
from bulldogger.trace.read.trace_file import TraceFile
from bulldogger.values.redact import REDACTED

# Both formats begin with a mark of ours, by which we know a file that we may replace.
_APPLICATION_ID = b"BDGR"
_SQLITE_START = b"SQLite format 3\0"
_APPLICATION_ID_AT = slice(68, 72)
_PERFETTO_START = b'{"otherData":{"generator":"bulldogger"},"traceEvents":[\n'

_TABLES = f"""
    PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)};
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    CREATE TABLE header (payload TEXT NOT NULL);
    CREATE TABLE events (
        seq INTEGER PRIMARY KEY, event TEXT NOT NULL, depth INTEGER, path TEXT, line INTEGER,
        method TEXT, test TEXT, thread INTEGER, task INTEGER, parent INTEGER, call INTEGER,
        time_ns INTEGER, payload TEXT NOT NULL
    );
    CREATE VIEW calls AS
    SELECT c.seq, json_extract(c.payload, '$.id') AS id, c.method, c.path, c.line, c.depth,
        c.parent, c.test, c.thread, c.task, json_extract(c.payload, '$.args') AS args,
        json_extract(r.payload, '$.return.value') AS result,
        json_extract(r.payload, '$.exception.class') AS raised,
        r.line AS return_line, r.time_ns - c.time_ns AS duration_ns
    FROM events c LEFT JOIN events r ON r.call = c.seq AND r.event = 'return'
    WHERE c.event = 'call';
"""
_COLUMNS = (
    *("seq", "event", "depth", "path", "line", "method"),
    *("test", "thread", "task", "parent", "call", "time_ns"),
)


@dataclass(frozen=True)
class Exported:
    path: str
    events: int
    warnings: list[str]


def export(trace_path: str | os.PathLike[str], out: str | os.PathLike[str], form: str) -> Exported:
    """The output appears whole or not at all."""
    trace, out = TraceFile(trace_path), os.fspath(out)
    _refuse_foreign(out)
    try:
        descriptor, partial = tempfile.mkstemp(prefix=".partial-", dir=os.path.dirname(out) or ".")
    except OSError as error:
        message = f"{out} cannot be written: {error.strerror}."
        raise UserError("cannot_write", message, "Choose a folder that exists.") from None
    os.close(descriptor)
    try:
        events = FORMATS[form](trace, partial)
        _refuse_foreign(out)
        os.replace(partial, out)
    except (OverflowError, sqlite3.IntegrityError):
        raise trace.bad("a number is too large, or two events share a `seq`") from None
    except sqlite3.OperationalError as error:
        raise UserError(
            "cannot_write", f"{out} cannot be written: {error}.", "Check the disk."
        ) from None
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(partial)
    return Exported(out, events, trace.warnings)


def _refuse_foreign(path: str) -> None:
    if not os.path.lexists(path):
        return
    if os.path.isfile(path) and not os.path.islink(path):
        with open(path, "rb") as file:
            start = file.read(100)
        is_database = (
            start.startswith(_SQLITE_START) and start[_APPLICATION_ID_AT] == _APPLICATION_ID
        )
        if is_database or start.startswith(_PERFETTO_START):
            return
    raise UserError(
        "would_overwrite",
        f"{path} exists, and is not an earlier export.",
        "Choose another name, or remove it yourself.",
    )


def _to_sqlite(trace: TraceFile, path: str) -> int:
    rows = ((*map(event.get, _COLUMNS), line.strip().decode()) for event, line in trace.events())
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(_TABLES)
        database.execute("INSERT INTO header VALUES (?)", [orjson.dumps(trace.header).decode()])
        insert = f"INSERT INTO events VALUES ({'?, ' * len(_COLUMNS)}?)"
        count = database.executemany(insert, rows).rowcount
        database.execute("CREATE INDEX events_by_call ON events (call) WHERE call IS NOT NULL")
        database.commit()
    return count


def _to_perfetto(trace: TraceFile, path: str) -> int:
    timeline = _Timeline(trace.header["pid"])
    count = 0
    with open(path, "wb") as file:
        file.write(_PERFETTO_START + orjson.dumps(timeline.name("process_name", 0, "python")))
        for event, _ in trace.events():
            count += 1
            for item in timeline.add(event):
                file.write(b",\n" + orjson.dumps(item))
        for item in timeline.unfinished():
            file.write(b",\n" + orjson.dumps(item))
        file.write(b"\n]}\n")
    return count


class _Timeline:
    """Each thread and task is a track. Generators overlap other calls, so they get async slices."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._tracks: dict[tuple[int, int | None], int] = {}
        self._open: dict[int, Json] = {}  # What will end each running call, by its `seq`.
        self._now = 0.0

    def name(self, kind: str, track: int, name: str) -> Json:
        return {
            "ph": "M",
            "name": kind,
            "ts": 0,
            "pid": self._pid,
            "tid": track,
            "args": {"name": name},
        }

    def add(self, event: TraceEvent) -> Iterator[Json]:
        if event["event"] == "truncated":
            self._now += 1
            item = {"ts": self._now, "pid": self._pid, "tid": 1, "cat": "truncated"}
            yield item | {"ph": "i", "s": "t", "name": "truncated", "args": {}}
            return
        self._now = event["time_ns"] / 1000
        if event["event"] == "return":
            if (end := self._open.pop(event["call"], None)) is not None:
                yield end | {"ts": self._now, "args": _outcome(event)}
            return
        thread, task = stack = event["thread"], event.get("task")
        if stack not in self._tracks:
            self._tracks[stack] = len(self._tracks) + 1
            label = f"thread {thread}" + (f", task {task}" if task else "")
            yield self.name("thread_name", self._tracks[stack], label)
        item = {
            "ts": self._now,
            "pid": self._pid,
            "tid": self._tracks[stack],
            "cat": event["event"],
        }
        if event["event"] == "call":
            item["name"] = event["method"]
            begin, finish = "be" if event.get("generator") else "BE"
            if event.get("generator"):
                item["id"] = event["seq"]
            self._open[event["seq"]] = item | {"ph": finish}
            args = {name: entry.get("value", REDACTED) for name, entry in event["args"].items()}
            details = {"args": args, "call": event["id"], "test": event["test"]}
            yield item | {"ph": begin, "args": details}
        else:
            name = f"raise {event['exception']['class']}"
            yield item | {"ph": "i", "s": "t", "name": name, "args": event["exception"]}

    def unfinished(self) -> Iterator[Json]:
        for end in reversed(self._open.values()):
            yield end | {"ts": self._now, "args": {"unfinished": True}}


def _outcome(event: ReturnEvent) -> Json:
    if event.get("raised"):
        return {"raised": event.get("exception", True)}
    return {"return": event.get("return", {}).get("value", REDACTED)}


FORMATS: dict[str, Callable[[TraceFile, str], int]] = {
    "sqlite": _to_sqlite,
    "perfetto": _to_perfetto,
}
