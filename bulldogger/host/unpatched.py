"""The operating system as it was before any test patched it.

We work while a test's mocks are active, so these are bound early. `sealing.py` does that for whole
modules; this adds clocks and threads, and is the way to reach a file. The names sit on a class
because pyfakefs and freezegun also search every module's globals for the originals.
"""

import _locale
import _thread
import os
import sys
import time
from collections.abc import Callable

_BINARY = getattr(os, "O_BINARY", 0)
_OWNER_ONLY = 0o600


class real:
    access = os.access
    close = os.close
    dup = os.dup
    ftruncate = os.ftruncate
    getcwd = os.getcwd
    fspath = os.fspath
    fstat = os.fstat
    getpid = os.getpid
    kill = os.kill
    listdir = os.listdir
    lseek = os.lseek
    lstat = os.lstat
    mkdir = os.mkdir
    open = os.open
    pipe = os.pipe
    read = os.read
    replace = os.replace
    rmdir = os.rmdir
    stat = os.stat
    symlink = os.symlink
    unlink = os.unlink
    waitpid = os.waitpid
    write = os.write
    environ = os.environ
    if sys.platform != "win32":
        posix_spawn = os.posix_spawn

    basename: Callable[[str], str] = os.path.basename
    dirname: Callable[[str], str] = os.path.dirname
    isabs: Callable[[str], bool] = os.path.isabs
    join: Callable[..., str] = os.path.join
    normcase: Callable[[str], str] = os.path.normcase
    normpath: Callable[[str], str] = os.path.normpath
    realpath: Callable[[str], str] = os.path.realpath

    gmtime = time.gmtime
    monotonic = time.monotonic
    monotonic_ns = time.monotonic_ns
    sleep = time.sleep

    setlocale = _locale.setlocale
    LC_CTYPE = _locale.LC_CTYPE

    getframe = sys._getframe

    allocate_lock = _thread.allocate_lock
    get_ident = _thread.get_ident
    local = _thread._local
    reentrant_lock = _thread.RLock
    start_new_thread = _thread.start_new_thread


# time-machine patches time.time inside the C function, but leaves the monotonic clock alone.
_EPOCH = time.time() - time.monotonic()


LAUNCH_ENVIRON = dict(os.environ)


class Descriptor:
    """One that we keep open. A test may close it, and be given its number for a file of its own."""

    def __init__(self, number: int) -> None:
        self.number = number
        self._file = real.fstat(number)[1:3]  # Inode and device.

    def is_ours(self) -> bool:
        try:
            return real.fstat(self.number)[1:3] == self._file
        except OSError:
            return False


def now() -> float:
    """Seconds since the epoch."""
    return _EPOCH + real.monotonic()


def timestamp(layout: str = "{}-{:02}-{:02}T{:02}:{:02}:{:02}Z") -> str:
    """The time in UTC. `layout` takes year, month, day, hour, minute and second."""
    return layout.format(*real.gmtime(now())[:6])


def exists(path: str) -> bool:
    return real.access(path, os.F_OK)


def names_in(folder: str) -> list[str]:
    """Sorted. None at all if it cannot be listed."""
    try:
        return sorted(real.listdir(folder))
    except OSError:
        return []


def read_file(path: str, limit: int | None = None) -> bytes:
    """The file's content. Reading stops soon after `limit` bytes."""
    descriptor = real.open(path, os.O_RDONLY | _BINARY)
    try:
        return read_all(descriptor, limit)
    finally:
        real.close(descriptor)


def read_all(descriptor: int, limit: int | None = None) -> bytes:
    data = bytearray()
    while (limit is None or len(data) < limit) and (chunk := real.read(descriptor, 1 << 16)):
        data += chunk
    return bytes(data)


def create(path: str, flag: int = os.O_TRUNC) -> int:
    """Open an owner-only file for writing. `flag` is O_TRUNC, O_APPEND or O_EXCL."""
    return real.open(path, os.O_WRONLY | os.O_CREAT | _BINARY | flag, _OWNER_ONLY)


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[real.write(descriptor, data) :]


def append_file(path: str, data: bytes) -> None:
    descriptor = create(path, os.O_APPEND)
    try:
        write_all(descriptor, data)
    finally:
        real.close(descriptor)


def make_folder(path: str) -> None:
    """Create an owner-only folder, and ordinary ones above it."""
    _make_folders(path, 0o700)


def _make_folders(path: str, mode: int) -> None:
    parent = real.dirname(path)
    if parent != path and not exists(parent):
        _make_folders(parent, 0o777)
    try:
        real.mkdir(path, mode)
    except FileExistsError:
        return
