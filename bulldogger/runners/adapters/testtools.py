"""testtools cases, under any runner. Their results get only text, so we read the exception."""

from types import ModuleType
from typing import Any

from bulldogger.host import notices
from bulldogger.host.patching import Args, Kwargs, argument, wrap
from bulldogger.model.runner import Runner
from bulldogger.runners.events import Failure
from bulldogger.runners.hub import Hub
from bulldogger.runners.notes import attach_note
from bulldogger.runners.unittest.cases import phase_of
from bulldogger.runners.unittest.driver import adapter_of


def install(testcase: ModuleType, hub: Hub) -> None:
    adapter = adapter_of(hub)

    def read(case: Any, error: BaseException, trace: Any) -> None:
        expected = (case.skipException, testcase._ExpectedFailure, testcase._UnexpectedSuccess)
        test = hub.test
        if test is None or issubclass(type(error), expected):
            return
        if adapter.is_running(case):
            attach_note(error, adapter.report(case, error, trace))
        elif hub.host and (test.id or "").endswith(f"::{case._testMethodName}"):
            hub.hold(Failure(test, phase_of(test, trace), error, trace))

    def on_exception(wrapped: Any, case: Any, args: Args, kwargs: Kwargs) -> Any:
        with notices.guard("write evidence"):
            read(case, *argument(args, kwargs, 0, "exc_info")[1:])
        return wrapped(*args, **kwargs)

    wrap(testcase.TestCase, "run", adapter.on_case_run)
    wrap(testcase.TestCase, "onException", on_exception)


RUNNER = Runner("testtools", {"testtools.testcase": install}, ("testtools",))
