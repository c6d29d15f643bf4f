"""Pass over a finished trace, and hide the secrets that were learnt after they were written."""

import functools
import os
import re
from collections.abc import Collection, Iterator

import orjson

from bulldogger.output import write_atomically
from bulldogger.trace.secrets import Secrets
from bulldogger.unpatched import real
from bulldogger.values.classes import printable
from bulldogger.values.redact import Redactor

_BLOCK = 1 << 20
_CLUE_LENGTH = 6  # A value that was cut holds only an end of the secret.
_MOST_CLUES = 16  # Past this, reading every value is quicker than searching for each clue.
# Inside a JSON string every quote is escaped, so these match only real fields.
_STRING = rb'"[^"\\]*(?:\\.[^"\\]*)*"'
_USERS_TEXT = re.compile(rb'(\{"value":%b[^{}]*\}|"(?:message|test)":%b)' % (_STRING, _STRING))


def rescrub_trace(path: str, learnt: Collection[str], secrets: Secrets, redactor: Redactor) -> None:
    ends = {end for text in learnt for end in (text[:_CLUE_LENGTH], text[-_CLUE_LENGTH:])}
    clues = [orjson.dumps(printable(end))[1:-1] for end in ends]

    @functools.lru_cache(maxsize=20_000)
    def cleaned(piece: bytes) -> bytes:
        if piece.startswith(b"{"):
            return orjson.dumps(secrets.rescrubbed(orjson.loads(piece)))
        name, _, quoted = piece.partition(b":")
        text = orjson.loads(quoted)
        # Only a test's parameters are values. Its name must stay whole, to be found by.
        kept = text.partition("[")[0] if name == b'"test"' else ""
        return b"%b:%b" % (name, orjson.dumps(kept + redactor.rescrub(text.removeprefix(kept))))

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
