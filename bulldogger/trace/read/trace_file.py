"""Read a trace, a few hundred lines at a time."""

import codecs
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO

import orjson

from bulldogger.base.errors import UserError
from bulldogger.host.unpatched import exists, real
from bulldogger.model.documents import Unreadable, check_all_for, checked
from bulldogger.model.trace import (
    SCHEMA_VERSION,
    CallEvent,
    RaiseEvent,
    ReturnEvent,
    TraceEvent,
    TraceHeader,
    TruncatedEvent,
)

NOTHING_RECORDED = "no call was recorded: no function of the project, or of the patterns, ran"
FULL = "the trace stopped at its size limit; narrow it, or raise BULLDOGGER_MAX_TRACE_MB"

_UNCLOSED = "the trace was not closed: its process died, or is still running"
_UNWRITABLE = "the trace stopped early: its process could not write to it"
_FILE_NAME = re.compile(r"trace-\d{3,}\.jsonl")
_LONGEST_LINE = 200_000_000
_LONGEST_HEADER = 1_000_000
_BLOCK = 1 << 16
_SHAPES: dict[str, Any] = {
    "call": CallEvent,
    "return": ReturnEvent,
    "raise": RaiseEvent,
    "truncated": TruncatedEvent,
}


def traces_in(folder: str) -> list[str]:
    names = real.listdir(folder) if exists(folder) else []
    return [real.join(folder, name) for name in sorted(filter(_FILE_NAME.fullmatch, names))]


class TraceFile:
    """`warnings` is complete once `events` has been read to its end."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self.warnings: list[str] = []
        self.header = self._read_header()

    def events(self) -> Iterator[tuple[TraceEvent, bytes]]:
        """Each event, and its line."""
        return chain.from_iterable(self._blocks())

    @property
    def is_closed(self) -> bool:
        return self._tail().endswith(b"\n")

    def ending(self) -> list[str]:
        """Warnings about how the trace ends, without reading all of it."""
        tail = self._tail()
        if b'"reason":"size_limit"' in tail:
            return [FULL]
        if b'"reason":"write_error"' in tail:
            return [_UNWRITABLE]
        return [] if self.is_closed else [_UNCLOSED]

    def bad(self, reason: str) -> UserError:
        remedy = "Give a trace-NNN.jsonl, as `bulldogger record` writes."
        return UserError("bad_trace", f"{self.path} cannot be read: {reason}.", remedy)

    def _blocks(self) -> Iterator[Iterable[tuple[TraceEvent, bytes]]]:
        self.warnings = []
        with open(self.path, "rb") as file:
            file.readline()
            number = 2
            while lines := (file.read(_BLOCK) + file.readline(_LONGEST_LINE)).splitlines():
                events = _all_events(lines)
                yield (
                    zip(events, lines, strict=True) if events else self._singly(lines, number, file)
                )
                number += len(lines)
        self.warnings = self.warnings or self.ending()

    def _singly(
        self, lines: list[bytes], first: int, rest: BinaryIO
    ) -> Iterator[tuple[TraceEvent, bytes]]:
        """The slow way, which passes over blank lines and names a damaged one."""
        filled = [(number, line) for number, line in enumerate(lines, first) if line.strip()]
        for number, line in filled:
            try:
                event = orjson.loads(line)
                yield checked(event, _shape_of(event), "a whole event"), line
            except Unreadable as problem:
                raise self.bad(f"line {number}: {problem}") from None
            except orjson.JSONDecodeError:
                if number < filled[-1][0] or any(map(bytes.strip, rest)):
                    raise self.bad(f"line {number} is not JSON in UTF-8") from None
                self.warnings.append(f"the last line ({number}) is cut short, and is left out")

    def _read_header(self) -> TraceHeader:
        try:
            with open(self.path, "rb") as file:
                header = orjson.loads(file.readline(_LONGEST_HEADER).removeprefix(codecs.BOM_UTF8))
            return checked(header, TraceHeader, "a trace", SCHEMA_VERSION)
        except OSError as error:
            raise self.bad(str(error.strerror)) from None
        except orjson.JSONDecodeError:
            raise self.bad("not a trace, since its first line is not JSON in UTF-8") from None
        except Unreadable as problem:
            raise self.bad(str(problem)) from None

    def _tail(self) -> bytes:
        with open(self.path, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 300))
            return file.read()


def _all_events(lines: list[bytes]) -> list[TraceEvent] | None:
    """None unless every line is a whole event."""
    try:
        events = list(map(orjson.loads, lines))
    except orjson.JSONDecodeError:
        return None
    by_shape = defaultdict(list)
    for event in events:
        by_shape[_shape_of(event)].append(event)
    return events if all(check_all_for(shape)(some) for shape, some in by_shape.items()) else None


def _shape_of(event: Any) -> Any:
    """What names no kind of event is held against a call, and fails."""
    kind = event.get("event") if type(event) is dict else None
    return _SHAPES.get(kind, CallEvent) if type(kind) is str else CallEvent
