"""Pass over a trace, and hide the secrets that were learnt after they were written.

    text = read_line()      # Written as a result: 'hunter22'.
    login(password=text)    # Only now is it known for a secret.

A trace may be a gigabyte, so we search its bytes for the ends of each new secret, and rescrub only
the values, messages and test ids on the lines that have one.
"""

import functools
import os
import re
from collections.abc import Iterator

import orjson

from bulldogger.host.unpatched import real
from bulldogger.project.output import write_atomically
from bulldogger.runners.ids import rescrubbed_id
from bulldogger.trace.record.stacks import CallStacks
from bulldogger.trace.record.stream import LineStream
from bulldogger.values.known import clues_to
from bulldogger.values.redact import Redactor
from bulldogger.values.render import rescrub_entry

_BLOCK = 1 << 20
_QUICK_TO_PASS_OVER = 1_000_000
_ALLOWANCE = 32_000_000  # Bytes that early passes may read, besides the trace's own size.
_LEAST_CHARGE = 100_000
_MOST_CLUES = 16  # Past this, reading every value is quicker than searching for each clue.
# Inside a JSON string every quote is escaped, so these match only real fields.
_STRING = rb'"[^"\\]*(?:\\.[^"\\]*)*"'
_USERS_TEXT = re.compile(rb'(\{"value":%b[^{}]*\}|"(?:message|test)":%b)' % (_STRING, _STRING))


class Rescrubber:
    """A process may die before it closes its trace, so each new secret is hidden at once.

    A program that makes secrets by the hundred uses up the allowance, and those have to wait.
    """

    def __init__(self, stream: LineStream, stacks: CallStacks, redactor: Redactor) -> None:
        self.generation = redactor.generation  # When the redactor's differs, call `catch_up`.
        self._stream = stream
        self._stacks = stacks
        self._redactor = redactor
        self._never_written = frozenset(redactor.known.texts)
        self._hidden = set(self._never_written)
        self._read = 0

    def catch_up(self) -> None:
        self.generation = self._redactor.generation
        for test in self._stacks.running_tests():
            test.json = orjson.dumps(rescrubbed_id(orjson.loads(test.json), self._redactor))
        if self._can_afford():
            self._stream.settle(self._hide, for_good=False)
            self._stream.reopen()

    def checkpoint(self) -> None:
        """Leave the trace as if closed, in case the process is ended without notice."""
        is_due = self._can_afford() or self._stream.offset <= _QUICK_TO_PASS_OVER
        self._stream.settle(self._hide if is_due else lambda path: None, for_good=False)

    def close(self) -> None:
        # During an early pass, another thread may have held a line that it had not yet written.
        self._hidden = set(self._never_written)
        self._stream.settle(self._hide, for_good=True)

    def _can_afford(self) -> bool:
        return self._read <= _ALLOWANCE + self._stream.offset

    def _hide(self, path: str) -> None:
        if learnt := self._redactor.known.texts - self._hidden:
            self._read += max(self._stream.offset, _LEAST_CHARGE)
            _rescrub(path, clues_to(learnt), self._redactor)
            self._hidden |= learnt


def _rescrub(path: str, clues: list[bytes], redactor: Redactor) -> None:
    @functools.lru_cache(maxsize=20_000)
    def cleaned(piece: bytes) -> bytes:
        if piece.startswith(b"{"):
            return orjson.dumps(rescrub_entry(orjson.loads(piece), redactor))
        name, _, quoted = piece.partition(b":")
        text = orjson.loads(quoted)
        text = rescrubbed_id(text, redactor) if name == b'"test"' else redactor.rescrub(text)
        return b"%b:%b" % (name, orjson.dumps(text))

    def revised(block: bytes) -> bytes:
        pieces = []
        done = 0
        for start, end in _lines_with(clues, block):
            parts = _USERS_TEXT.split(block[start:end])
            parts[1::2] = map(cleaned, parts[1::2])
            pieces += [block[done:start], *parts]
            done = end
        return b"".join([*pieces, block[done:]])

    if any(revised(block) != block for block in _blocks(path)):
        write_atomically(path, map(revised, _blocks(path)))


def _lines_with(clues: list[bytes], block: bytes) -> list[tuple[int, int]]:
    if len(clues) > _MOST_CLUES:
        return [(0, len(block))]
    lines = set()
    for clue in clues:
        end = 0
        while (found := block.find(clue, end)) >= 0:
            end = block.index(b"\n", found)
            lines.add((block.rfind(b"\n", 0, found) + 1, end))
    return sorted(lines)


def _blocks(path: str) -> Iterator[bytes]:
    """The file in runs of whole lines. It ends with a newline."""
    descriptor = real.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        rest = b""
        while data := real.read(descriptor, _BLOCK):
            lines, newline, rest = (rest + data).rpartition(b"\n")
            yield lines + newline
    finally:
        real.close(descriptor)
