"""The scratch folder in which a run's workers and children leave their journals."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass

from bulldogger.host.unpatched import exists, make_folder, now, read_file, real
from bulldogger.impact.record.journal import Record, read_records
from bulldogger.project.output import prepare_output, write_atomically

_MAIN = ".impact-"
_WORKERS = "worker-"
_JOURNAL = "journal"
_UNAFFECTED = "unaffected"
_ABANDONED_SECONDS = 2 * 24 * 3600


@dataclass(frozen=True)
class Spool:
    folder: str
    is_main: bool

    @classmethod
    def open(cls, output: str, inherited: str | None) -> "Spool":
        name = f"{real.getpid()}-{real.monotonic_ns()}"
        if inherited and exists(inherited):
            spool = cls(real.join(inherited, _WORKERS + name), is_main=False)
        else:
            prepare_output(output)
            _remove_abandoned(output)
            spool = cls(real.join(output, _MAIN + name), is_main=True)
        make_folder(spool.folder)
        return spool

    @property
    def journal(self) -> str:
        return real.join(self.folder, _JOURNAL)

    def publish(self, keys: frozenset[str]) -> None:
        write_atomically(real.join(self.folder, _UNAFFECTED), [" ".join(keys).encode()])

    @staticmethod
    def published(folder: str) -> frozenset[str]:
        file = real.join(folder, _UNAFFECTED)
        return frozenset(read_file(file).decode().split() if exists(file) else ())

    def journals(self) -> Iterator[list[Record]]:
        for name in sorted(real.listdir(self.folder)):
            worker = Spool(real.join(self.folder, name), is_main=False)
            if name.startswith(_WORKERS):
                yield read_records(worker.journal) if exists(worker.journal) else []
                yield from worker.journals()

    def remove(self) -> None:
        with contextlib.suppress(OSError):  # A child may still be writing.
            for folder, _, files in os.walk(self.folder, topdown=False):
                for name in files:
                    real.unlink(real.join(folder, name))
                real.rmdir(folder)


def _remove_abandoned(output: str) -> None:
    for name in real.listdir(output):
        folder = real.join(output, name)
        with contextlib.suppress(OSError):
            if name.startswith(_MAIN) and now() - real.lstat(folder).st_mtime > _ABANDONED_SECONDS:
                Spool(folder, is_main=True).remove()
