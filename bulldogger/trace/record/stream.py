"""A JSON Lines file that keeps every line through a crash, without a system call for each.

Lines are copied into a mapped window at the file's end, so the kernel has them at once. The window
is filled with spaces and each line is written with the newline *before* it. Whenever the process
dies, the file therefore ends in a whole line and some spaces, which is still valid JSON Lines.
"""

import mmap
import os
from collections import deque
from collections.abc import Callable

from bulldogger.host.notices import pass_on_signal
from bulldogger.host.unpatched import real, write_all

_FIRST_WINDOW = 1 << 14
_LARGEST_WINDOW = 1 << 18
_OPEN = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0)
_MARKER = (
    b'\n{"seq":%d,"event":"truncated","depth":0,"path":null,"line":null,"method":null,'
    b'"reason":"%b","max_bytes":%d}'
)
_MARKER_ROOM = len(_MARKER) + 50

# Raises ValueError for any line, as a full window does. No thread switches inside C code.
_no_room: Callable[[bytes], object] = int
_never_closed: list[mmap.mmap] = []


def _discard(line: bytes) -> None:
    pass


def _has_its_descriptor(window: mmap.mmap, start: int) -> bool:
    """A program may close the window's descriptor, and get its number for a file of its own."""
    try:
        return window.size() == start + len(window)
    except OSError as error:
        pass_on_signal(error)
        return False


class LineStream:
    """The file is made at the first line, at the path that `claim_path` then gives."""

    _map = mmap.mmap  # Bound early, like `unpatched.real`.

    def __init__(
        self,
        claim_path: Callable[[], str],
        header: bytes,
        max_bytes: int,
        on_end: Callable[[], None],  # Called when no more can be written.
    ) -> None:
        self.path: str | None = None
        self.is_full = False
        self._claim_path = claim_path
        self._header = header
        self._max_bytes = max_bytes
        self._on_end = on_end
        self._seq = 0
        self._write: Callable[[bytes], object] = _no_room
        self._waiting: deque[bytes] = deque()  # Lines that came while the window was moving.
        self._window: mmap.mmap | None = None
        self._marker = b""  # Says why the trace stopped early, once the file is ended.
        self._lock = real.reentrant_lock()  # A signal's handler may call `os._exit` under it.
        self.offset = 0  # Where the window starts or, without one, where the text ends.

    def add(self, fields: bytes) -> int:
        """Write `{"seq":N,` and the fields, which end with the closing brace. Returns N."""
        # Threads switch only after a call, so none comes between numbering and writing.
        self._seq = seq = self._seq + 1
        line = b'\n{"seq":%d,%b' % (seq, fields)
        try:
            self._write(line)
        except ValueError as error:
            if error.__traceback__ and error.__traceback__.tb_next:  # From a signal's handler.
                raise
            self._write = self._waiting.append
            self._waiting.append(line)
            try:
                self._make_room()
            except BaseException:  # Ctrl-C, or the recursion limit: try again at the next line.
                self._write = _discard if self._write is _discard else _no_room
                raise
        return seq

    def create(self) -> None:
        if self.path is None:
            self.path = self._claim_path()
        if self._window is None and not self.offset:
            self._put(self._header)

    def settle(self, revise: Callable[[str], None], *, for_good: bool) -> None:
        """End the file properly, and let `revise` replace it, given its path."""
        self._make_room()
        with self._lock:
            self._write = _discard if for_good or self._write is _discard else _no_room
            self._unmap()
            if self.path is not None:
                self._put(self._marker + b"\n", is_last=True)
                self._marker = b""
                revise(self.path)
                self.offset = real.stat(self.path).st_size - 1  # A next line brings its newline.

    def reopen(self) -> None:
        """After `settle`: let the file end as one that is still being written."""
        with self._lock:
            if self.path is not None and self._window is None and self._write is not _discard:
                self._put(b" ")
                self.offset -= 1  # A next line overwrites it.

    def abandon(self) -> None:
        """In a forked child, whose window is still its parent's."""
        self._write = _discard
        self._unmap()

    def _make_room(self) -> None:
        with self._lock:
            if self._write is not _discard and self._waiting:
                try:
                    self._write_waiting()
                except OSError as error:
                    pass_on_signal(error)  # A timeout is an OSError too.
                    self._marker = self._end(b"write_error")
                    raise

    def _write_waiting(self) -> None:
        waiting = self._waiting
        while window := self._move_window(len(waiting[0])):
            while len(waiting[0]) <= len(window) - window.tell():
                line = waiting[0]
                del waiting[0]  # Unlike a call, this gives a signal no chance to drop the line.
                window.write(line)
                if not waiting:
                    self._write = window.write
                    return
        self.is_full = True
        self._put(self._end(b"size_limit"))

    def _end(self, reason: bytes) -> bytes:
        """Take no more lines. Returns the marker that stands for the first one that is lost."""
        self._write = _discard
        seq = self._seq + 1 - len(self._waiting)
        self._waiting.clear()
        self._on_end()
        return _MARKER % (seq, reason, self._max_bytes)

    def _move_window(self, needed: int) -> mmap.mmap | None:
        self.create()
        self._unmap()
        end = self.offset
        room = max(needed, min(max(end, _FIRST_WINDOW), _LARGEST_WINDOW))
        room = min(room, self._max_bytes - _MARKER_ROOM - end)
        if room < needed:
            return None
        start = end - end % mmap.ALLOCATIONGRANULARITY
        descriptor = self._open()
        try:
            write_all(descriptor, b" " * room)  # A full disk fails here, not as a signal later.
            window = self._map(descriptor, end + room - start, offset=start)
        finally:
            real.close(descriptor)
        window.seek(end - start)
        self._window, self.offset = window, start
        return window

    def _unmap(self) -> None:
        if (window := self._window) is not None:
            self._window, self.offset = None, self.offset + window.tell()
            if _has_its_descriptor(window, self.offset - window.tell()):
                window.close()
            else:
                _never_closed.append(window)

    def _put(self, text: bytes, *, is_last: bool = False) -> None:
        descriptor = self._open()
        try:
            write_all(descriptor, text)
            self.offset += len(text)
            if is_last:
                real.ftruncate(descriptor, self.offset)
        finally:
            real.close(descriptor)

    def _open(self) -> int:
        assert self.path is not None
        descriptor = real.open(self.path, _OPEN, 0o600)
        real.lseek(descriptor, self.offset, os.SEEK_SET)
        return descriptor
