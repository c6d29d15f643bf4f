"""The output folder and the run folders in it."""

import contextlib
import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from bulldogger.host.unpatched import (
    append_file,
    create,
    exists,
    make_folder,
    read_file,
    real,
    timestamp,
    write_all,
)
from bulldogger.project.layout import ROOT_VARIABLE, Project
from bulldogger.project.settings import Settings

# Holds the run folder's path. A process that inherits it is a worker or child of that run.
RUN_VARIABLE = "BULLDOGGER_RUN"
# Holds a token, in the child that `why`, `lines` or `eval` starts. See trace/step/child.py.
RERUN_VARIABLE = "BULLDOGGER_RERUN"
INDEX = "index.json"
PACKAGES = "packages.txt"

_RUN_NAME = re.compile(r"run-\d{8}-\d{6}-\d+")
_LAST_RUN = "last-run"  # Names the last run, even a green one that has no folder.
_LAST_EXIT = "last-exit"  # A run's name, and its exit status, "unknown" or "running".
_WRITTEN = ".written"  # Lists what we put in a run folder; nothing else is ever removed.
_CLAIMS = ".claims"
_LOCK_PATIENCE = 2.0  # Seconds. The holder may have been killed.
_OUR_NAMES = (
    b"/.gitignore\n/run-*-*-*/\n/latest\n/last-run\n/last-exit\n/last-audit.json\n/report.html\n"
    b"/impact*.sqlite*\n/impact.jsonl\n/selections/\n"
)


def output_folder(settings: Settings, project: Project) -> str:
    """Where this project's files go. The folder may not exist yet."""
    if settings.output_dir:
        return settings.output_dir
    default = real.join(project.root, "tmp", "bulldogger")
    if can_write(default):
        return default
    import platformdirs  # Slow to import, and seldom needed.

    digest = hashlib.sha256(os.fsencode(project.root)).hexdigest()[:12]
    name = f"{real.basename(project.root)}-{digest}"
    return real.join(platformdirs.user_state_dir("bulldogger"), name)


def can_write(folder: str) -> bool:
    while not exists(folder) and real.dirname(folder) != folder:
        folder = real.dirname(folder)
    return stat.S_ISDIR(real.stat(folder).st_mode) and real.access(folder, os.W_OK)


def prepare_output(folder: str) -> None:
    """Create the output folder and have git ignore it, or just our part if it is the user's."""
    make_folder(folder)
    names = [name for name in real.listdir(folder) if not name.startswith(".partial-")]
    if ".gitignore" not in names:
        write_atomically(real.join(folder, ".gitignore"), [_OUR_NAMES if names else b"*\n"])


def write_atomically(path: str, chunks: Iterable[bytes]) -> None:
    """Readers see the whole owner-only file or none of it, even if we are killed."""
    # The name is short and hidden, and no `*.json` pattern matches it.
    partial = real.join(real.dirname(path), f".partial-{real.getpid()}-{real.get_ident()}")
    descriptor = create(partial)
    try:
        try:
            for chunk in chunks:
                write_all(descriptor, chunk)
        finally:
            real.close(descriptor)
        real.replace(partial, path)
    except BaseException:
        _remove(partial)
        raise


def last_run(output: str) -> str | None:
    """The last run's folder, which does not exist if that run wrote nothing."""
    name = _read_mark(output, _LAST_RUN)
    return real.join(output, name) if _RUN_NAME.fullmatch(name) else None


class Ending(NamedTuple):
    """How the run that began last has ended."""

    run: str  # Its folder.
    is_over: bool  # False while it goes on, and if it was killed.
    exit_code: int | None


def last_ending(output: str) -> Ending | None:
    name, _, status = _read_mark(output, _LAST_EXIT).partition(" ")
    if not _RUN_NAME.fullmatch(name):
        return None
    code = int(status) if re.fullmatch(r"-?[0-9]{1,10}", status) else None
    return Ending(real.join(output, name), status != "running", code)


def _read_mark(output: str, name: str) -> str:
    try:
        return read_file(real.join(output, name)).decode(errors="replace").strip()
    except OSError:
        return ""


def is_run_folder(folder: str) -> bool:
    return exists(real.join(folder, _WRITTEN))


class RunFolder:
    """One run's folder, shared by all its processes and created by the first that writes."""

    def __init__(self, path: str, owner: int | None) -> None:
        self.path = path
        self.output = real.dirname(path)
        self.exit_code: int | None = None  # The runner's, once it is known.
        self._owner = owner
        self._ending_before = ""
        self._claims = real.join(path, _CLAIMS, "")
        self._numbers: dict[str, int] = {}

    @classmethod
    def begin(cls, output: str) -> "RunFolder":
        """A new run, which this process will finish."""
        pid = real.getpid()
        stem = real.join(output, timestamp("run-{}{:02}{:02}-{:02}{:02}{:02}-"))
        # One process can start two runs in a second, and containers can share a pid.
        suffix = pid
        while exists(f"{stem}{suffix}"):
            suffix += 1
        return cls(f"{stem}{suffix}", pid)

    @classmethod
    def inherited(cls, environ: Mapping[str, str]) -> "RunFolder | None":
        path = environ.get(RUN_VARIABLE)
        return cls(path, None) if path else None

    @property
    def owned(self) -> bool:
        """False in a worker, forked ones included."""
        return self._owner == real.getpid()

    def variables(self, project: Project) -> dict[str, str]:
        """What a child needs in its environment to join this run."""
        return {RUN_VARIABLE: self.path, ROOT_VARIABLE: project.root}

    def exists(self) -> bool:
        return exists(self.path)

    def mark_running(self) -> None:
        """So that the run before does not pass for the last, should this one be killed."""
        if exists(self.output):
            self._ending_before = _read_mark(self.output, _LAST_EXIT)
            self._mark_ending("running")

    def withdraw(self) -> None:
        """For a run that never happened."""
        if exists(self.output):
            write_atomically(real.join(self.output, _LAST_EXIT), [self._ending_before.encode()])

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        """For changing a file that other processes of the run may change too."""
        self._create()
        path, deadline = self._claims + "lock", real.monotonic() + _LOCK_PATIENCE
        while real.monotonic() < deadline:
            with contextlib.suppress(FileExistsError):
                real.close(create(path, os.O_EXCL))
                break
            real.sleep(0.001)
        try:
            yield
        finally:
            _remove(path)

    def next_number(self, series: str) -> int:
        """A number in the series that no other thread or process of the run gets."""
        self._create()
        number = self._numbers.get(series, 0)
        while True:
            number += 1
            with contextlib.suppress(FileExistsError):
                real.close(create(f"{self._claims}{series}-{number}", os.O_EXCL))
                self._numbers[series] = number
                return number

    def register(self, name: str) -> str:
        """The path for a new file, which retention may later remove."""
        self._create()
        append_file(real.join(self.path, _WRITTEN), os.fsencode(name) + b"\n")
        return real.join(self.path, name)

    def write(self, name: str, chunks: Iterable[bytes]) -> str:
        path = self.register(name)
        write_atomically(path, chunks)
        return path

    def add(self, name: str, chunks: Iterable[bytes]) -> None:
        """Write into an earlier run, which does not become the last one by that."""
        append_file(real.join(self.path, _WRITTEN), os.fsencode(name) + b"\n")
        write_atomically(real.join(self.path, name), chunks)

    def finish(self, keep_runs: int) -> None:
        """Mark the run as the last one. Its index, if it has a folder, must be written by now."""
        if self.exit_code:
            prepare_output(self.output)
        elif not exists(self.output):
            return
        self._mark_last()
        self._mark_ending("unknown" if self.exit_code is None else str(self.exit_code))
        if self.exists():
            _remove_claims(self.path)
            self._point_latest()
            _remove_old_runs(self.output, keep_runs, spare=self.path)

    def _create(self) -> None:
        if not exists(self._claims):
            prepare_output(self.output)
            make_folder(self.path)
            make_folder(real.join(self.path, _CLAIMS))
            self._mark_last()  # Now, so that a run that is killed is still found.

    def _mark_last(self) -> None:
        write_atomically(real.join(self.output, _LAST_RUN), [os.fsencode(real.basename(self.path))])

    def _mark_ending(self, status: str) -> None:
        line = f"{real.basename(self.path)} {status}"
        write_atomically(real.join(self.output, _LAST_EXIT), [line.encode()])

    def _point_latest(self) -> None:
        latest = real.join(self.output, "latest")
        if exists(latest) and not stat.S_ISLNK(real.lstat(latest).st_mode):
            return  # The user's own file.
        link = real.join(self.output, f".latest-{real.getpid()}")
        with contextlib.suppress(OSError):  # Windows allows symlinks only with a privilege.
            real.symlink(real.basename(self.path), link, target_is_directory=True)
            real.replace(link, latest)


def _remove_old_runs(output: str, keep: int, spare: str) -> None:
    runs = [real.join(output, name) for name in real.listdir(output) if _RUN_NAME.fullmatch(name)]
    finished: list[tuple[int, str]] = []
    for run in runs:
        with contextlib.suppress(OSError):  # Not finished, not ours, or another run just took it.
            if run != spare and exists(real.join(run, _WRITTEN)):
                finished.append((real.stat(real.join(run, INDEX)).st_mtime_ns, run))
    for _, run in sorted(finished, reverse=True)[keep - 1 :]:
        with contextlib.suppress(OSError):
            _remove_run(run)


def _remove_run(run: str) -> None:
    if stat.S_ISLNK(real.lstat(run).st_mode):
        return
    written = set(os.fsdecode(read_file(real.join(run, _WRITTEN))).split("\n"))
    for name in real.listdir(run):
        if name in written or name == _WRITTEN or name.startswith(".partial-"):
            _remove(real.join(run, name))
    _remove_claims(run)
    real.rmdir(run)


def _remove_claims(run: str) -> None:
    claims = real.join(run, _CLAIMS)
    with contextlib.suppress(OSError):
        for name in real.listdir(claims):
            real.unlink(real.join(claims, name))
        real.rmdir(claims)


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        real.unlink(path)
