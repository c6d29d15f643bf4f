"""In the child that reruns a test: follow the call that was asked for, and report at the end."""

import functools
import sys
from types import FrameType, ModuleType
from typing import Any

import orjson

from bulldogger.base.terminal import printable
from bulldogger.host import notices
from bulldogger.host.imports import when_imported
from bulldogger.host.patching import Args, Kwargs, wrap
from bulldogger.host.unpatched import real
from bulldogger.monitor import calls
from bulldogger.monitor.observers import AtReturn, Observer, Watcher
from bulldogger.project.output import RunFolder, write_atomically
from bulldogger.runners.events import Details, Failure, Listener, Outcome, Test
from bulldogger.source.text import text_of
from bulldogger.trace.code import is_project_function
from bulldogger.trace.observations import OpenObservations
from bulldogger.trace.secrets import is_getter, learn_from_getter, project_modules
from bulldogger.trace.step.request import Request, take_request


def listen_if_asked(observations: OpenObservations) -> None:
    if (request := take_request()) is not None:
        observations.hub.listen(_RerunListener(request, observations))
        when_imported("_pytest.cacheprovider", _keep_last_failed)


def _keep_last_failed(cacheprovider: ModuleType) -> None:
    """A test that passes only under `eval` must stay among those that `pytest --lf` runs."""

    def set_value(wrapped: Any, cache: Any, args: Args, kwargs: Kwargs) -> Any:
        return None if args[:1] == ("cache/lastfailed",) else wrapped(*args, **kwargs)

    with notices.guard("hook pytest's cache"):
        wrap(cacheprovider.Cache, "set", set_value)


class _RerunListener(Listener):
    def __init__(self, request: Request, observations: OpenObservations) -> None:
        self._request = request
        self._observations = observations
        self._project = observations.hub.project
        self._redactor = observations.hub.redactor
        self._pid = real.getpid()
        self._test: str | None = None
        self._outcomes: list[tuple[str | None, Outcome]] = []
        self._follower = None
        sys.excepthook = self._on_uncaught
        if request.target is not None:
            from bulldogger.trace.step.follower import Follower

            self._follower = Follower(
                request.target, request.experiment, self._project, observations.renderer
            )

    def run_started(self, run: RunFolder) -> None:
        calls.watch(Watcher(self._choose_getter))
        if self._follower:
            self._follower.start()

    def test_started(self, test: Test) -> None:
        self._test = self._observations.test_id()
        if self._follower:
            self._follower.enter_test(self._test)

    def test_finished(self, test: Test, outcome: Outcome) -> None:
        self._outcomes.append((self._test, outcome))
        if self._follower:
            self._follower.enter_test(None)

    def run_finished(self, run: RunFolder) -> None:
        if real.getpid() != self._pid:
            return
        report = {
            "outcomes": self._outcomes,
            "followed": self._follower and self._follower.finish(),
            "sources": {
                printable(self._project.relative(file)): self._lines_with_secrets(file)
                for file in (module["__file__"] for module in project_modules(self._project))
            },
        }
        write_atomically(self._request.report, [orjson.dumps(report)])

    def _on_uncaught(self, kind: object, error: BaseException, trace: object) -> None:
        """Given a module's name, unittest reports its ImportError, but dies of any other."""
        if isinstance(error, Exception):
            self._observations.hub.fail(Failure(Test(None, None, Details), "collect", error))

    def _choose_getter(self, frame: FrameType) -> Observer | None:
        """`lines` shows values from calls that the trace, once it is full, does not have."""
        if is_project_function(frame.f_code, self._project) and is_getter(frame.f_code):
            return AtReturn(functools.partial(learn_from_getter, self._redactor))
        return None

    def _lines_with_secrets(self, file: str) -> list[int]:
        """The command quotes source lines, and only this process knows the secrets."""
        known = self._redactor.known
        text = "".join(text_of(file).lines) if known.texts and file.endswith(".py") else ""
        return [text.count("\n", 0, start) + 1 for start, _ in known.spans(text)]
