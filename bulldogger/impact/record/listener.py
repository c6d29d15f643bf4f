"""The impact feature: records each test, skips the unaffected, and updates the store.

The *main process* is the outermost one with a runner. Its workers leave their journals in its spool
folder, and it alone writes the store.
"""

import functools
import itertools

from bulldogger.base.terminal import printable
from bulldogger.host import notices
from bulldogger.host.unpatched import real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.outline import mentions
from bulldogger.impact.record import journal
from bulldogger.impact.record.children import Children
from bulldogger.impact.record.leftovers import Leftovers
from bulldogger.impact.record.main_process import MainProcess
from bulldogger.impact.record.scopes import Scopes
from bulldogger.impact.record.spool import Spool
from bulldogger.impact.record.startup import DependencyRecorder
from bulldogger.model.test_id import TestId, function_of
from bulldogger.project.output import RunFolder
from bulldogger.runners.events import Attachments, Failure, Listener, Outcome, Test
from bulldogger.runners.hub import Hub


class ImpactListener(Listener):
    def __init__(self, hub: Hub, recorder: DependencyRecorder) -> None:
        self._hub = hub
        self._recorder = recorder
        self._main = MainProcess(hub, recorder.started)
        self.owes_tests = False  # Whether the run has shown skipped tests to be needed after all.
        self._scopes: Scopes = recorder.run_tests()
        self._scopes.run_once.sources.stored = self._main.stored_writers()
        self._journal = self._scopes.journal
        self._leftovers = Leftovers(self._journal, self._scopes.run_once.modules)
        self._scopes.run_once.after_import = self._leftovers.after_import
        self._pid = real.getpid()
        self._spool: Spool | None = None
        # By thread: the test's scope, and when each attempt at it began.
        self._running: dict[int, tuple[int, list[float]]] = {}
        self._fixtures: list[tuple[int, int]] = []  # The open ones: the node, and the scope.
        self._used: set[int] = set()
        self._ended_fixtures: list[int] = []
        self._unloadable: set[str | None] = set()
        self._positions = itertools.count()
        self._collected: set[str] = set()  # Their keys.

    def should_run(self, test: Test) -> bool:
        self._main.notice_runner()
        found = self._hub.id_of(test)
        key = found.key
        is_skipped = self._hub.settings.select and key in self._unaffected
        if key not in self._collected:
            self._collected.add(key)
            shown = function_of(found.shown)
            self._journal.add(journal.COLLECTED, key, shown, found.file, found.name, is_skipped)
        return not is_skipped

    def run_started(self, run: RunFolder) -> None:
        self._main.notice_runner()
        self._open_spool()
        if self._spool and self._spool.is_main and self._hub.settings.select:
            self._spool.publish(self._unaffected)

    def fixture_started(self, key: str) -> None:
        self._notice_fork()
        self._fixtures.append((self._fixture(key), self._scopes.open()))

    def fixture_finished(self, key: str) -> None:
        if self._fixtures and self._fixtures[-1][0] == self._fixture(key):
            number, scope = self._fixtures.pop()
            self._scopes.run_once.serve(number, self._scopes.close(scope))
            self._ended_fixtures.append(number)
            self._journal.flush()

    def fixture_made(self, key: str, value: object, file: str | None = None) -> None:
        self._leftovers.fixture_made(Node(nodes.FIXTURE, self._path(file), key), value)

    def fixture_spent(self, key: str, value: object, file: str | None = None) -> None:
        self._leftovers.fixture_spent(Node(nodes.FIXTURE, self._path(file), key), value)

    def fixture_used(self, key: str) -> None:
        if self._fixtures:
            self._scopes.run_once.serve(self._fixtures[-1][0], [self._fixture(key)])
        else:
            self._used.add(self._fixture(key))

    def test_started(self, test: Test) -> None:
        self._notice_fork()
        self._ended_fixtures.clear()
        self._leftovers.before_test()
        self._running[real.get_ident()] = (self._scopes.open(), [real.monotonic()])

    def test_failed(self, failure: Failure, attachments: Attachments) -> None:
        if failure.phase == "collect":
            self._unloadable.add(failure.test.id)
            if self._hub.host is not None:  # Otherwise it counts once it is run as a test.
                self._note_unloadable(failure.test)
        # The tests that a failed fixture serves have passed, or have not run at all.
        blamed = [number for number, _ in self._fixtures]
        for number in blamed or (self._ended_fixtures if failure.phase == "teardown" else ()):
            self._journal.add(journal.FAILED, number)

    def test_retried(self, test_id: str) -> None:
        if running := self._running.get(real.get_ident()):  # Otherwise it is a worker's.
            running[1].append(real.monotonic())

    def test_finished(self, test: Test, outcome: Outcome) -> None:
        scope, times = self._running.pop(real.get_ident())
        durations = [end - start for start, end in itertools.pairwise([*times, real.monotonic()])]
        needs = self._scopes.close(scope) | self._used
        self._used = set()
        if test.id in self._unloadable:
            self._note_unloadable(test)
        elif test.id is not None:
            found = self._hub.id_of(test)
            needs.update(map(self._journal.number, self._unseen_needs(test, found, outcome, needs)))
            how = (outcome, durations, self._pid, next(self._positions), [*needs])
            self._journal.add(journal.TEST, found.key, found.shown, found.file, found.name, *how)
        self._leftovers.after_test()
        self._journal.flush()

    def run_finished(self, run: RunFolder) -> None:
        spool, self._spool = self._spool, None
        if spool is None or self._pid != real.getpid():
            return
        self._leftovers.after_run()
        self._scopes.settle(with_children=True)
        self._scopes.children = self._recorder.own_spool = None
        self._journal.flush()
        if spool.is_main:
            try:
                with self._recorder.paused():
                    self.owes_tests = self._main.finish([self._journal.records, *spool.journals()])
            finally:
                spool.remove()
            self._forget_run()

    @functools.cached_property
    def _unaffected(self) -> frozenset[str]:
        """Workers must all skip the same tests, so they take the main process's word."""
        if self._recorder.inherited_spool:
            return Spool.published(self._recorder.inherited_spool)
        with notices.guard("select tests"), self._recorder.paused():
            return self._main.unaffected()
        return frozenset()

    def _forget_run(self) -> None:
        """The same process may run tests again, with the same modules loaded."""
        of_run = (journal.TEST, journal.COLLECTED, journal.FAILED, journal.UNLOADABLE, journal.LEFT)
        self._journal.records[:] = [each for each in self._journal.records if each[0] not in of_run]
        self._positions = itertools.count()
        self._collected.clear()
        self._unloadable.clear()
        vars(self).pop("_unaffected", None)

    def _open_spool(self) -> None:
        spool = self._spool = Spool.open(self._hub.output, self._recorder.inherited_spool)
        self._recorder.own_spool = spool.folder
        self._scopes.children = Children(spool.folder)
        self._hub.export({journal.SPOOL_VARIABLE: spool.folder})
        self._journal.write_to(None if spool.is_main else spool.journal)

    def _notice_fork(self) -> None:
        """A forked process that runs tests is a worker."""
        if self._pid != real.getpid():
            self._pid, self._positions = real.getpid(), itertools.count()
            self._recorder.run_tests()
            self._open_spool()

    def _unseen_needs(self, test: Test, found: TestId, outcome: str, seen: set[int]) -> list[Node]:
        """The text of a doctest, or the function of a skipped test, which may be inherited."""
        if self._journal.number(nodes.DOCTEST) in seen or test.framework == "doctest":
            file = self._path(test.details().file) or found.file
            by_name = f"{mentions.AS_VALUE}:{mentions.module_name(file)}"
            return [Node(nodes.FILE, file), Node(nodes.WORD, "", by_name)]
        if outcome == "skipped" and (code := test.details().code):
            return [Node(nodes.FUNCTION, self._path(code.co_filename), code.co_qualname)]
        return []

    def _note_unloadable(self, test: Test) -> None:
        self._journal.add(journal.UNLOADABLE, self._path(test.details().file))

    def _fixture(self, key: str) -> int:
        return self._journal.number(Node(nodes.FIXTURE, "", key))

    def _path(self, file: str | None) -> str:
        return printable(self._hub.project.relative(file)) if file else ""
