"""Pass over a trace, and hide the secrets that were learnt after they were written."""

import functools
import os
import re
from collections.abc import Collection, Iterator

import orjson

from bulldogger.base.terminal import printable
from bulldogger.host.unpatched import real
from bulldogger.project.output import write_atomically
from bulldogger.trace.record.stacks import CallStacks
from bulldogger.trace.record.stream import LineStream
from bulldogger.trace.secrets import CallSecrets
from bulldogger.values.redact import Redactor

_BLOCK = 1 << 20
_QUICK_TO_PASS_OVER = 1_000_000
_ALLOWANCE = 32_000_000  # Bytes that early passes may read, besides the trace's own size.
_LEAST_CHARGE = 100_000
_CLUE_LENGTH = 6  # A value that was cut holds only an end of the secret.
_MOST_CLUES = 16  # Past this, reading every value is quicker than searching for each clue.
# Inside a JSON string every quote is escaped, so these match only real fields.
_STRING = rb'"[^"\\]*(?:\\.[^"\\]*)*"'
_USERS_TEXT = re.compile(rb'(\{"value":%b[^{}]*\}|"(?:message|test)":%b)' % (_STRING, _STRING))


class Rescrubber:
    """A process may die before it closes its trace, so each new secret is hidden at once.

    A program that makes secrets by the hundred uses up the allowance, and those have to wait.
    """

    def __init__(
        self, stream: LineStream, stacks: CallStacks, secrets: CallSecrets, redactor: Redactor
    ) -> None:
        self.generation = redactor.generation  # When the redactor's differs, call `catch_up`.
        self._stream = stream
        self._stacks = stacks
        self._secrets = secrets
        self._redactor = redactor
        self._never_written = frozenset(redactor.known.texts)
        self._hidden = set(self._never_written)
        self._read = 0

    def catch_up(self) -> None:
        self.generation = self._redactor.generation
        for test in self._stacks.running_tests():
            test.json = _rescrubbed_test(test.json, self._redactor)
        if self._can_afford():
            self._stream.settle(self._hide, for_good=False)
            self._stream.reopen()

    def checkpoint(self) -> None:
        """Leave the trace as if closed, in case the process is ended without notice."""
        self._secrets.learn_process()
        is_due = self._can_afford() or self._stream.offset <= _QUICK_TO_PASS_OVER
        self._stream.settle(self._hide if is_due else lambda path: None, for_good=False)

    def close(self) -> None:
        self._secrets.learn_process()
        # During an early pass, another thread may have held a line that it had not yet written.
        self._hidden = set(self._never_written)
        self._stream.settle(self._hide, for_good=True)

    def _can_afford(self) -> bool:
        return self._read <= _ALLOWANCE + self._stream.offset

    def _hide(self, path: str) -> None:
        if learnt := self._redactor.known.texts - self._hidden:
            self._read += max(self._stream.offset, _LEAST_CHARGE)
            _rescrub(path, learnt, self._secrets, self._redactor)
            self._hidden |= learnt


def _rescrub(path: str, learnt: Collection[str], secrets: CallSecrets, redactor: Redactor) -> None:
    ends = {end for text in learnt for end in (text[:_CLUE_LENGTH], text[-_CLUE_LENGTH:])}
    clues = [orjson.dumps(printable(end))[1:-1] for end in ends]

    @functools.lru_cache(maxsize=20_000)
    def cleaned(piece: bytes) -> bytes:
        if piece.startswith(b"{"):
            return orjson.dumps(secrets.rescrubbed(orjson.loads(piece)))
        name, _, quoted = piece.partition(b":")
        if name == b'"test"':
            return b"%b:%b" % (name, _rescrubbed_test(quoted, redactor))
        return b"%b:%b" % (name, orjson.dumps(redactor.rescrub(orjson.loads(quoted))))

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


def _rescrubbed_test(quoted: bytes, redactor: Redactor) -> bytes:
    """Only a test's parameters are values. Its name must stay whole, to be found by."""
    name, bracket, values = orjson.loads(quoted).partition("[")
    return orjson.dumps(name + redactor.rescrub(bracket + values))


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
