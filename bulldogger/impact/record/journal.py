"""What one process saw. Workers and children append theirs to files, for the main process."""

import itertools
import marshal
from typing import Any

from bulldogger.host.unpatched import append_file, read_file
from bulldogger.impact.nodes import Node

# The folder for the journals of a process's workers and children, which inherit the variable.
SPOOL_VARIABLE = "BULLDOGGER_IMPACT_SPOOL"

# A record is a tuple of plain values that starts with one of these. Nodes go by number.
NODE = "node"  # its number, kind, path and name
LATE = "late"  # the path of a module that a test or fixture imported
OUTLINE = "outline"  # path, digest, the packed outline
SERVES = "serves"  # what ran once, and the list of what it relied on
SHORT_LIVED = "short-lived"  # a state writer, and whether its state has stayed within one test
COLLECTED = "collected"  # the fields of `merged_run.Collected`
TEST = "test"  # the fields of `merged_run.TestRun`
LEFT = "left"  # shared state, and its `Leftover`s. With none, it may change unseen.
FAILED = "failed"  # a fixture
UNLOADABLE = "unloadable"  # the path of a test file that the runner could not import
FAULT = "fault"  # We may have missed something.

Record = tuple[Any, ...]
_LENGTH_BYTES = 4


class ProcessJournal:
    def __init__(self) -> None:
        self.records: list[Record] = []
        self._numbers: dict[Node, int] = {}
        self._counter = itertools.count()
        self._file: str | None = None
        self._written = 0

    def number(self, node: Node) -> int:
        number = self._numbers.get(node)
        if number is None:  # Two threads may each give it a number, which does no harm.
            number = next(self._counter)
            self.records.append((NODE, number, *node))
            self._numbers[node] = number
        return number

    def add(self, *record: object) -> None:
        self.records.append(record)

    def write_to(self, file: str | None) -> None:
        """From now on `flush` appends to that file, starting with all there is so far."""
        self._file, self._written = file, 0

    def flush(self) -> None:
        if self._file is not None and (fresh := self.records[self._written :]):
            self._written += len(fresh)
            append_records(self._file, fresh)


def append_records(file: str, records: list[Record]) -> None:
    data = marshal.dumps(records)
    append_file(file, len(data).to_bytes(_LENGTH_BYTES) + data)


def read_records(file: str) -> list[Record]:
    """All but a last batch that a kill cut short."""
    data = memoryview(read_file(file))
    records: list[Record] = []
    while len(data) > _LENGTH_BYTES:
        end = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES])
        if end > len(data):
            break
        records += marshal.loads(data[_LENGTH_BYTES:end])
        data = data[end:]
    return records
