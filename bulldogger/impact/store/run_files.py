"""Which of the paths that a run turned to are inputs, and which are its own work."""

import stat
from collections.abc import Iterator

from bulldogger.host.unpatched import now, real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.outline import mentions
from bulldogger.impact.record.merged_run import MergedRun
from bulldogger.impact.select.present import Present
from bulldogger.impact.store.database import Database


class RunFiles:
    def __init__(self, run: MergedRun, present: Present) -> None:
        self._started = run.started
        self._present = present
        self.written = {node.path for node in run.nodes if node.kind == nodes.WROTE}
        self._made = {node.path for node in run.nodes if node.kind == nodes.MADE}

    def is_scratch(self, path: str) -> bool:
        """The run made it. In the project, one that it leaves is there for the next run to find."""
        is_outside = real.isabs(path)
        is_own = path in self.written or any(each in self._made for each in _upwards(path))
        if is_outside:
            return is_own or self.changed_during_run(path)
        return is_own and self._present.status(real.dirname(path) or ".") is None

    def changed_during_run(self, path: str) -> bool:
        status = self._present.status(path)
        is_file = status is not None and not stat.S_ISDIR(status.st_mode)
        return bool(status and is_file and self._started < status.st_ctime <= now() + 1)

    def only_named(self, store: Database) -> Iterator[Node]:
        """The files that code names in a string, and that we have not seen read."""
        read = {node.path for node in store.inputs() if node.kind == nodes.FILE}
        names = {
            name
            for (text,) in store.execute("SELECT names FROM outlines")
            for name in text.split()
            if name[0] == "#"
        }
        for path in self._present.all_files:
            is_named = mentions.string_name(path.rpartition("/")[2]) in names
            is_known = path in read or path in self.written or path.endswith(".py")
            if is_named and not is_known and path.isprintable():
                yield Node(nodes.FILE, path, nodes.NAMED)


def _upwards(path: str) -> Iterator[str]:
    yield path
    while path != (path := real.dirname(path)):
        yield path
