"""The installed packages: which there are, the state of each, and what each imports.

A state must be the same in every fresh environment, and still show a file that was edited in
place. So it is made of the hashes in the package's RECORD, and only a file that is newer than the
RECORD, or has another size, is read.
"""

import base64
import contextlib
import csv
import functools
import hashlib
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from bulldogger.host.paths import package_folders
from bulldogger.host.unpatched import names_in, read_file, real
from bulldogger.impact.outline.scan import digest_of
from bulldogger.project.layout import Project

_METADATA = (".dist-info", ".egg-info")
_TOP = re.compile(rb"^[^/.,]+", re.MULTILINE)
_IMPORT = re.compile(rb"(?:import|from) +(\w+)|(?:import_module|__import__)\(\s*.(\w+)")


class _Distribution(NamedTuple):
    metadata: str  # Its folder.
    record: bytes
    tops: set[bytes]

    @property
    def version(self) -> str:
        return real.basename(self.metadata).rpartition(".")[0].partition("-")[2]


class Packages:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._entries = functools.cache(names_in)
        self._distributions = functools.cache(self._find_distributions)
        self.imports_of = functools.cache(self._find_imports)

    def installed(self) -> str:
        """Their names, each with a digest of its entry points. A new one may be a plugin."""
        names = {
            f"{name.partition('-')[0].lower()}:{digest_of(_read(folder, name, 'entry_points.txt'))}"
            for folder in package_folders()
            for name in self._entries(folder)
            if name.endswith(_METADATA)
        }
        return " ".join(sorted(names))

    def state(self, folder: str, top: str) -> str | None:
        """Its version and a digest, or None if it is gone. An empty folder means the usual ones."""
        versions = set()
        files: list[tuple[str, str]] = []
        for place, owners in self._places(folder, top):
            for each in owners:
                # The version of the project's own package may change with each build.
                versions.add("" if self._project.copies.has_original(top) else each.version)
                files += self._hashes(each, place, top)
            if not owners:
                files += [(name, _stamp(real.join(place, name))) for name in self._walk(place, top)]
        digest = digest_of(ascii(sorted(files)).encode())
        return f"{'/'.join(sorted(versions))} {digest}" if versions or files else None

    def _find_imports(self, folder: str, top: str) -> set[str]:
        """Loosely read: a word too many costs a few tests."""
        found = set[tuple[bytes, bytes]]()
        for place, _ in self._places(folder, top):
            for name in self._walk(place, top):
                if name.endswith(".py"):
                    found.update(_IMPORT.findall(_read(place, name)))
        return {b"".join(groups).decode() for groups in found} - {top}

    def _places(self, folder: str, top: str) -> Iterator[tuple[str, list[_Distribution]]]:
        for place in [folder] if folder else package_folders():
            if self._entries_of(place, top):
                yield place, [d for d in self._distributions(place) if top.encode() in d.tops]

    def _entries_of(self, place: str, top: str) -> list[str]:
        return [name for name in self._entries(place) if f"{name}.".startswith(f"{top}.")]

    def _walk(self, place: str, top: str) -> Iterator[str]:
        for entry in self._entries_of(place, top):
            if "." in entry and not entry.endswith(_METADATA):
                yield entry
            for folder, folders, files in os.walk(real.join(place, entry)):
                folders[:] = [name for name in folders if name != "__pycache__"]
                yield from (real.join(folder[len(place) + 1 :], name) for name in files)

    def _find_distributions(self, place: str) -> list[_Distribution]:
        folders = [real.join(place, n) for n in self._entries(place) if n.endswith(_METADATA)]
        records = [(folder, _read(folder, "RECORD")) for folder in folders]
        return [_Distribution(folder, text, set(_TOP.findall(text))) for folder, text in records]

    def _hashes(self, owner: _Distribution, place: str, top: str) -> Iterator[tuple[str, str]]:
        """Less the copies of the project's own files, which are followed as such."""
        installed_at = real.stat(real.join(owner.metadata, "RECORD")).st_mtime_ns
        may_be_ours = self._project.copies.has_original(top)
        for name, listed, size in _rows(owner, top):
            file = f"{place}/{name}"
            if not (may_be_ours and self._project.owns(real.normpath(file))):
                try:
                    status = real.stat(file)
                    is_touched = status.st_mtime_ns > installed_at or str(status.st_size) != size
                    yield name, _hash_of(file) if is_touched else listed
                except OSError:
                    continue


def how_package_changed(old: str, new: str) -> str:
    before, after = old.rpartition(" ")[0], new.rpartition(" ")[0]
    return f"changed from {before} to {after}" if before and after and before != after else "edited"


def how_installed_changed(old: str, new: str) -> str:
    names = sorted({word.partition(":")[0] for word in set(old.split()) ^ set(new.split())})
    return f"changed ({', '.join(names[:5])}{', …' * (len(names) > 5)})"


def _rows(owner: _Distribution, top: str) -> list[list[str]]:
    lines = owner.record.decode(errors="replace").splitlines()
    wanted = (line for line in lines if line.startswith((f"{top}/", f"{top}.", f'"{top}/')))
    return [row for row in csv.reader(wanted) if len(row) == 3 and not row[0].endswith(".pyc")]


def _hash_of(file: str) -> str:
    digest = hashlib.sha256(read_file(file)).digest()
    return "sha256=" + base64.urlsafe_b64encode(digest).decode().rstrip("=")


def _stamp(file: str) -> str:
    with contextlib.suppress(OSError):
        status = real.stat(file)
        return f"{status.st_mtime_ns} {status.st_size}"
    return ""


def _read(*parts: str) -> bytes:
    with contextlib.suppress(OSError):
        return read_file(real.join(*parts))
    return b""
