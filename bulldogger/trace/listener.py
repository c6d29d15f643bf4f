"""The probes and recordings that are open in this process, through its tests, forks and exit."""

import os
import sys
from collections.abc import Callable, Mapping
from types import FrameType
from typing import Any, Protocol

from bulldogger.base.errors import UserError
from bulldogger.base.terminal import plain, printable
from bulldogger.host import notices
from bulldogger.host.builtin import before_each_call
from bulldogger.host.unpatched import real
from bulldogger.monitor import calls
from bulldogger.monitor.observers import Observer, Watcher
from bulldogger.project.output import RunFolder
from bulldogger.runners.events import Listener, Outcome, Test
from bulldogger.runners.hub import Hub
from bulldogger.values.render import Renderer


class Observation(Protocol):
    """A probe or a recording."""

    def test_changed(self, test_id: Callable[[], str | None]) -> None: ...

    def forked(self) -> None:
        """In the child: what has been seen so far is the parent's to write."""

    def checkpoint(self) -> None:
        """Save what has been seen, since the process may be ended without notice."""

    def close(self) -> list[str]:
        """Finish, and return what to tell the user."""


class _AtStart(Observer):
    def __init__(self, act: Callable[[], None]) -> None:
        self._act = act

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        self._act()


class TraceListener(Listener):
    def __init__(self, hub: Hub, renderer: Renderer) -> None:
        self.hub = hub
        self.renderer = renderer
        self._open: list[Observation] = []
        self._switched_on: list[Observation] = []
        self._pool_watcher = Watcher(self._choose_pool_result)
        self._has_wrapped_exit = False
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._forked)

    def add(self, observation: Observation) -> None:
        self._open.append(observation)

    def remove(self, observation: Observation) -> None:
        if observation in self._open:
            self._open.remove(observation)

    def test_id(self) -> str | None:
        """The running test. pytest names its own even to a child, or where we are switched off."""
        if (test := self.hub.test) is None:
            name = real.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
            return self._scrubbed(name) if name else None
        return test.id and self.hub.id_of(test).shown

    def run_started(self, run: RunFolder) -> None:
        settings = self.hub.settings
        if settings.forbidden:
            return
        if settings.probe:
            from bulldogger.trace.probe.session import ProbeSession

            self._switch_on(lambda: ProbeSession(self, settings.probe).open_for_run(run))
        if settings.record:
            from bulldogger.trace.record.session import RecordSession

            self._switch_on(lambda: RecordSession(self, settings).open_for_run(run))
        if self._open:
            self._wrap_exit()
        if self._switched_on and not run.owned:
            self._watch_pool()

    def test_started(self, test: Test) -> None:
        for observation in self._open:
            observation.test_changed(self.test_id)

    def test_finished(self, test: Test, outcome: Outcome) -> None:
        for observation in self._open:
            observation.test_changed(lambda: None)

    def run_finished(self, run: RunFolder) -> None:
        calls.unwatch(self._pool_watcher)
        while self._switched_on:
            with notices.guard("save the calls"):
                lines = self._switched_on.pop().close()
                # A command says these in its own way, and a child's stderr may be a test's to read.
                for line in lines if run.owned and self.hub.active else ():
                    notices.say(plain(line))

    def _switch_on(self, begin: Callable[[], Observation]) -> None:
        try:
            self._switched_on.append(begin())
        except UserError as problem:
            notices.say(f"bulldogger: {plain(problem)} ({problem.code.replace('_', '-')})")

    def _scrubbed(self, test_id: str) -> str:
        name, bracket, values = test_id.partition("[")
        return printable(name + bracket + self.renderer.redactor.scrub(values, 10_000))

    def _forked(self) -> None:
        if not self._open:
            return
        with notices.guard("follow a fork"):
            for observation in self._open:
                observation.forked()
            self._watch_pool()
            self._wrap_exit()

    def _wrap_exit(self) -> None:
        """Forked children, and some programs, leave by `os._exit`, past `atexit`."""
        if not self._has_wrapped_exit:
            self._has_wrapped_exit = True
            before_each_call(sys.modules["os"], "_exit", self._on_exit)

    def _on_exit(self, arguments: tuple[Any, ...]) -> None:
        for observation in tuple(self._open):
            with notices.guard("save the calls"):
                observation.close()

    def _watch_pool(self) -> None:
        calls.unwatch(self._pool_watcher)
        calls.watch(self._pool_watcher)

    def _choose_pool_result(self, frame: FrameType) -> Observer | None:
        """`multiprocessing.Pool` ends its workers by a signal, once it has their results."""
        is_put = frame.f_code.co_qualname == "SimpleQueue.put"
        if is_put and frame.f_globals.get("__name__") == "multiprocessing.queues":
            return _AtStart(self._checkpoint)
        return None

    def _checkpoint(self) -> None:
        for observation in self._open:
            observation.checkpoint()
