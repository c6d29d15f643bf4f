"""A process that a test started tells its parent what it relies on, through a file.

A test that runs `python -m shop` calls none of the shop's functions itself. The child inherits the
name of the spool folder, starts recording as any process does, and appends its nodes to a file
there. The parent notes only which files belong to which test, and they are read at the run's end.
"""

import contextlib
import sys
from types import FrameType

from bulldogger.host.unpatched import append_file, exists, real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.record import journal
from bulldogger.impact.record.tags import CodeTag, ModuleTag

_PREFIX = "child-"
_MARK = "has-children"  # Looking for it is much quicker than listing the folder.


class ChildSink:
    """Writes each node at once, since a child may be killed or may leave through `os._exit`."""

    def __init__(self, spool: str) -> None:
        self._file = real.join(spool, f"{_PREFIX}{real.getpid()}-{real.monotonic()}")
        self._told: set[Node] = set()
        self._write([])
        with contextlib.suppress(OSError):
            append_file(real.join(spool, _MARK), b"")

    def note(self, node: Node, frame: FrameType | None = None) -> None:
        if node not in self._told:
            self._told.add(node)
            self._write([tuple(node)])

    def note_for_process(self, node: Node) -> None:
        self.note(node)

    def note_plain_call(self, tag: CodeTag) -> bool:
        return False

    def note_call(self, tag: CodeTag, frame: FrameType) -> bool:
        self.note(tag.node)
        return False

    def note_module(self, tag: ModuleTag, path: str, module: str) -> None:
        self.note(Node(nodes.IMPORT, path))
        if module == "__main__":  # A script's statements are what it does.
            self.note(Node(nodes.SOURCE, path))

    def note_loaded_by_library(self, node: Node, frame: FrameType) -> None:
        pass  # No other test shares this process's caches.

    def note_for(self, user: Node, node: Node) -> None:
        self.note(node)

    def note_written(self, node: Node) -> None:
        self.note(node)

    def expect_child(self) -> None:
        pass  # It reports to our parent.

    def fault(self, error: Exception) -> None:
        from bulldogger.host.notices import pass_on_signal  # Too much to import in every child.

        pass_on_signal(error)
        self.note(nodes.ANY_FILE)

    def _write(self, records: list[journal.Record]) -> None:
        with contextlib.suppress(OSError):  # The run may be over, and its folder gone.
            journal.append_records(self._file, records)


class Children:
    """The parent's side. A child counts for every test during which it lives."""

    def __init__(self, spool: str) -> None:
        self._spool = spool
        self._mark = real.join(spool, _MARK)
        self._ended: set[str] = set()

    def alive_lately(self, *, keep: bool) -> list[Node]:
        """Those that have lived since the last call. With `keep`, the next call has them too."""
        if not exists(self._mark):
            return []
        names = [
            name
            for name in real.listdir(self._spool)
            if name.startswith(_PREFIX) and name not in self._ended
        ]
        if not keep:
            self._ended.update(name for name in names if not _is_alive(int(name.split("-")[1])))
        return [Node(nodes.CHILD, real.join(self._spool, name)) for name in names]


def _is_alive(pid: int) -> bool:
    if sys.platform == "win32":  # There, signal 0 is Ctrl-C.
        import _winapi

        try:
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
        except OSError:
            return False
        try:
            return _winapi.WaitForSingleObject(handle, 0) == _winapi.WAIT_TIMEOUT
        finally:
            _winapi.CloseHandle(handle)
    try:
        real.kill(pid, 0)
    except OSError:
        return False
    return True
