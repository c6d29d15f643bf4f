"""The dependency store: one SQLite file, which holds one baseline of the project.

Each test is either up to date with that baseline, or marked stale with the reason.
"""

import collections
import contextlib
import functools
import itertools
import sqlite3
from array import array
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import orjson

from bulldogger.host import notices
from bulldogger.host.unpatched import create, exists, real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.outline.build import Outline
from bulldogger.impact.select.configuration import RunnerConfig
from bulldogger.impact.store import schema
from bulldogger.model.test_id import TestId, function_of
from bulldogger.project.output import prepare_output

_NO_RUN = "no run has been recorded yet"
_WAIT_SECONDS = 120  # For another run that is writing.
_SILENT_SECONDS = 0.5
_SIGNS_OF_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CONSTRAINT")
_LARGEST_CHECKED = 8_000_000  # In a larger store, damage is found only when it is read.


class Unusable(Exception):
    """The store is missing, damaged or newer than this program. The message says which."""


class StoredTest(NamedTuple):
    key: str  # A digest of its file, and of its id as the runner gives it.
    id: str  # With any secret hidden.
    runner: str
    file: str
    name: str  # Qualified, in that file, without parameters.
    outcome: str  # passed, failed, skipped, or new if it has never finished.
    duration: float = 0.0
    ran_at: float = 0.0  # When that run began.
    passed_at: float | None = None
    flaky: int = 0  # How many more times it must pass to be trusted, by the ledger.
    stale: int | None = None  # The chain of reasons why it is not up to date.

    @property
    def test_id(self) -> TestId:
        function = function_of(self.id)
        return TestId(self.key, function, self.id[len(function) :], self.file, self.name)


class Source(NamedTuple):
    digest: str
    stamp: str | None
    late: bool  # Whether a test or fixture imports it, rather than the runner.


class Input(NamedTuple):
    state: str
    stamp: str | None


def pack(numbers: Iterable[int]) -> bytes:
    return array("I", numbers).tobytes()


def unpack(packed: bytes) -> memoryview:
    if type(packed) is not bytes or len(packed) % 4:
        raise sqlite3.DatabaseError("a list of nodes is malformed")
    return memoryview(packed).cast("I")


def served_by(serves: dict[int, memoryview]) -> dict[int, list[int]]:
    """`Database.serves` the other way round: a node -> what ran once, and relied on it."""
    found = collections.defaultdict(list)
    for consumer, needs in serves.items():
        for number in needs:
            found[number].append(consumer)
    return found


def store_path(output: str) -> str:
    """A store that we cannot use is left as it is, and the next has a higher number."""
    number = next(n for n in itertools.count(1) if not exists(_numbered(output, n + 1)))
    return _numbered(output, number)


def _numbered(output: str, number: int) -> str:
    return real.join(output, "impact.sqlite" if number == 1 else f"impact-{number}.sqlite")


@contextlib.contextmanager
def reading(output: str) -> Iterator["Database"]:
    """A view that no other run changes. Raises `Unusable`, also for damage found on the way."""
    path = store_path(output)
    if not exists(path):
        raise Unusable(_NO_RUN)
    with _transaction(path, is_writing=False) as store:
        yield store


def reading_file(path: str) -> contextlib.AbstractContextManager["Database"]:
    return _transaction(path, is_writing=False)


def problem_with(output: str) -> str | None:
    """Why the store is unusable, after a look at all of it."""
    try:
        with reading(output) as store:
            store.check()
    except Unusable as problem:
        return str(problem)
    return None


@contextlib.contextmanager
def writing(output: str, *, afresh: bool = False) -> Iterator["Database"]:
    """One transaction, so that a kill leaves the store as it was. Raises `Unusable`."""
    prepare_output(output)
    path = store_path(output)
    if afresh:
        path = next(p for n in itertools.count(1) if not exists(p := _numbered(output, n)))
    if not exists(path):
        real.close(create(path, 0))
    with _transaction(path, is_writing=True) as store:
        yield store
        store.execute("COMMIT")


@contextlib.contextmanager
def _transaction(path: str, *, is_writing: bool) -> Iterator["Database"]:
    name = real.basename(path)
    try:
        connection = sqlite3.connect(path, timeout=_SILENT_SECONDS, isolation_level=None)
        with contextlib.closing(connection):
            version = _begin(connection, name, is_writing=is_writing)
            if version > schema.VERSION:
                raise Unusable(f"the store {name} was written by a newer bulldogger")
            if not version and connection.execute("SELECT * FROM sqlite_master").fetchone():
                raise sqlite3.DatabaseError("it is some other database")
            if not (version or is_writing):
                raise Unusable(_NO_RUN)
            store = Database(connection)
            if real.stat(path).st_size < _LARGEST_CHECKED:
                store.check()
            for statement in schema.upgrade(version, is_writing=is_writing):
                store.execute(statement)
            yield store
    except (sqlite3.DatabaseError, orjson.JSONDecodeError) as error:
        code = getattr(error, "sqlite_errorname", "")
        if code and not code.startswith(_SIGNS_OF_DAMAGE):  # Such as a full disk.
            raise OSError(0, str(error), path) from None
        raise Unusable(f"the store {name} is damaged ({error})") from error


def _begin(connection: sqlite3.Connection, name: str, *, is_writing: bool) -> int:
    """Takes the lock, and returns the store's version."""

    def lock() -> int:
        if not connection.in_transaction:
            connection.execute("BEGIN IMMEDIATE" if is_writing else "BEGIN")
        return int(connection.execute("PRAGMA user_version").fetchone()[0])

    try:
        version = lock()
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise
        notices.say(f"bulldogger: waiting up to {_WAIT_SECONDS} s for a run that is writing {name}")
        version = None
    connection.execute(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")
    return lock() if version is None else version


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.serialize = connection.serialize
        self.execute = connection.execute
        self.executemany = connection.executemany
        self._at_path: dict[str, dict[Node, int]] = {}

    def check(self) -> None:
        if self.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("it fails SQLite's check")

    def meta(self, key: str, default: Any = None) -> Any:
        row = self.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return orjson.loads(row[0]) if row else default

    def set_meta(self, key: str, value: object) -> None:
        self.execute("REPLACE INTO meta VALUES (?, ?)", (key, orjson.dumps(value)))

    @property
    def is_older(self) -> bool:
        """Whether its tests were recorded under rules that saw less than ours."""
        return bool(self.meta("last_run")) and self.meta("rules") != schema.RULES

    def forget(self) -> None:
        """After its tables were changed behind its back."""
        self._at_path.clear()

    @functools.cached_property
    def runner_config(self) -> RunnerConfig:
        stored = self.meta("runner_config", schema.CONFIG_OF_VERSION_1)
        return RunnerConfig(*stored).with_loaded_runners()

    def nodes_at(self, path: str) -> dict[Node, int]:
        if path not in self._at_path:
            rows = self.execute("SELECT id, kind, name FROM nodes WHERE path = ?", (path,))
            self._at_path[path] = {Node(kind, path, name): number for number, kind, name in rows}
        return self._at_path[path]

    def number(self, node: Node) -> int | None:
        return self.nodes_at(node.path).get(node)

    def numbered(self, node: Node) -> int:
        """Adds the node if it is new."""
        known = self.nodes_at(node.path)
        if node not in known:
            known[node] = (
                self.execute("INSERT INTO nodes VALUES (NULL, ?, ?, ?)", node).lastrowid or 0
            )
        return known[node]

    def node(self, number: int) -> Node:
        row = self.execute("SELECT kind, path, name FROM nodes WHERE id = ?", (number,)).fetchone()
        if row is None:
            raise sqlite3.DatabaseError("a node is missing")
        return Node(*row)

    def all_nodes(self) -> dict[int, Node]:
        return {row[0]: Node(*row[1:]) for row in self.execute("SELECT * FROM nodes")}

    def inputs(self) -> dict[Node, Input]:
        rows = self.execute(
            "SELECT kind, path, name, state, stamp FROM inputs JOIN nodes ON node = id"
        )
        return {Node(*row[:3]): Input(*row[3:]) for row in rows}

    def set_input(self, node: Node, state: Input) -> None:
        self.execute("REPLACE INTO inputs VALUES (?, ?, ?)", (self.numbered(node), *state))

    def sources(self) -> dict[str, Source]:
        rows = self.execute("SELECT path, digest, stamp, late FROM sources")
        return {path: Source(digest, stamp, late) for path, digest, stamp, late in rows}

    def writers(self) -> dict[tuple[str, str], dict[str, str]]:
        """By path and digest."""
        rows = self.execute("SELECT path, digest, fillers FROM sources")
        return {(path, digest): orjson.loads(writers) for path, digest, writers in rows}

    def outline(self, path: str) -> Outline | None:
        row = self.execute("SELECT outline FROM outlines WHERE path = ?", (path,)).fetchone()
        try:
            return Outline.unpack(row[0]) if row else None
        except (TypeError, ValueError):
            raise sqlite3.DatabaseError("an outline is malformed") from None

    def set_source(self, path: str, source: Source, outline: Outline | None) -> None:
        self.remove_source(path)
        writers = orjson.dumps(outline.writers() if outline else {})
        self.execute("INSERT INTO sources VALUES (?, ?, ?, ?, ?)", (path, *source, writers))
        if outline is not None:
            names = f" {' '.join(outline.names())} "
            self.execute("INSERT INTO outlines VALUES (?, ?, ?)", (path, names, outline.packed()))

    def remove_source(self, path: str) -> None:
        self.execute("DELETE FROM sources WHERE path = ?", (path,))
        self.execute("DELETE FROM outlines WHERE path = ?", (path,))

    def tests(self) -> dict[str, StoredTest]:
        return {row[0]: StoredTest._make(row) for row in self.execute("SELECT * FROM tests")}

    def set_tests(self, tests: Iterable[StoredTest]) -> None:
        self.executemany(f"REPLACE INTO tests VALUES (?{', ?' * 10})", tests)

    def remove_tests(self, keys: list[str]) -> None:
        for table in ("tests", "needs"):
            self.executemany(f"DELETE FROM {table} WHERE key = ?", ((key,) for key in keys))

    def needs(self) -> Iterator[tuple[str, bytes]]:
        """Each test's key, and the packed numbers of its nodes."""
        for key, recorded, learned in self.execute("SELECT * FROM needs"):
            yield key, recorded + learned

    def needs_of(self, key: str) -> list[int]:
        row = self.execute("SELECT nodes, learned FROM needs WHERE key = ?", (key,)).fetchone()
        return list(unpack(b"".join(row or ())))

    def set_needs(self, needs: Iterable[tuple[str, bytes]]) -> None:
        """What a test has learned from a missed selection stays."""
        self.executemany(
            "INSERT INTO needs VALUES (?, ?, x'') "
            "ON CONFLICT (key) DO UPDATE SET nodes = excluded.nodes",
            needs,
        )

    def learn(self, key: str, numbers: Iterable[int]) -> None:
        (known,) = self.execute("SELECT learned FROM needs WHERE key = ?", (key,)).fetchone()
        learned = pack({*unpack(known), *numbers})
        self.execute("UPDATE needs SET learned = ? WHERE key = ?", (learned, key))

    def serves(self) -> dict[int, memoryview]:
        """What ran once -> what it relied on."""
        return {number: unpack(needs) for number, needs in self.execute("SELECT * FROM serves")}

    def set_serves(self, serves: dict[int, set[int]]) -> None:
        rows = ((number, pack(needs)) for number, needs in serves.items())
        self.executemany("REPLACE INTO serves VALUES (?, ?)", rows)

    def chain(self, number: int) -> nodes.Chain:
        row = self.execute("SELECT steps FROM chains WHERE id = ?", (number,)).fetchone()
        if row is None:
            raise sqlite3.DatabaseError("a chain is missing")
        return tuple(nodes.Reason(Node(*node), why) for node, why in orjson.loads(row[0]))

    def chain_number(self, chain: nodes.Chain) -> int:
        steps = orjson.dumps(chain, default=tuple)
        self.execute("INSERT OR IGNORE INTO chains VALUES (NULL, ?)", (steps,))
        return int(self.execute("SELECT id FROM chains WHERE steps = ?", (steps,)).fetchone()[0])

    def unfound(self) -> set[tuple[str, str]]:
        """Tests that no run has found yet, by path and name. An empty name means the file."""
        return set(self.execute("SELECT * FROM unrun"))

    def set_unfound(self, unfound: set[tuple[str, str]]) -> None:
        self.execute("DELETE FROM unrun")
        self.executemany("INSERT INTO unrun VALUES (?, ?)", unfound)
