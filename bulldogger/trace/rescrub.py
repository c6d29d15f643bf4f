"""Pass over a finished trace, and hide the secrets that were learnt after they were written."""

import functools
import os
import re
from collections.abc import Callable, Iterator

import orjson

from bulldogger.output import write_atomically
from bulldogger.trace.secrets import Secrets
from bulldogger.unpatched import real
from bulldogger.values.redact import Redactor

_BLOCK = 1 << 20
# Inside a JSON string every quote is escaped, so these match only real fields.
_STRING = rb'"[^"\\]*(?:\\.[^"\\]*)*"'
_USERS_TEXT = re.compile(rb'(\{"value":%b[^{}]*\}|"(?:message|test)":%b)' % (_STRING, _STRING))


def rescrub_trace(path: str, secrets: Secrets, redactor: Redactor) -> None:
    @functools.lru_cache(maxsize=20_000)
    def cleaned(piece: bytes) -> bytes:
        if piece.startswith(b"{"):
            return orjson.dumps(secrets.rescrubbed(orjson.loads(piece)))
        name, _, quoted = piece.partition(b":")
        text = orjson.loads(quoted)
        # Only a test's parameters are values. Its name must stay whole, to be found by.
        kept = text.partition("[")[0] if name == b'"test"' else ""
        return b"%b:%b" % (name, orjson.dumps(kept + redactor.rescrub(text.removeprefix(kept))))

    pieces = (piece for block in _blocks(path) for piece in set(_USERS_TEXT.findall(block)))
    if any(cleaned(piece) != piece for piece in pieces):
        write_atomically(path, (_cleaned_block(block, cleaned) for block in _blocks(path)))


def _cleaned_block(block: bytes, cleaned: Callable[[bytes], bytes]) -> bytes:
    parts = _USERS_TEXT.split(block)
    parts[1::2] = map(cleaned, parts[1::2])
    return b"".join(parts)


def _blocks(path: str) -> Iterator[bytes]:
    """The file in runs of whole lines."""
    descriptor = real.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        rest = b""
        while data := real.read(descriptor, _BLOCK):
            lines, newline, rest = (rest + data).rpartition(b"\n")
            yield lines + newline
        yield rest
    finally:
        real.close(descriptor)
