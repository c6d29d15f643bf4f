"""A file's bytes to its syntax tree, or the reason why not."""

import ast
import io
import os
import stat
import tokenize
import warnings

from bulldogger.host.isolation import our_imports
from bulldogger.host.unpatched import read_file, real

MAX_FILE_BYTES = 4_000_000  # A tree takes up to a hundred times its source.


class SourceError(Exception):
    """A file that cannot be used. `kind` is `unreadable`, `too_large`, `too_deep` or `syntax`."""

    def __init__(self, kind: str, message: str, line: int | None = None) -> None:
        super().__init__(kind, message, line)
        self.kind = kind
        self.message = message
        self.line = line


def status_of(path: str) -> os.stat_result:
    try:
        status = real.stat(path)
    except OSError as error:
        raise _unreadable(error.strerror) from None
    if not stat.S_ISREG(status.st_mode):  # Reading a pipe would never end.
        raise _unreadable("not a regular file")
    return status


def read_source(path: str) -> bytes:
    if status_of(path).st_size > MAX_FILE_BYTES:
        raise SourceError("too_large", f"The file is larger than {MAX_FILE_BYTES:,} bytes.")
    try:
        return read_file(path)
    except OSError as error:
        raise _unreadable(error.strerror) from None


def read_lines(path: str) -> list[str]:
    """The lines as Python numbers them. Some Pythons let a comment hold undecodable bytes."""
    source = read_source(path)
    readable = io.BytesIO(source.decode(errors="replace").encode())
    encoding, _ = tokenize.detect_encoding(readable.readline)
    return io.TextIOWrapper(io.BytesIO(source), encoding, errors="replace").readlines()


def parse(source: bytes) -> ast.Module:
    """Python's own parser deals with coding lines, byte order marks and line ends."""
    try:
        with our_imports, warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError as error:
        raise SourceError(
            "syntax", f"The file does not parse: {error.msg}.", error.lineno
        ) from None
    except ValueError as error:
        raise SourceError("syntax", f"The file does not parse: {error}.") from None
    except (RecursionError, MemoryError):
        raise SourceError("too_deep", "The code is nested too deeply to parse.") from None


def _unreadable(reason: str | None) -> SourceError:
    return SourceError("unreadable", f"The file cannot be read: {reason}.")
