"""What was worked out from each file, kept until the file changes."""

import contextlib
import hashlib
import marshal
import os
import sys
import zlib
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from bulldogger.host.unpatched import make_folder, now, real
from bulldogger.project.output import write_atomically
from bulldogger.source.parse import SourceError, read_source, status_of

T = TypeVar("T")

_Stamp = tuple[int, int, int]
_Entry = tuple[_Stamp | None, bytes, bytes]  # stamp, digest of the content, marshalled summary

# File times are coarse: a file this fresh could change again and keep its stamp.
_SETTLED_SECONDS = 2


def user_cache_file(root: str, purpose: str) -> str:
    """A file in the user's cache folder, one for each project, purpose and interpreter."""
    import platformdirs  # Slow to import.

    project = hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    name = f"{purpose}-{project}-{sys.implementation.cache_tag}"
    return real.join(platformdirs.user_cache_dir("bulldogger"), name)


class StoredValue:
    """One value that `marshal` can hold, in the file `path` (nowhere, if None).

    A file that is damaged, or was written under another `version`, holds nothing.
    """

    def __init__(self, path: str | None, version: str) -> None:
        self._path = path
        self._header = f"{version} {sys.version}\n".encode()

    def read(self) -> Any:
        try:
            with open(self._path or os.devnull, "rb") as file:
                data = file.read()
        except OSError:
            return None
        body = memoryview(data)[len(self._header) + 4 :]
        return marshal.loads(body) if data.startswith(self._header + _checksum(body)) else None

    def write(self, value: Any) -> None:
        """A cache that cannot be written only costs time."""
        if self._path is not None:
            body = marshal.dumps(value)
            with contextlib.suppress(OSError):
                make_folder(real.dirname(self._path))
                write_atomically(self._path, [self._header, _checksum(body), body])


class FileCache(Generic[T]):
    """Summaries of the files under `root`, stored in the file `store` (nowhere, if None).

    `summarise` takes a file's bytes and returns what `marshal` can hold, with no secret in it.
    """

    def __init__(
        self, root: str, store: str | None, version: str, summarise: Callable[[bytes], T]
    ) -> None:
        self._root = root
        self._store = StoredValue(store, version)
        self._summarise = summarise
        self._stored: dict[str, _Entry] = self._store.read() or {}
        self._used: dict[str, _Entry] = {}

    def get(self, path: str) -> T:
        """The summary of a file, named from the root. Raises `SourceError`."""
        absolute = real.join(self._root, path)
        status = status_of(absolute)
        stamp = (status.st_mtime_ns, status.st_ctime_ns, status.st_size)
        entry = self._stored.get(path)
        if entry is None or entry[0] != stamp:
            source = read_source(absolute)
            digest = hashlib.sha256(source).digest()
            if entry is None or entry[1] != digest:
                packed = pack(self._summarise(source))
            else:
                packed = entry[2]
            settled = now() - max(status.st_mtime, status.st_ctime) > _SETTLED_SECONDS
            entry = (stamp if settled else None, digest, packed)
        self._used[path] = entry
        summary: T = marshal.loads(entry[2])
        return summary

    def save(self) -> None:
        """Keep what this run asked for."""
        if self._used != self._stored:
            self._store.write(self._used)


def pack(summary: Any) -> bytes:
    try:
        return marshal.dumps(summary)
    except ValueError:
        raise SourceError("too_deep", "The code is nested too deeply to analyse.") from None


def _checksum(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body).to_bytes(4)
