"""A JSON Lines file that keeps every line through a crash, without a system call for each.

Lines are copied into a mapped window at the file's end, so the kernel has them at once. The window
is filled with spaces and each line is written with the newline *before* it. Whenever the process
dies, the file therefore ends in a whole line and some spaces, which is still valid JSON Lines.
"""

import mmap
import os
from collections import deque
from collections.abc import Callable

from bulldogger.unpatched import real, write_all

_FIRST_WINDOW = 1 << 14
_LARGEST_WINDOW = 1 << 18
_OPEN = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0)
_MARKER = (
    b'\n{"seq":%d,"event":"truncated","depth":0,"path":null,"line":null,"method":null,'
    b'"reason":"size_limit","max_bytes":%d}'
)
_MARKER_ROOM = len(_MARKER) + 40


def _no_room(line: bytes) -> None:
    raise ValueError


def _discard(line: bytes) -> None:
    pass


class Stream:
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
        self._offset = 0  # Where the window starts or, without one, where the text ends.
        self._lock = real.allocate_lock()

    def add(self, fields: bytes) -> int:
        """Write `{"seq":N,` and the fields, which end with the closing brace. Returns N."""
        # Threads switch only after a call, so none comes between numbering and writing.
        self._seq = seq = self._seq + 1
        line = b'\n{"seq":%d,%b' % (seq, fields)
        try:
            self._write(line)
        except ValueError:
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
        if self._window is None and not self._offset:
            self._put(self._header)

    def settle(self, revise: Callable[[str, int], None], *, for_good: bool) -> None:
        """End the file properly, and let `revise` replace it, given its path and size."""
        self._make_room()
        with self._lock:
            self._write = _discard if for_good or self._write is _discard else _no_room
            self._unmap()
            if self.path is not None:
                self._put(b"\n", is_last=True)
                revise(self.path, self._offset)
                self._offset = real.stat(self.path).st_size - 1  # A next line brings its newline.

    def abandon(self) -> None:
        """In a forked child, whose window is still its parent's."""
        self._write = _discard

    def _make_room(self) -> None:
        with self._lock:
            if self._write is not _discard and self._waiting:
                try:
                    self._write_waiting()
                except OSError:
                    self._end()
                    raise

    def _write_waiting(self) -> None:
        waiting = self._waiting
        while window := self._move_window(len(waiting[0])):
            while len(waiting[0]) <= len(window) - window.tell():
                window.write(waiting.popleft())
                if not waiting:
                    self._write = window.write
                    return
        self.is_full = True
        seq = int(waiting[0].partition(b",")[0].partition(b":")[2])
        self._put(_MARKER % (seq, self._max_bytes))
        self._end()

    def _end(self) -> None:
        self._write = _discard
        self._waiting.clear()
        self._on_end()

    def _move_window(self, needed: int) -> mmap.mmap | None:
        self.create()
        self._unmap()
        end = self._offset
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
        self._window, self._offset = window, start
        return window

    def _unmap(self) -> None:
        if (window := self._window) is not None:
            self._window, self._offset = None, self._offset + window.tell()
            window.close()

    def _put(self, text: bytes, *, is_last: bool = False) -> None:
        descriptor = self._open()
        try:
            write_all(descriptor, text)
            self._offset += len(text)
            if is_last:
                real.ftruncate(descriptor, self._offset)
        finally:
            real.close(descriptor)

    def _open(self) -> int:
        assert self.path is not None
        descriptor = real.open(self.path, _OPEN, 0o600)
        real.lseek(descriptor, self._offset, os.SEEK_SET)
        return descriptor
