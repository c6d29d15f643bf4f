"""In the child that reruns a test: follow the call that was asked for, and report at the end."""

import sys
from types import ModuleType
from typing import Any

import orjson

from bulldogger.base.terminal import printable
from bulldogger.host import notices
from bulldogger.host.imports import when_imported
from bulldogger.host.patching import Args, Kwargs, wrap
from bulldogger.host.unpatched import real
from bulldogger.project.output import RunFolder, write_atomically
from bulldogger.runners.events import Details, Failure, Listener, Outcome, Test
from bulldogger.source.parse import SourceError, read_lines
from bulldogger.trace.listener import TraceListener
from bulldogger.trace.step.getters import watch_getters
from bulldogger.trace.step.request import Request, take_request
from bulldogger.values.classes import instance_dict


def listen_if_asked(traces: TraceListener) -> None:
    if (request := take_request()) is not None:
        traces.hub.listen(_RerunListener(request, traces))
        when_imported("_pytest.cacheprovider", _keep_last_failed)


def _keep_last_failed(cacheprovider: ModuleType) -> None:
    """A test that passes only under `eval` must stay among those that `pytest --lf` runs."""

    def set_value(wrapped: Any, cache: Any, args: Args, kwargs: Kwargs) -> Any:
        return None if args[:1] == ("cache/lastfailed",) else wrapped(*args, **kwargs)

    with notices.guard("hook pytest's cache"):
        wrap(cacheprovider.Cache, "set", set_value)


class _RerunListener(Listener):
    def __init__(self, request: Request, traces: TraceListener) -> None:
        self._request = request
        self._traces = traces
        self._project = traces.hub.project
        self._pid = real.getpid()
        self._test: str | None = None
        self._outcomes: list[tuple[str | None, Outcome]] = []
        self._follower = None
        sys.excepthook = self._on_uncaught
        if request.target is not None:
            from bulldogger.trace.step.follower import Follower

            self._follower = Follower(
                request.target, request.experiment, self._project, traces.renderer
            )

    def run_started(self, run: RunFolder) -> None:
        watch_getters(self._project, self._traces.renderer.redactor)
        if self._follower:
            self._follower.start()

    def test_started(self, test: Test) -> None:
        self._test = self._traces.test_id()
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
                for file in self._loaded_files()
            },
        }
        write_atomically(self._request.report, [orjson.dumps(report)])

    def _on_uncaught(self, kind: object, error: BaseException, trace: object) -> None:
        """Given a module's name, unittest reports its ImportError, but dies of any other."""
        if isinstance(error, Exception):
            self._traces.hub.fail(Failure(Test(None, None, Details), "collect", error))

    def _loaded_files(self) -> list[str]:
        modules = (
            each for each in list(sys.modules.values()) if issubclass(type(each), ModuleType)
        )
        files = (instance_dict(module).get("__file__") for module in modules)
        return [file for file in files if type(file) is str and self._project.owns(file)]

    def _lines_with_secrets(self, file: str) -> list[int]:
        """The command quotes source lines, and only this process knows the secrets."""
        known = self._traces.renderer.redactor.known
        try:
            text = "".join(read_lines(file)) if known.texts and file.endswith(".py") else ""
        except (SourceError, SyntaxError):
            return []
        return [text.count("\n", 0, start) + 1 for start, _ in known.spans(text)]
