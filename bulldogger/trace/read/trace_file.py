"""Read a trace, a line at a time."""

import codecs
import os
import re
from collections.abc import Iterator
from typing import Any

import orjson

from bulldogger.base.errors import UserError
from bulldogger.host.unpatched import exists, real
from bulldogger.model.documents import Json

SCHEMA_VERSION = 1
NOTHING_RECORDED = "no call was recorded: no function of the project, or of the patterns, ran"
FULL = "the trace stopped at its size limit; narrow it, or raise BULLDOGGER_MAX_TRACE_MB"

_UNCLOSED = "the trace was not closed: its process died, or is still running"
_UNWRITABLE = "the trace stopped early: its process could not write to it"
_FILE_NAME = re.compile(r"trace-\d{3,}\.jsonl")
_LONGEST_LINE = 200_000_000
_LONGEST_HEADER = 1_000_000
_FIELDS = {"seq": int, "depth": int, "path": str, "line": int, "method": str}


def traces_in(folder: str) -> list[str]:
    names = real.listdir(folder) if exists(folder) else []
    return [real.join(folder, name) for name in sorted(filter(_FILE_NAME.fullmatch, names))]


class TraceFile:
    """`warnings` is complete once `events` has been read to its end."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self.warnings: list[str] = []
        self.header = self._read_header()

    def events(self) -> Iterator[tuple[Json, bytes]]:
        """Each event, and its line."""
        self.warnings.clear()
        with open(self.path, "rb") as file:
            file.readline()
            lines = iter(lambda: file.readline(_LONGEST_LINE), b"")
            for number, raw in enumerate(lines, 2):
                if not (line := raw.strip()):
                    continue
                try:
                    event = orjson.loads(line)
                except orjson.JSONDecodeError:
                    if any(rest.strip() for rest in lines):
                        raise self.damaged(f"line {number} is not JSON in UTF-8") from None
                    self.warnings.append(f"the last line ({number}) is cut short, and is left out")
                    return
                self._check(event, number)
                yield event, line
        self.warnings += self.ending()

    def ending(self) -> list[str]:
        """Warnings about how the trace ends, without reading all of it."""
        with open(self.path, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 300))
            tail = file.read()
        if b'"reason":"size_limit"' in tail:
            return [FULL]
        if b'"reason":"write_error"' in tail:
            return [_UNWRITABLE]
        return [] if tail.endswith(b"\n") else [_UNCLOSED]

    def damaged(self, reason: str) -> UserError:
        return self._bad(f"is damaged: {reason}")

    def _check(self, event: Any, number: int) -> None:
        if type(event) is not dict:
            raise self.damaged(f"line {number} is not an event")
        if event.get("event") == "truncated":
            return
        if event.get("event") not in ("call", "return", "raise"):
            raise self.damaged(f"line {number} has no valid `event`")
        for name, kind in _FIELDS.items():
            if type(event.get(name)) is not kind:
                raise self.damaged(f"line {number} has no valid `{name}`")

    def _read_header(self) -> Json:
        try:
            with open(self.path, "rb") as file:
                header = orjson.loads(file.readline(_LONGEST_HEADER).removeprefix(codecs.BOM_UTF8))
        except OSError as error:
            raise self._bad(f"cannot be read: {error.strerror}") from None
        except orjson.JSONDecodeError:
            raise self._bad("is not a trace: its first line is not JSON in UTF-8") from None
        match header:
            case {"kind": "record", "schema_version": int(version)}:
                if version > SCHEMA_VERSION:
                    raise self._bad(f"was written by a newer bulldogger (schema version {version})")
                return dict(header)
        raise self._bad("is not a trace")

    def _bad(self, reason: str) -> UserError:
        remedy = "Give a trace-NNN.jsonl, as `bulldogger record` writes."
        return UserError("bad_trace", f"{self.path} {reason}.", remedy)
