"""Read a trace, a line at a time.

Checking an event's shape takes three times as long as parsing it, and a trace may have millions.
But most lines differ from an earlier one only in their digits, and so have its shape:

    {"seq":17,"event":"return","return":{"value":"4.5"},…
    {"seq":19,"event":"return","return":{"value":"6.0"},…

So a line is checked only if, with each digit made 0, it is new.
"""

import codecs
import functools
import os
import re
from collections.abc import Iterator
from typing import Any

import orjson

from bulldogger.base.errors import UserError
from bulldogger.host.unpatched import exists, real
from bulldogger.model.documents import Unreadable, check_for, checked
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
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_MOST_REMEMBERED = 200_000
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
        self.warnings = []
        seen: set[int] = set()
        with open(self.path, "rb") as file:
            file.readline()
            lines = iter(functools.partial(file.readline, _LONGEST_LINE), b"")
            for number, line in enumerate(lines, 2):
                try:
                    event = orjson.loads(line)
                except orjson.JSONDecodeError:
                    if line.isspace():
                        continue
                    if any(rest.strip() for rest in lines):
                        raise self.bad(f"line {number} is not JSON in UTF-8") from None
                    self.warnings.append(f"the last line ({number}) is cut short, and is left out")
                    return
                if (pattern := hash(line.translate(_DIGITS_TO_ZERO))) not in seen:
                    self._check(event, number)
                    if len(seen) > _MOST_REMEMBERED:
                        seen.clear()
                    seen.add(pattern)
                yield event, line
        self.warnings += self.ending()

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

    def _check(self, event: Any, number: int) -> None:
        """What names no kind of event is held against a call, and fails."""
        shape = _SHAPES.get(str(event.get("event")) if type(event) is dict else "", CallEvent)
        try:
            if not check_for(shape)(event):  # Quicker than `checked`, which then says why.
                checked(event, shape, "a whole event")
        except Unreadable as problem:
            raise self.bad(f"line {number}: {problem}") from None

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
