"""Pass runners' events on to the features, and keep track of the run and the running test."""

import atexit
import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

from bulldogger.host import notices
from bulldogger.host.lifecycle import after_fork, before_abrupt_exit
from bulldogger.host.uncaught import uncaught_exception
from bulldogger.host.unpatched import real
from bulldogger.model.runner import Runner
from bulldogger.model.test_id import TestId
from bulldogger.project.layout import Project
from bulldogger.project.output import RunFolder, output_folder
from bulldogger.project.settings import Settings
from bulldogger.runners import may_run_tests
from bulldogger.runners.events import (
    Attachments,
    Failure,
    Listener,
    Outcome,
    Test,
    failure_outside_tests,
)
from bulldogger.runners.ids import identify
from bulldogger.runners.registry import runner_named
from bulldogger.values.redact import Redactor

# Set while tests run. A process that inherits it was started by a test: its own tests are that
# test's business, and their failures may be just what it wants.
IN_TEST_VARIABLE = "BULLDOGGER_IN_TEST"

_INTERRUPTED = 130  # The exit status after Ctrl-C.
_EVENTS = [name for name in vars(Listener) if not name.startswith("_")]


class Hub:
    def __init__(
        self, project: Project, settings: Settings, redactor: Redactor, environ: Mapping[str, str]
    ) -> None:
        self.redactor = redactor
        self.project = project
        self.settings = settings
        self.output = output_folder(settings, project)
        self.launch_environ = environ
        self.children_environ: MutableMapping[str, str] = real.environ  # What they will inherit.
        self.active = False
        self.nested = IN_TEST_VARIABLE in environ
        self.run: RunFolder | None = None
        # The runner that has the process to itself, so that other adapters keep out.
        self.host: str | None = None
        self.runner_name = "unittest"  # Of the runner in use, which an adapter sets as it starts.
        self.arguments = list(sys.argv)  # The runner's command line.
        self._running: dict[int, Test] = {}  # By thread.
        self._main_thread = real.get_ident()
        self._handlers: dict[str, list[Callable[..., Any]]] = {name: [] for name in _EVENTS}
        self._exported: list[str] = []
        self._held: Attachments | None = None
        self._identified: tuple[Test, int, TestId] | None = None
        self._watches_exit = False
        after_fork(functools.partial(self._tell, "forked"))
        self.exit_code: int | None = None  # The runner's, once an adapter has seen it.
        # The exception for which the runner has called `sys.exit`, if there was one.
        self.last_words: Attachments | None = None
        self.has_run_tests = False
        self.worker: str | None = None  # The runner's name for this process, if it has one.
        self.position = 0  # Of the latest test, in this process's order.
        self.seeds: dict[str, int] = {}  # Of the runner and its plugins.
        self._process = real.getpid()
        self._has_begun = False
        self.has_told_end = False  # The exception that ends the process has its evidence.

    def listen(self, listener: Listener) -> None:
        for name, handlers in self._handlers.items():
            if getattr(type(listener), name) is not getattr(Listener, name):
                handlers.append(getattr(listener, name))

    def emit(self, event: str, *args: Any, **kwargs: Any) -> list[Any]:
        """Call that method of each `Listener`, under the guard, and gather the answers."""
        answers = []
        for handler in self._handlers[event]:
            try:
                answers.append(handler(*args, **kwargs))
            except Exception as error:
                notices.report_fault(f"handle '{event.replace('_', ' ')}'", error)
        return answers

    @property
    def test(self) -> Test | None:
        """The test that this thread works for.

        Other threads count as the main thread's test. Only a threaded runner has tests
        running while the main thread has none.
        """
        running = self._running
        return running.get(real.get_ident()) or running.get(self._main_thread)

    @property
    def available(self) -> bool:
        """Whether a test or run that starts now is the user's own, not one nested in a test."""
        return self.active and not self.nested and self.test is None

    @property
    def runner(self) -> Runner:
        return runner_named(self.host or self.runner_name)

    def turn_of(self, test: Test) -> dict[str, str | int]:
        """`worker` and `position`. Empty unless the test is running here."""
        if self.test is None or self.test.id != test.id:
            return {}
        return {"worker": self.worker or f"pid {self._process}", "position": self.position}

    def watch_exit(self) -> None:
        """Have `exiting` emitted. A test could notice, so a feature asks only if it needs that."""
        if not self._watches_exit:
            self._watches_exit = True
            before_abrupt_exit(functools.partial(self._tell, "exiting"))

    def _tell(self, event: str, *args: Any) -> None:
        self.emit(event, *args)

    def start_run(self) -> RunFolder:
        """Join the parent's run or begin one, unless that has been done."""
        if self.run is None:
            self._has_begun = True
            self.run = RunFolder.inherited(self.launch_environ) or RunFolder.begin(self.output)
            if self.run.owned:
                self.export(self.run.variables(self.project))
                with notices.guard("start the run"):
                    self.run.mark_running()
            atexit.register(self.finish_at_exit)
            self.emit("run_started", self.run)
        return self.run

    def export(self, variables: Mapping[str, str]) -> None:
        """Put variables in the environment of this run's children, until the run ends."""
        self.children_environ.update(variables)
        self._exported += variables

    def finish_run(self, *, happened: bool = True) -> None:
        """A run that never happened does not replace the last one."""
        run = self.run
        if run is None:
            return
        run.exit_code, self.exit_code = self.exit_code, None
        self.emit("run_finished", run)
        self.run = None
        atexit.unregister(self.finish_at_exit)
        while self._exported:
            self.children_environ.pop(self._exported.pop(), None)
        with notices.guard("finish the run"):
            if run.owned and (happened or run.exists()):
                run.finish(self.settings.keep_runs)
                notices.log("run_finished", run_dir=run.path, wrote_folder=run.exists())
            elif run.owned:
                run.withdraw()

    def finish_at_exit(self) -> None:
        """As the interpreter ends: say how it does, and finish the run."""
        last_words, self.last_words = self.last_words, None
        error = uncaught_exception()
        is_news = self.active and not (self.nested or self.has_told_end)
        if error is not None and is_news:
            is_interrupt = type(error) is KeyboardInterrupt
            self.exit_code = _INTERRUPTED if is_interrupt else 1
            last_words = None if is_interrupt else self.capture(failure_outside_tests(error))
            self.start_run()
        if last_words is not None and (lines := self.report(last_words)):
            notices.say(lines)
        is_unseen = is_news and self.exit_code is None and not self._has_begun and may_run_tests()
        if self.exit_code or is_unseen:  # As after `raise SystemExit`: the last run must not stand.
            self.start_run()
        self.has_told_end = True
        self.finish_run()

    def mark_children(self, *, nested: bool) -> None:
        """Say whether processes started from now on are started by a test."""
        if nested:
            self.children_environ[IN_TEST_VARIABLE] = "1"
        else:
            self.children_environ.pop(IN_TEST_VARIABLE, None)

    def id_of(self, test: Test) -> TestId:
        """Made once for a test, and again only if a secret has been learnt that it may hold."""
        known = self._identified
        if known is None or known[0] is not test or known[1] != self.redactor.generation:
            made = identify(test, self.project, self.redactor)
            known = self._identified = (test, self.redactor.generation, made)
        return known[2]

    def should_run(self, test: Test) -> bool:
        return all(self.emit("should_run", test))

    @contextlib.contextmanager
    def hosting(self, runner_name: str) -> Iterator[None]:
        """Around the run of a runner that has the process to itself."""
        self.host = runner_name
        with notices.guard("start the run"):
            self.start_run()
            self.mark_children(nested=True)
        try:
            yield
        finally:
            self.host = None
            self.mark_children(nested=False)

    def start_test(self, test: Test) -> None:
        self.start_run()
        self._running[real.get_ident()] = test
        self._held = None
        self.has_run_tests = True
        if self._process != real.getpid():  # A forked worker has an order of its own.
            self._process, self.position = real.getpid(), 0
        self.position += 1
        self.redactor.new_test()
        self._identified = None
        self.emit("test_started", test)

    def finish_test(self, test: Test, outcome: Outcome) -> None:
        self._running.pop(real.get_ident(), None)
        self.emit("test_finished", test, outcome)
        self._identified = None  # It holds the runner's object for the test.

    def capture(self, failure: Failure) -> Attachments:
        """What the features make of a failure. Nothing is written until it is reported."""
        self.start_run()
        attachments: Attachments = {}
        self.emit("test_failed", failure, attachments)
        return attachments

    def hold(self, failure: Failure) -> None:
        """Capture a failure of which the runner will later be told only the text."""
        if self._held is None:
            self._held = self.capture(failure)

    def take_held(self) -> Attachments | None:
        held, self._held = self._held, None
        return held

    def report(self, attachments: Attachments, *, retried: bool = False) -> str:
        """Make a captured failure count, and return the lines to print with it."""
        self.start_run()
        answers = self.emit("failure_reported", attachments, retried=retried)
        return "\n".join(line for lines in answers for line in lines)

    def fail(self, failure: Failure) -> str:
        return self.report(self.capture(failure))


class Attempt:
    """`with Attempt(hub, describe) as attempt:` around one test. Set `outcome` once it is known."""

    def __init__(self, hub: Hub, describe: Callable[[], Test]) -> None:
        self._hub = hub
        self._describe = describe
        self.test: Test | None = None  # It stays None if we could not describe it.
        self.outcome: Outcome = "interrupted"

    def __enter__(self) -> "Attempt":
        with notices.guard("start a test"):
            self.test = self._describe()
            self._hub.start_test(self.test)
        return self

    def __exit__(self, *_: object) -> None:
        if self.test is not None:
            self._hub.finish_test(self.test, self.outcome)
