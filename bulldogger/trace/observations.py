"""The probes and recordings that are open in this process, through its tests, forks and exit."""

from collections.abc import Callable
from pathlib import Path
from types import FrameType

from bulldogger.base.terminal import printable
from bulldogger.host import notices
from bulldogger.host.frames import module_of
from bulldogger.host.unpatched import real
from bulldogger.model.test_id import function_of
from bulldogger.monitor import calls
from bulldogger.monitor.observers import AtStart, Observer, Watcher
from bulldogger.project.output import RunFolder
from bulldogger.runners.events import Listener, Outcome, Test
from bulldogger.runners.hub import Hub
from bulldogger.values.render import Renderer

_LONGEST_ID = 10_000


class Observation:
    """A probe or a recording, opened by a switch for the whole run or as a `with` block."""

    def __init__(self, observations: "OpenObservations") -> None:
        self.path: Path | None = None  # Of its file, for the user of a block.
        self._observations = observations
        self._hub = observations.hub
        self._run: RunFolder | None = None  # Set as it opens.

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        with notices.guard("save the calls"):
            self.close()

    def test_changed(self, test_id: Callable[[], str | None]) -> None:
        """The id is made on demand, since that takes a search for secrets."""

    def forked(self) -> None:
        """In the child: what has been seen so far is the parent's to write."""

    def checkpoint(self) -> None:
        """Save what has been seen, since the process may be ended without notice."""

    def close(self) -> list[str]:
        """Finish, and return what to tell the user."""
        raise NotImplementedError


class OpenObservations(Listener):
    """Passes the hub's events on to each observation."""

    def __init__(self, hub: Hub, renderer: Renderer) -> None:
        self.hub = hub
        self.renderer = renderer
        self._open: list[Observation] = []
        self._pool_watcher = Watcher(self._choose_pool_result)

    def add(self, observation: Observation) -> None:
        self._open.append(observation)

    def remove(self, observation: Observation) -> None:
        if observation in self._open:
            self._open.remove(observation)

    def test_id(self) -> str | None:
        """The running test. pytest names its own even to a child, or where we are switched off."""
        if (test := self.hub.test) is not None:
            return test.id and self.hub.id_of(test).shown
        name = real.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
        function = function_of(name)
        parameters = self.hub.redactor.scrub(name.removeprefix(function), _LONGEST_ID)
        return printable(function + parameters) or None

    def test_started(self, test: Test) -> None:
        for observation in self._open:
            observation.test_changed(self.test_id)

    def test_finished(self, test: Test, outcome: Outcome) -> None:
        for observation in self._open:
            observation.test_changed(lambda: None)

    def forked(self) -> None:
        for observation in self._open:
            observation.forked()
        if self._open:
            self._watch_pool()
            self.hub.watch_exit()  # A forked child mostly leaves by `os._exit`.

    def exiting(self, status: int | None) -> None:
        for observation in tuple(self._open):
            with notices.guard("save the calls"):
                observation.close()

    def _watch_pool(self) -> None:
        """`multiprocessing.Pool` ends its workers by a signal, once it has their results."""
        calls.unwatch(self._pool_watcher)
        calls.watch(self._pool_watcher)

    def _choose_pool_result(self, frame: FrameType) -> Observer | None:
        is_put = frame.f_code.co_qualname == "SimpleQueue.put"
        is_result = is_put and module_of(frame) == "multiprocessing.queues"
        return AtStart(self._checkpoint) if is_result else None

    def _checkpoint(self) -> None:
        for observation in self._open:
            observation.checkpoint()
